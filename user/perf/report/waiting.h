/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A profile of --waiting has an event for each state of a thread, whose periods are nanoseconds. */
#ifndef KCG_REPORT_WAITING_H
#define KCG_REPORT_WAITING_H

#include "perf/report/profile.h"

enum state {
	STATE_RUNNING,
	STATE_RUNNABLE, /* waiting for a CPU; only these stacks say behind whom */
	STATE_THROTTLED, /* the same, while its workload was running into its CPU limit */
	STATE_BLOCKED, /* only these stacks have real frames */
	STATE_UNKNOWN, /* records were lost */
	NR_STATES
};

/* The names of the events. */
extern const char *const state_names[NR_STATES];

/* Drop the states that have no time, and with @only_blocked all but that one. */
void waiting_trim(struct profile *profile, bool only_blocked);

/* These are as the other formats. */
int waiting_table(const struct report *report, FILE *out);
int waiting_json(const struct report *report, FILE *out);
int waiting_csv(const struct report *report, FILE *out);

#endif /* KCG_REPORT_WAITING_H */
