/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Showing one interval of "kcgmap top". */
#ifndef KCG_TOP_VIEW_H
#define KCG_TOP_VIEW_H

#include "model/missing.h"
#include "model/tally.h"
#include "top/quotas.h"
#include "top/sampler.h"

/* @kinds counts all samples, @tally those that the filter keeps, @left_out those it can't judge. */
struct interval {
	struct tally tally;
	struct quotas quotas;
	struct dict gaps; /* see column_gaps_add() */
	uint64_t kinds[NR_ORIGIN_KINDS];
	struct left_out left_out;
	struct sampler_losses losses;
	uint64_t elapsed_ns;
	int nr_cpus;
};

void view_text(const struct interval *interval, FILE *out);
void view_json(const struct interval *interval, FILE *out);

/* Take over the terminal and give it back. Keys then arrive one by one on standard input. */
void screen_enter(void);
void screen_leave(void);

/* Replace what is on the screen with as much of @text as fits, and @footer below. */
void screen_draw(const char *text, const char *footer);

#endif /* KCG_TOP_VIEW_H */
