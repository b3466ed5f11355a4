/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Saying whose stacks stop short of their thread's first function, and what to do about it. */
#ifndef KCG_REPORT_BROKEN_H
#define KCG_REPORT_BROKEN_H

#include "model/origin.h"
#include "perf/report/stacks.h"

/* How many of an origin's stacks have a user's side, by what became of it. */
struct cuts {
	const struct kcgmap_workload *origin;
	uint64_t stacks[NR_CUTS];
};

/* Count the stack that @reader has just read. @broken starts empty, and borrows @origin. */
void broken_count(struct dict *broken, const struct kcgmap_workload *origin,
		  struct stack_reader *reader);

/* Why each enum cut comes about, and what helps. */
extern const char *const broken_remedies[NR_CUTS];

/* An escaped line on the pods in which @cut has broken many stacks, for the caller to free; or NULL. */
char *broken_line(const struct dict *broken, enum cut cut);

/* Print all such lines, each with its remedy. */
void broken_explain(const struct dict *broken);

#endif /* KCG_REPORT_BROKEN_H */
