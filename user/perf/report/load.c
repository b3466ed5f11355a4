// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/data/replay.h"
#include "perf/report/broken.h"
#include "perf/report/load.h"

/* What becomes of the samples of one of the recording's events. */
struct source {
	bool is_wanted;
	struct event *event; /* NULL until it has a sample */
};

struct sampler {
	struct loader loader;
	struct source *sources;
	uint64_t count;
};

/* A container in one recording. After a reload of the module it has several workloads. */
struct presence {
	const struct kcgmap_workload *origin;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t cgroup;
	bool was_recorded; /* it has samples, or would have had some if it had run */
};

void loader_open(struct loader *loader, struct profile *profile, struct input *input,
		 const struct filter *filter)
{
	const char *node = input->recording.labels.node;

	*loader = (struct loader){ profile, &input->recording, .filter = filter };
	if (node)
		loader->node = dict_intern(&profile->nodes, node, strlen(node), 0)->key;
	loader->reader = (struct stack_reader){ .frames = &profile->frames,
						.symbols = &input->symbols,
						.stack = loader->frames,
						.room = profile->leaves_only ? 1 : MAX_DEPTH };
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

bool loader_admit(struct loader *loader, const struct share *share, uint64_t samples,
		  struct subject *subject)
{
	*subject = (struct subject){ share->origin, loader->node, keep_comm(loader, share->comm) };
	loader->has_left_pods |= share->origin == &origin_host || share->origin == &origin_idle;
	if (share->doubt && samples)
		*(uint64_t *)dict_get_text(&loader->profile->doubts, share->doubt,
					   sizeof(samples)) += samples;
	return profile_admit(loader->profile, loader->filter, share->origin, samples);
}

static bool is_of_whole_node(const struct loader *loader)
{
	const struct labels *labels = &loader->recording->labels;

	return labels->tells_scope ? labels->is_of_whole_node : loader->has_left_pods;
}

static void note_presence(const struct loader *loader, struct dict *all,
			  const struct kcgmap_workload *origin, uint64_t cgroup)
{
	const struct label_span *life;
	struct presence *presence;

	if (!origin || filter_judge(loader->filter, origin) != FILTER_KEEP)
		return;
	life = dict_find(&loader->recording->labels.lives, &origin->id, sizeof(origin->id));
	presence = dict_get_text(all, origin->cgroup ?: origin_kind_names[origin_kind(origin)],
				 sizeof(*presence));
	if (!presence->origin)
		*presence = (struct presence){ origin, .from_ns = UINT64_MAX };
	presence->from_ns = MIN(presence->from_ns, life ? life->from_ns : 0);
	presence->to_ns = MAX(presence->to_ns, life ? life->to_ns : UINT64_MAX);
	if (cgroup && (!presence->cgroup || cgroup < presence->cgroup))
		presence->cgroup = cgroup;
	presence->was_recorded |= is_of_whole_node(loader) ||
				  dict_find(&loader->profile->origins, &origin, sizeof(origin));
}

static uint64_t key_at(const struct dict *dict, size_t index)
{
	return *(const uint64_t *)dict->entries[index]->key;
}

static void add_lifetimes(const struct loader *loader)
{
	const struct recording *recording = loader->recording;
	const struct labels *labels = &recording->labels;
	struct dict all = { 0 };

	note_presence(loader, &all, &origin_host, 0);
	note_presence(loader, &all, &origin_unknown, 0);
	for (size_t i = 0; i < labels->workloads.count; i++)
		note_presence(loader, &all, *(void **)dict_at(&labels->workloads, i), 0);
	for (size_t i = 0; i < labels->cgroups.count; i++)
		note_presence(loader, &all, labels_cgroup(labels, key_at(&labels->cgroups, i)),
			      key_at(&labels->cgroups, i));
	for (size_t i = 0; i < recording->cgroups.count; i++)
		note_presence(loader, &all, *(void **)dict_at(&recording->cgroups, i),
			      key_at(&recording->cgroups, i));
	for (size_t i = 0; i < all.count; i++) {
		const struct presence *presence = dict_at(&all, i);
		uint64_t from_ns = MAX(presence->from_ns, recording->from_ns);
		uint64_t to_ns = MIN(presence->to_ns, recording->to_ns);

		if (presence->was_recorded && from_ns < to_ns)
			profile_add_lifetime(
				loader->profile,
				&(struct lifetime){ { presence->origin, loader->node, NULL },
						    to_ns - from_ns,
						    presence->cgroup });
	}
	dict_clear(&all, NULL);
}

int loader_close(struct loader *loader, int result)
{
	const struct recording *recording = loader->recording;
	const struct data_file *file = &recording->file;
	uint64_t start_ns = file->reference_realtime_ns + loader->first_ns - file->reference_ns;

	if (recording->is_damaged)
		result = -EBADMSG;
	if (result < 0)
		log_msg("cannot read %s: %s", recording->path, data_explain(result));
	if (loader->last_ns)
		profile_add_time(loader->profile, file->reference_ns ? start_ns : 0,
				 loader->last_ns - loader->first_ns);
	add_lifetimes(loader);
	loader->profile->samples += recording->samples;
	loader->profile->lost += recording->lost;
	profile_sort(loader->profile);
	dict_clear(&loader->comms, NULL);
	stack_reader_free(&loader->reader);
	return MIN(result, 0);
}

static void choose_events(struct sampler *sampler, const char *wanted)
{
	const struct recording *recording = sampler->loader.recording;
	const struct data_file *file = &recording->file;
	bool is_exact = false;

	for (size_t i = 0; i < file->nr_events; i++)
		is_exact |= same_text(file->events[i].name, wanted);
	for (size_t i = 0; i < file->nr_events; i++)
		sampler->sources[i].is_wanted = event_matches(file->events[i].name, wanted,
							      is_exact);
	/* The user may have asked for one of the helpers too. Ours is the last of that name. */
	for (size_t h = 0; recording->labels.has_helpers && helper_events[h]; h++) {
		size_t i = file->nr_events;

		while (i && !event_matches(file->events[i - 1].name, helper_events[h], false))
			i--;
		if (i)
			sampler->sources[i - 1].is_wanted = false;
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

/* Judging a stack costs more than all the rest of a row's sample, and a share needs only some. */
static bool is_worth_judging(struct sampler *sampler)
{
	return !sampler->loader.profile->leaves_only || ++sampler->count < 10000 ||
	       !(sampler->count % 16);
}

static void add_sample(void *data, const struct raw_sample *sample)
{
	struct sampler *sampler = data;
	struct loader *loader = &sampler->loader;
	struct source *source = &sampler->sources[sample->event - loader->recording->file.events];
	const struct share share = share_of(loader->recording, sample);
	struct stack stack = { .frames = loader->frames, .weight = { 1, share.weight } };
	struct raw_sample kernel_side;

	if (!source->is_wanted)
		return;
	loader->first_ns = loader->first_ns ?: sample->time_ns;
	if (sample->time_ns > loader->last_ns && is_real_time(sample->time_ns))
		loader->last_ns = sample->time_ns;
	if (!loader_admit(loader, &share, 1, &stack.subject))
		return;
	source->event = source->event ?: find_event(loader, sample);
	if (!event_has_room(source->event, share.weight)) {
		loader->recording->is_damaged = true;
		return;
	}
	/* The running program's functions don't belong under another's name. */
	if (share.is_bystander) {
		kernel_side = *sample;
		kernel_side.chain.is_kernel_only = true;
		kernel_side.tid = 0;
		sample = &kernel_side;
	}
	stack_read(&loader->reader, sample);
	if (!share.is_bystander && is_worth_judging(sampler))
		broken_count(&loader->profile->broken, share.origin, &loader->reader);
	stack.depth = loader->reader.depth;
	profile_add(loader->profile, source->event, &stack);
}

int profile_load(struct profile *profile, struct input *input, const struct filter *filter,
		 const char *event)
{
	const struct data_file *file = &input->recording.file;
	struct sampler sampler = { .sources = xcalloc(file->nr_events, sizeof(*sampler.sources)) };
	int result;

	loader_open(&sampler.loader, profile, input, filter);
	choose_events(&sampler, event);
	result = data_replay(file, add_sample, &sampler);
	free(sampler.sources);
	return loader_close(&sampler.loader, result);
}
