/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Stacks as lines of names joined by ';': the columns, the comm, then the frames. */
#ifndef KCG_FOLDED_H
#define KCG_FOLDED_H

#include "perf/report/diff.h"

struct folded_line {
	char *names;
	uint64_t count;
	struct change change; /* in a diff */
	enum origin_kind kind;
	unsigned int nr_outside_kernel; /* the names after these are the kernel's functions */
};

/* @lines are distinct. Pods come first, and lines that share their first names are adjacent. */
struct folded {
	struct folded_line *lines;
	size_t count;
	uint64_t total;
	const char *unit; /* of the lines' counts */
};

/*
 * Lines count samples if those all weigh the same, and else periods. A diff has both sides' stacks,
 * and a line's count is in proportion to the sum of its two rates.
 */
void fold(struct folded *folded, const struct event *event, const struct report *report);
void folded_free(struct folded *folded);

#endif /* KCG_FOLDED_H */
