// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/data/replay.h"
#include "perf/report/broken.h"
#include "perf/report/load.h"
#include "perf/report/stacks.h"
#include "perf/whose.h"

/* What becomes of the samples of one of the recording's events. */
struct source {
	bool is_wanted;
	struct event *event; /* NULL until it has a sample */
};

struct loader {
	struct profile *profile;
	struct recording *recording;
	const struct filter *filter;
	struct source *sources;
	struct dict comms; /* from a comm to its escaped form in the profile */
	uint64_t first_ns, last_ns;
	struct stack_reader reader;
	const char *node;
	const struct frame *frames[MAX_DEPTH];
};

static void choose_events(struct loader *loader, const char *wanted)
{
	const struct data_file *file = &loader->recording->file;
	bool is_exact = false;

	for (size_t i = 0; i < file->nr_events; i++)
		is_exact |= same_text(file->events[i].name, wanted);
	for (size_t i = 0; i < file->nr_events; i++)
		loader->sources[i].is_wanted = event_matches(file->events[i].name, wanted,
							     is_exact);
	/* The user may have asked for one of the helpers too. Ours is the last of that name. */
	for (size_t h = 0; loader->recording->labels.has_helpers && helper_events[h]; h++) {
		size_t i = file->nr_events;

		while (i && !event_matches(file->events[i - 1].name, helper_events[h], false))
			i--;
		if (i)
			loader->sources[i - 1].is_wanted = false;
	}
}

/* Two events of one recording count the same thing twice, so they never add up. */
static struct event *find_event(struct loader *loader, const struct raw_sample *sample)
{
	const struct data_file *file = &loader->recording->file;
	const char *name = sample->event->name;
	char *plain = event_plain_name(name);
	bool stays_apart = false;
	struct event *event;

	for (size_t i = 0; i < file->nr_events; i++) {
		char *other = event_plain_name(file->events[i].name);

		stays_apart |= !strcmp(plain, other) && strcmp(name, file->events[i].name);
		free(other);
	}
	free(plain);
	event = profile_event(loader->profile, name, stays_apart);
	event->unit = recording_meaning(loader->recording, sample)->rule->unit;
	return event;
}

static bool admit(struct loader *loader, const struct share *share)
{
	if (share->doubt)
		++*(uint64_t *)dict_get_text(&loader->profile->doubts, share->doubt,
					     sizeof(uint64_t));
	return profile_admit(loader->profile, loader->filter, share->origin, 1);
}

static const char *keep_comm(struct loader *loader, const char *comm)
{
	const char **kept = dict_get_text(&loader->comms, comm, sizeof(*kept));
	char *text = *kept ? NULL : text_escape(comm, "");

	if (text)
		*kept = dict_intern(&loader->profile->comms, text, strlen(text), 0)->key;
	free(text);
	return *kept;
}

static void add_sample(void *data, const struct raw_sample *sample)
{
	struct loader *loader = data;
	struct source *source = &loader->sources[sample->event - loader->recording->file.events];
	const struct share share = share_of(loader->recording, sample);
	struct raw_sample kernel_side;

	if (!source->is_wanted)
		return;
	loader->first_ns = loader->first_ns ?: sample->time_ns;
	/* perf gives the sums of --off-cpu a time in the far future. */
	if (sample->time_ns > loader->last_ns && sample->time_ns <= INT64_MAX)
		loader->last_ns = sample->time_ns;
	if (!admit(loader, &share))
		return;
	source->event = source->event ?: find_event(loader, sample);
	/* The running program's functions don't belong under another's name. */
	if (share.is_bystander) {
		kernel_side = *sample;
		kernel_side.chain.is_kernel_only = true;
		kernel_side.tid = 0;
		sample = &kernel_side;
	}
	stack_read(&loader->reader, sample);
	if (!share.is_bystander)
		broken_count(&loader->profile->broken, share.origin, &loader->reader);
	profile_add(loader->profile, source->event,
		    &(struct stack){ { share.origin, loader->node, keep_comm(loader, share.comm) },
				     .frames = loader->frames,
				     .depth = loader->reader.depth,
				     .weight = { 1, share.weight } });
}

int profile_load(struct profile *profile, struct input *input, const struct filter *filter,
		 const char *event)
{
	struct recording *recording = &input->recording;
	const struct data_file *file = &recording->file;
	struct loader loader = { .profile = profile, .recording = recording, .filter = filter };
	const char *node = recording->labels.node;
	int err;

	if (node)
		loader.node = dict_intern(&profile->nodes, node, strlen(node), 0)->key;
	loader.reader = (struct stack_reader){ .frames = &profile->frames,
					       .symbols = &input->symbols,
					       .stack = loader.frames,
					       .room = profile->leaves_only ? 1 : MAX_DEPTH };
	loader.sources = xcalloc(file->nr_events, sizeof(*loader.sources));
	choose_events(&loader, event);
	err = data_replay(file, add_sample, &loader);
	if (err < 0)
		log_msg("cannot read %s: %s", recording->path, data_explain(err));
	free(loader.sources);
	dict_clear(&loader.comms, NULL);
	stack_reader_free(&loader.reader);
	if (loader.last_ns)
		profile_add_time(profile,
				 file->reference_ns ? file->reference_realtime_ns +
							      loader.first_ns - file->reference_ns :
						      0,
				 loader.last_ns - loader.first_ns);
	profile->samples += recording->samples;
	profile->lost += recording->lost;
	profile_sort(profile);
	return err < 0 ? err : 0;
}
