// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/report/profile.h"
#include "perf/report/stacks.h"

struct loader {
	struct profile *profile;
	const struct recording *recording;
	const struct filter *filter;
	const char *wanted_event;
	uint64_t first_ns, last_ns;

	/* The sample whose frames are being read; none if @event is NULL. */
	struct event *event;
	uint64_t period;
	struct stack_reader reader;
	struct {
		struct subject subject;
		const struct frame *frames[MAX_DEPTH];
	} key;
};

static void add_address(void *data, uint64_t address, bool kernel)
{
	struct loader *loader = data;

	if (loader->event)
		stack_add_address(&loader->reader, address, kernel);
}

static void add_frame(void *data, uint64_t address, const char *symbol, const char *file)
{
	struct loader *loader = data;

	if (loader->event)
		stack_add_printed(&loader->reader, address, symbol, file);
}

/* Stacks outlive their recording, and an origin's address must not come to mean another. */
static void keep_origin(struct profile *profile, const struct kcgmap_workload *origin)
{
	const struct kcgmap_workload **kept = dict_get(&profile->origins, &origin, sizeof(origin),
						       sizeof(origin));

	if (!*kept && origin_kind(origin) <= ORIGIN_UNNAMED)
		*kept = kcg_workload_get(origin);
}

static void finish_sample(struct loader *loader)
{
	const struct weight weight = { 1, loader->period };
	struct dict_entry *entry;
	struct stack *stack;

	if (!loader->event)
		return;
	stack_finish(&loader->reader);
	entry = dict_intern(&loader->event->stacks, &loader->key,
			    (char *)&loader->key.frames[loader->reader.depth] -
				    (char *)&loader->key,
			    sizeof(*stack));
	stack = (struct stack *)entry->value;
	if (!stack->depth)
		keep_origin(loader->profile, loader->key.subject.origin);
	stack->subject = loader->key.subject;
	stack->frames = ((__typeof__(loader->key) *)entry->key)->frames;
	stack->depth = loader->reader.depth;
	weight_add(&stack->weight, &weight);
	weight_add(&loader->event->total, &weight);
	loader->event = NULL;
}

static bool has_word(const char *s, const char *word, const char *ends)
{
	return starts_with(s, word) && strchr(ends, s[strlen(word)]);
}

/*
 * perf adds modifiers, terms and the PMU: "cycles" also means "cycles:u", "cycles/freq=99/" and
 * "cpu_core/cycles/P", unless an event has that very name.
 */
static bool is_wanted(const struct loader *loader, const char *name)
{
	const char *wanted = loader->wanted_event, *slash = strchr(name, '/');

	if (!wanted || !strcmp(name, wanted))
		return true;
	return (has_word(name, wanted, ":/") || (slash && has_word(slash + 1, wanted, ":/,"))) &&
	       !dict_find_text(&loader->recording->events, wanted);
}

static bool admit(struct loader *loader, const struct sample *sample,
		  const struct kcgmap_workload *origin)
{
	struct profile *profile = loader->profile;

	if (!is_wanted(loader, sample->event))
		return false;
	profile->kinds[origin_kind(origin)]++;
	profile->nameless_containers += origin_kind(origin) == ORIGIN_POD &&
					origin_lacks_names(origin);
	if (!loader->first_ns || sample->time_ns < loader->first_ns)
		loader->first_ns = sample->time_ns;
	if (sample->time_ns > loader->last_ns)
		loader->last_ns = sample->time_ns;
	return filter_keeps(loader->filter, origin, 1, &profile->left_out);
}

static void add_sample(void *data, const struct sample *sample)
{
	struct loader *loader = data;
	struct profile *profile = loader->profile;
	const struct kcgmap_workload *origin = recording_origin(loader->recording, sample->cgroup,
								sample->tid, sample->time_ns);
	struct dict_entry *event;

	finish_sample(loader);
	if (!admit(loader, sample, origin))
		return;
	event = dict_intern(&profile->events, sample->event, strlen(sample->event),
			    sizeof(struct event));
	loader->event = (struct event *)event->value;
	loader->event->name = event->key;
	loader->period = sample->period;
	stack_start(&loader->reader, sample, origin_kind(origin) <= ORIGIN_UNNAMED);
	loader->key.subject.origin = origin;
	loader->key.subject.comm =
		dict_intern(&profile->comms, sample->comm, strlen(sample->comm), 0)->key;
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
	const struct survey *survey = &loader->recording->survey;
	uint64_t start = survey->reference_realtime_ns + loader->first_ns - survey->reference_ns;
	uint64_t duration = loader->last_ns - loader->first_ns;

	if (survey->reference_ns && loader->first_ns) {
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
	struct loader loader = {
		.profile = profile, .recording = recording, .filter = filter, .wanted_event = event
	};
	const struct script_visitor visitor = { .sample = add_sample,
						.address = input->has_symbols ? add_address : NULL,
						.frame = input->has_symbols ? NULL : add_frame,
						.data = &loader };
	const char *node = recording->labels.node;
	int err;

	if (node)
		loader.key.subject.node = dict_intern(&profile->nodes, node, strlen(node), 0)->key;
	loader.reader = (struct stack_reader){ .frames = &profile->frames,
					       .symbols = input->has_symbols ? &input->symbols :
									       NULL,
					       .proof = &input->proof,
					       .stack = loader.key.frames };
	err = script_stacks(&recording->script, &visitor, recording->survey.samples);
	finish_sample(&loader);
	stack_reader_free(&loader.reader);
	add_time(profile, &loader);
	profile->samples += recording->survey.samples;
	profile->lost += recording->survey.lost;
	if (profile->events.count)
		qsort(profile->events.entries, profile->events.count, sizeof(struct dict_entry *),
		      compare_events);
	return err;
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
	dict_clear(&profile->origins, names_release);
}
