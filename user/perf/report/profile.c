// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "base/str.h"
#include "perf/report/profile.h"
#include "perf/report/stacks.h"

/* Stacks outlive their recording, and an origin's address must not come to mean another. */
static void keep_origin(struct profile *profile, const struct kcgmap_workload *origin)
{
	const struct kcgmap_workload **kept = dict_get(&profile->origins, &origin, sizeof(origin),
						       sizeof(origin));

	if (!*kept && origin_kind(origin) <= ORIGIN_UNNAMED)
		*kept = kcg_workload_get(origin);
}

struct stack *profile_add(struct profile *profile, struct event *event, const struct stack *stack)
{
	/* Replicas have the same stacks, so each list of frames is kept once. */
	const struct {
		struct subject subject, behind;
		const void *frames;
	} key = { stack->subject, stack->behind,
		  dict_intern(&profile->paths, stack->frames, stack->depth * sizeof(*stack->frames),
			      0)
			  ->key };
	struct stack *sum = dict_get(&event->stacks, &key, sizeof(key), sizeof(*sum));

	if (!sum->depth) {
		*sum = (struct stack){ key.subject, key.behind, (const struct frame **)key.frames,
				       .depth = stack->depth };
		keep_origin(profile, key.subject.origin);
		keep_origin(profile, key.behind.origin ?: key.subject.origin);
	}
	weight_add(&sum->weight, &stack->weight);
	weight_add(&event->total, &stack->weight);
	return sum;
}

void profile_add_lifetime(struct profile *profile, const struct lifetime *life)
{
	struct lifetime *sum = dict_get(&profile->lifetimes, &life->subject, sizeof(life->subject),
					sizeof(*sum));

	keep_origin(profile, life->subject.origin);
	*sum = (struct lifetime){ life->subject, sum->ns + life->ns, life->cgroup };
}

const char *event_unit(const struct event *event)
{
	if (strstr(event->name, "cpu-clock") || strstr(event->name, "task-clock") ||
	    starts_with(event->name, "offcpu-time"))
		return "nanoseconds";
	return event->unit ?: "events";
}

char *event_plain_name(const char *name)
{
	char *plain = xstrdup(name), *mark = strrchr(plain, '/') ?: strrchr(plain, ':'), *to = mark;

	if (!mark || mark[1 + strspn(mark + 1, "ukhIGHpPSDWe")])
		return plain;
	for (const char *from = mark; *from; from++)
		if (!strchr("pPH", *from))
			*to++ = *from;
	to[*mark == ':' && to == mark + 1 ? -1 : 0] = '\0';
	return plain;
}

struct event *profile_event(struct profile *profile, const char *name, bool stays_apart)
{
	char *key = stays_apart ? xstrdup(name) : event_plain_name(name);
	struct dict_entry *entry = dict_intern(&profile->events, key, strlen(key),
					       sizeof(struct event));
	struct event *event = (struct event *)entry->value;

	if (!event->name)
		event->name = dict_intern(&profile->comms, name, strlen(name), 0)->key;
	else if (strcmp(event->name, name))
		event->name = entry->key;
	free(key);
	return event;
}

static bool has_word(const char *s, const char *word, const char *ends)
{
	return starts_with(s, word) && strchr(ends, s[strlen(word)]);
}

bool event_matches(const char *name, const char *wanted, bool is_exact)
{
	const char *slash = strchr(name, '/');

	if (!wanted || !strcmp(name, wanted))
		return true;
	return !is_exact &&
	       (has_word(name, wanted, ":/") || (slash && has_word(slash + 1, wanted, ":/,")));
}

bool profile_admit(struct profile *profile, const struct filter *filter,
		   const struct kcgmap_workload *origin, uint64_t samples)
{
	profile->kinds[origin_kind(origin)] += samples;
	if (origin_kind(origin) == ORIGIN_POD && origin_lacks_names(origin))
		profile->nameless_containers += samples;
	return filter_keeps(filter, origin, samples, &profile->left_out);
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = (const void *)(*(struct dict_entry **)left)->value;
	const struct event *b = (const void *)(*(struct dict_entry **)right)->value;

	return (a->total.samples < b->total.samples) - (a->total.samples > b->total.samples) ?:
		       strcmp(a->name, b->name);
}

void profile_sort(struct profile *profile)
{
	if (profile->events.count)
		qsort(profile->events.entries, profile->events.count, sizeof(struct dict_entry *),
		      compare_events);
}

/* Only the time of day compares across nodes. Without it, take the recordings as simultaneous. */
void profile_add_time(struct profile *profile, uint64_t start_ns, uint64_t duration_ns)
{
	if (start_ns) {
		if (start_ns < profile->start_ns)
			profile->duration_ns += profile->start_ns - start_ns;
		if (start_ns < profile->start_ns || !profile->start_ns)
			profile->start_ns = start_ns;
		duration_ns += start_ns - profile->start_ns;
	}
	if (duration_ns > profile->duration_ns)
		profile->duration_ns = duration_ns;
}

static void release_event(void *event)
{
	dict_clear(&((struct event *)event)->stacks, NULL);
}

void profile_free(struct profile *profile)
{
	dict_clear(&profile->events, release_event);
	dict_clear(&profile->lifetimes, NULL);
	dict_clear(&profile->paths, NULL);
	frames_free(&profile->frames);
	dict_clear(&profile->comms, NULL);
	dict_clear(&profile->doubts, NULL);
	dict_clear(&profile->nodes, NULL);
	dict_clear(&profile->broken, NULL);
	dict_clear(&profile->origins, names_release);
}
