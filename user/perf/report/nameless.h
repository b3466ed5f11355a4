/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Saying which pods have samples without a function's name, how many, and why. */
#ifndef KCG_REPORT_NAMELESS_H
#define KCG_REPORT_NAMELESS_H

#include "perf/report/profile.h"

/* A report that shows no functions gets one line at most, and not all @in_full. */
void explain_nameless(const struct profile *profile, bool in_full);

/* "NAMESPACE/POD", or the kind of an @origin that is no named pod. The caller frees it. */
char *pod_display_name(const struct kcgmap_workload *origin);

#endif /* KCG_REPORT_NAMELESS_H */
