/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The samples of one or more recordings, added up by event, subject and stack. */
#ifndef KCG_PROFILE_H
#define KCG_PROFILE_H

#include "model/filter.h"
#include "model/tally.h"
#include "perf/report/frames.h"
#include "perf/report/input.h"

/* @frames, of which there is at least one, go from the innermost outwards. */
struct stack {
	struct subject subject;
	const struct frame **frames;
	size_t depth;
	struct weight weight;
};

struct event {
	const char *name;
	struct dict stacks; /* of struct stack */
	struct weight total;
};

/**
 * struct profile - what a report shows; all zeroes is an empty one
 * @leaves_only: set by the caller if stacks need only their innermost frame
 * @events: from a name to its struct event, the most sampled first
 * @frames: those that stacks point to
 * @comms: the strings that stacks point to
 * @nodes: likewise, the names of the recorded nodes
 * @origins: likewise, from a description's address to a reference to it
 * @broken: whose stacks are broken, for broken.h
 * @kinds: the number of samples of each kind of origin, before filtering
 * @nameless_containers: samples whose pod has a name and whose container has none
 * @left_out: samples left out because the filter couldn't judge them
 * @samples: all that were recorded
 * @lost: the records that perf lost
 * @start_ns: the time of day of the first sample, or 0 if unknown
 * @duration_ns: from the first sample to the last
 */
struct profile {
	bool leaves_only;
	struct dict events;
	struct frames frames;
	struct dict comms;
	struct dict nodes;
	struct dict origins;
	struct dict broken;
	uint64_t kinds[NR_ORIGIN_KINDS];
	uint64_t nameless_containers;
	struct left_out left_out;
	uint64_t samples;
	uint64_t lost;
	uint64_t start_ns;
	uint64_t duration_ns;
};

/* Add what @filter keeps of the events that @event, unless NULL, names. @input may be closed then. */
int profile_load(struct profile *profile, struct input *input, const struct filter *filter,
		 const char *event);
void profile_free(struct profile *profile);

/* What a format is given. */
struct report {
	const struct profile *profile;
	struct columns columns;
	unsigned int symbols; /* how many to list under each row */
};

/* Each returns 0, or a negative errno after a message. */
int report_table(const struct report *report, FILE *out);
int report_json(const struct report *report, FILE *out);
int report_csv(const struct report *report, FILE *out);
int report_folded(const struct report *report, FILE *out);
int report_svg(const struct report *report, FILE *out);
int report_pprof(const struct report *report, FILE *out);

#endif /* KCG_PROFILE_H */
