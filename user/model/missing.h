/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a filter or a column may lack to judge a pod by, and how the user can get it. */
#ifndef KCG_MISSING_H
#define KCG_MISSING_H

#include <stdio.h>

#include "kcgmap.h"

enum missing {
	MISSING_POD, /* the lookup itself had no answer */
	MISSING_NAMES,
	MISSING_LABELS, /* and the owner, which comes with them */
	MISSING_CUT_LABELS,
	NR_MISSING
};

/* Which of the last three keeps the labels or the owner of @w from being judged. */
enum missing missing_for_labels(const struct kcgmap_workload *w);

/* A phrase that goes after "for lack of", with the cause and the remedy. */
const char *missing_text(enum missing what);

/* How many things a filter has left out because it couldn't judge them. Starts zeroed. */
struct left_out {
	uint64_t count[NR_MISSING];
};

uint64_t left_out_total(const struct left_out *left_out);
/* Print a line for each cause. It starts with @prefix, and counts @things such as "samples". */
void left_out_print(const struct left_out *left_out, const char *things, const char *prefix,
		    FILE *out);

#endif /* KCG_MISSING_H */
