/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The samples of one or more recordings, added up by event, subject and stack. */
#ifndef KCG_PROFILE_H
#define KCG_PROFILE_H

#include "model/filter.h"
#include "model/tally.h"
#include "perf/report/frames.h"
#include "perf/report/input.h"

/**
 * struct stack - the samples that agree in all but their weight
 * @subject: whose they are
 * @behind: for time spent waiting for a CPU, who had it; otherwise its origin is NULL
 * @frames: from the innermost outwards
 * @depth: how many, which is at least one
 * @weight: of them all
 */
struct stack {
	struct subject subject;
	struct subject behind;
	const struct frame **frames;
	size_t depth;
	struct weight weight;
};

struct event {
	const char *name;
	const char *unit; /* of its periods, or NULL if they count the event itself */
	struct dict stacks; /* of struct stack */
	struct weight total;
};

/* For how long a container existed while it was being recorded. The host has one too. */
struct lifetime {
	struct subject subject; /* without a comm */
	uint64_t ns;
	uint64_t cgroup; /* the lowest id of its cgroups, or 0 */
};

/* Whether @period can be added to the total of @event. If not, the file that gives it is damaged. */
static inline bool event_has_room(const struct event *event, uint64_t period)
{
	return period <= INT64_MAX - event->total.period;
}

/* The unit of an event's periods, as a plural noun. */
const char *event_unit(const struct event *event);

/* @name without the modifiers that perf adds to its default event. The caller frees it. */
char *event_plain_name(const char *name);

/*
 * Whether --event @wanted, which may be NULL, chooses @name. "cycles" also means "cycles:u",
 * "cycles/freq=99/" and "cpu_core/cycles/P", unless some event @is_exact, with that very name.
 */
bool event_matches(const char *name, const char *wanted, bool is_exact);

/**
 * struct profile - what a report shows; all zeroes is an empty one
 * @leaves_only: set by the caller if stacks need only their innermost frame
 * @is_waiting: set by the caller if the events are the states of waiting.h
 * @events: from a name to its struct event, the most sampled first
 * @lifetimes: of struct lifetime, for all that the filter keeps, sampled or not
 * @paths: the lists of frames that stacks point to; equal ones are the same
 * @frames: those in the lists
 * @comms: the strings that stacks point to
 * @nodes: likewise, the names of the recorded nodes
 * @origins: likewise, from a description's address to a reference to it
 * @broken: whose stacks are broken, for broken.h
 * @kinds: the number of samples of each kind of origin, before filtering
 * @doubts: from why some are unknown to how many, as a uint64_t
 * @nameless_containers: samples whose pod has a name and whose container has none
 * @left_out: samples left out because the filter couldn't judge them
 * @samples: all that were recorded
 * @lost: the records that perf lost
 * @start_ns: the time of day of the first sample, or 0 if unknown
 * @duration_ns: from the first sample to the last
 */
struct profile {
	bool leaves_only;
	bool is_waiting;
	struct dict events;
	struct dict lifetimes;
	struct dict paths;
	struct frames frames;
	struct dict comms;
	struct dict nodes;
	struct dict origins;
	struct dict broken;
	uint64_t kinds[NR_ORIGIN_KINDS];
	struct dict doubts;
	uint64_t nameless_containers;
	struct left_out left_out;
	uint64_t samples;
	uint64_t lost;
	uint64_t start_ns;
	uint64_t duration_ns;
};

/* Events whose names differ only in their precision are one, unless this one @stays_apart. */
struct event *profile_event(struct profile *profile, const char *name, bool stays_apart);

/* Add @stack, whose strings and frames are the profile's, to @event. Return: the sum so far. */
struct stack *profile_add(struct profile *profile, struct event *event, const struct stack *stack);

void profile_add_lifetime(struct profile *profile, const struct lifetime *life);

/* Count @samples of @origin for the report's notes. Return: whether @filter keeps them. */
bool profile_admit(struct profile *profile, const struct filter *filter,
		   const struct kcgmap_workload *origin, uint64_t samples);

/* Cover one more recording's time. @start_ns is its time of day, or 0. */
void profile_add_time(struct profile *profile, uint64_t start_ns, uint64_t duration_ns);

/* Put the most sampled event first. */
void profile_sort(struct profile *profile);
void profile_free(struct profile *profile);

/* What a format is given. */
struct report {
	const struct profile *profile;
	struct columns columns;
	unsigned int symbols; /* how many to list under each row */
	struct diff *diff; /* NULL unless two sides are compared */
};

/* Each returns 0, or a negative errno after a message. */
int report_table(const struct report *report, FILE *out);
int report_json(const struct report *report, FILE *out);
int report_csv(const struct report *report, FILE *out);
int report_folded(const struct report *report, FILE *out);
int report_svg(const struct report *report, FILE *out);
int report_pprof(const struct report *report, FILE *out);

/* For the formats with rows. This takes over @json, and adds the losses and nodes of @profile, unless NULL. */
void report_print_json(const struct profile *profile, json_t *json, FILE *out);
void csv_cell(FILE *out, const char *value, char end);

#endif /* KCG_PROFILE_H */
