/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Adding a recording's samples to a profile. */
#ifndef KCG_REPORT_LOAD_H
#define KCG_REPORT_LOAD_H

#include "perf/report/input.h"
#include "perf/report/profile.h"

/* Add what @filter keeps of the events that @event, unless NULL, names. @input may be closed then. */
int profile_load(struct profile *profile, struct input *input, const struct filter *filter,
		 const char *event);

#endif /* KCG_REPORT_LOAD_H */
