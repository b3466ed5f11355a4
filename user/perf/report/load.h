/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Adding a recording to a profile. Afterwards the recording may be closed. */
#ifndef KCG_REPORT_LOAD_H
#define KCG_REPORT_LOAD_H

#include "perf/report/input.h"
#include "perf/report/profile.h"
#include "perf/report/stacks.h"
#include "perf/whose.h"

/* Add what @filter keeps of the events that @event, unless NULL, names. Says why it fails. */
int profile_load(struct profile *profile, struct input *input, const struct filter *filter,
		 const char *event);

/* The same for the time that threads spent in each state, from the recording's context switches. */
int profile_load_waiting(struct profile *profile, struct input *input, const struct filter *filter);

/* What those two have in common. */
struct loader {
	struct profile *profile;
	struct recording *recording;
	const struct filter *filter;
	const char *node;
	struct dict comms; /* from a comm to its escaped form in the profile */
	uint64_t first_ns, last_ns;
	bool has_left_pods; /* some sample is the host's or the idle task's */
	struct stack_reader reader;
	const struct frame *frames[MAX_DEPTH]; /* the reader's */
};

void loader_open(struct loader *loader, struct profile *profile, struct input *input,
		 const struct filter *filter);

/* Count @samples of @share. Return: whether the filter keeps them. Set *@subject either way. */
bool loader_admit(struct loader *loader, const struct share *share, uint64_t samples,
		  struct subject *subject);

/* @result is that of data_replay(). Return: 0, or a negative errno after a message. */
int loader_close(struct loader *loader, int result);

#endif /* KCG_REPORT_LOAD_H */
