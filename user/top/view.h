/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Showing one interval of "kcgmap top". */
#ifndef KCG_TOP_VIEW_H
#define KCG_TOP_VIEW_H

#include "top/sampler.h"
#include "top/strain.h"

/**
 * struct interval - what one update shows
 * @tally: the samples that the filter keeps
 * @strains: what held its rows back
 * @notes: why samples are left out or lack a value, as for column_gaps_add()
 * @nodes: the names of the nodes that were merged; empty for this node alone
 * @samples: all that were taken
 * @idle: those of the idle task
 * @unknown: those that no lookup placed
 * @left_out: those that the filter couldn't judge
 * @losses: what the kernel dropped
 * @elapsed_ns: its length
 * @nr_cpus: how many were sampled
 */
struct interval {
	struct tally tally;
	struct strains strains;
	struct dict notes;
	struct dict nodes;
	uint64_t samples;
	uint64_t idle;
	uint64_t unknown;
	uint64_t left_out;
	struct sampler_losses losses;
	uint64_t elapsed_ns;
	int nr_cpus;
};

/* Add to the note "N samples @text". */
void interval_note(struct interval *interval, const char *text, uint64_t samples);
void interval_free(struct interval *interval);

void view_text(const struct interval *interval, FILE *out);
void view_json(const struct interval *interval, FILE *out);

/* Take over the terminal and give it back. Keys then arrive one by one on standard input. */
void screen_enter(void);
void screen_leave(void);

/* Replace what is on the screen with as much of @text as fits, and @footer below. */
void screen_draw(const char *text, const char *footer);

#endif /* KCG_TOP_VIEW_H */
