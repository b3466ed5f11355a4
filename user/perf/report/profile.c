// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/data/replay.h"
#include "perf/report/broken.h"
#include "perf/report/profile.h"
#include "perf/report/stacks.h"

/* What becomes of the samples of one of the recording's events. */
struct source {
	bool is_wanted;
	struct event *event; /* NULL until it has a sample */
};

struct loader {
	struct profile *profile;
	const struct recording *recording;
	const struct filter *filter;
	struct source *sources;
	struct dict comms; /* from a comm to its escaped form in the profile */
	uint64_t first_ns, last_ns;
	struct stack_reader reader;
	struct {
		struct subject subject;
		const struct frame *frames[MAX_DEPTH];
	} key;
};

/* Stacks outlive their recording, and an origin's address must not come to mean another. */
static void keep_origin(struct profile *profile, const struct kcgmap_workload *origin)
{
	const struct kcgmap_workload **kept = dict_get(&profile->origins, &origin, sizeof(origin),
						       sizeof(origin));

	if (!*kept && origin_kind(origin) <= ORIGIN_UNNAMED)
		*kept = kcg_workload_get(origin);
}

/* Add @weight to the stack in @loader->key. */
static void add_stack(struct loader *loader, struct event *event, const struct weight *weight)
{
	struct dict_entry *entry;
	struct stack *stack;

	entry = dict_intern(&event->stacks, &loader->key,
			    (char *)&loader->key.frames[loader->reader.depth] -
				    (char *)&loader->key,
			    sizeof(*stack));
	stack = (struct stack *)entry->value;
	if (!stack->depth)
		keep_origin(loader->profile, loader->key.subject.origin);
	stack->subject = loader->key.subject;
	stack->frames = ((__typeof__(loader->key) *)entry->key)->frames;
	stack->depth = loader->reader.depth;
	weight_add(&stack->weight, weight);
	weight_add(&event->total, weight);
}

static bool has_word(const char *s, const char *word, const char *ends)
{
	return starts_with(s, word) && strchr(ends, s[strlen(word)]);
}

/*
 * perf adds modifiers, terms and the PMU: "cycles" also means "cycles:u", "cycles/freq=99/" and
 * "cpu_core/cycles/P", unless an event has that very name.
 */
static void choose_events(struct loader *loader, const char *wanted)
{
	const struct data_file *file = &loader->recording->file;
	bool is_exact = false;

	for (size_t i = 0; i < file->nr_events; i++)
		is_exact |= same_text(file->events[i].name, wanted);
	for (size_t i = 0; i < file->nr_events; i++) {
		const char *name = file->events[i].name, *slash = strchr(name, '/');

		loader->sources[i].is_wanted = !wanted || !strcmp(name, wanted) ||
					       (!is_exact &&
						(has_word(name, wanted, ":/") ||
						 (slash && has_word(slash + 1, wanted, ":/,"))));
	}
}

static struct event *find_event(struct loader *loader, const struct data_event *recorded)
{
	struct dict_entry *entry = dict_intern(&loader->profile->events, recorded->name,
					       strlen(recorded->name), sizeof(struct event));
	struct event *event = (struct event *)entry->value;

	event->name = entry->key;
	return event;
}

static bool admit(struct loader *loader, const struct kcgmap_workload *origin)
{
	struct profile *profile = loader->profile;

	profile->kinds[origin_kind(origin)]++;
	profile->nameless_containers += origin_kind(origin) == ORIGIN_POD &&
					origin_lacks_names(origin);
	return filter_keeps(loader->filter, origin, 1, &profile->left_out);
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
	struct subject *subject = &loader->key.subject;

	if (!source->is_wanted)
		return;
	loader->first_ns = loader->first_ns ?: sample->time_ns;
	/* perf gives the sums of --off-cpu a time in the far future. */
	if (sample->time_ns > loader->last_ns && sample->time_ns <= INT64_MAX)
		loader->last_ns = sample->time_ns;
	subject->origin = recording_origin(loader->recording, sample->cgroup, sample->tid,
					   sample->time_ns);
	if (!admit(loader, subject->origin))
		return;
	source->event = source->event ?: find_event(loader, sample->event);
	subject->comm = keep_comm(loader, sample->comm);
	stack_read(&loader->reader, sample);
	broken_count(&loader->profile->broken, subject->origin, &loader->reader);
	add_stack(loader, source->event, &(struct weight){ 1, sample->period });
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = (const void *)(*(struct dict_entry **)left)->value;
	const struct event *b = (const void *)(*(struct dict_entry **)right)->value;

	return (a->total.samples < b->total.samples) - (a->total.samples > b->total.samples) ?:
		       strcmp(a->name, b->name);
}

/* Only the time of day compares across nodes. Without it, take the recordings as simultaneous. */
static void add_time(struct profile *profile, const struct loader *loader)
{
	const struct data_file *file = &loader->recording->file;
	uint64_t start = file->reference_realtime_ns + loader->first_ns - file->reference_ns;
	uint64_t duration = loader->last_ns - loader->first_ns;

	if (!loader->last_ns)
		return;
	if (file->reference_ns) {
		if (start < profile->start_ns)
			profile->duration_ns += profile->start_ns - start;
		if (start < profile->start_ns || !profile->start_ns)
			profile->start_ns = start;
		duration += start - profile->start_ns;
	}
	if (duration > profile->duration_ns)
		profile->duration_ns = duration;
}

int profile_load(struct profile *profile, struct input *input, const struct filter *filter,
		 const char *event)
{
	const struct recording *recording = &input->recording;
	struct loader loader = { .profile = profile, .recording = recording, .filter = filter };
	const char *node = recording->labels.node;
	int err;

	if (node)
		loader.key.subject.node = dict_intern(&profile->nodes, node, strlen(node), 0)->key;
	loader.reader = (struct stack_reader){ .frames = &profile->frames,
					       .symbols = &input->symbols,
					       .stack = loader.key.frames,
					       .room = profile->leaves_only ? 1 : MAX_DEPTH };
	loader.sources = xcalloc(recording->file.nr_events, sizeof(*loader.sources));
	choose_events(&loader, event);
	err = data_replay(&recording->file, add_sample, &loader);
	if (err < 0)
		log_msg("cannot read %s: %s", recording->path, data_explain(err));
	free(loader.sources);
	dict_clear(&loader.comms, NULL);
	stack_reader_free(&loader.reader);
	add_time(profile, &loader);
	profile->samples += recording->samples;
	profile->lost += recording->lost;
	if (profile->events.count)
		qsort(profile->events.entries, profile->events.count, sizeof(struct dict_entry *),
		      compare_events);
	return err < 0 ? err : 0;
}

static void release_event(void *event)
{
	dict_clear(&((struct event *)event)->stacks, NULL);
}

void profile_free(struct profile *profile)
{
	dict_clear(&profile->events, release_event);
	frames_free(&profile->frames);
	dict_clear(&profile->comms, NULL);
	dict_clear(&profile->nodes, NULL);
	dict_clear(&profile->broken, NULL);
	dict_clear(&profile->origins, names_release);
}
