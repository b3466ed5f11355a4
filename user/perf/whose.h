/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Whose a sample of a recording is, which for some events is not the running thread's. */
#ifndef KCG_WHOSE_H
#define KCG_WHOSE_H

#include "perf/recording.h"

/**
 * struct share - what a sample stands for
 * @origin: whose it is
 * @doubt: why that is unknown, as the end of a sentence; otherwise NULL
 * @comm: the name of the owner's thread
 * @is_bystander: the running thread isn't the owner, so its own functions say nothing
 * @weight: its period, in the unit of its event's rule
 */
struct share {
	const struct kcgmap_workload *origin;
	const char *doubt;
	char comm[16];
	bool is_bystander;
	uint64_t weight;
};

/* Give this every sample, in the order of time: earlier ones say whose later ones are. */
struct share share_of(struct recording *recording, const struct raw_sample *sample);

/* Whose the thread was that a tracepoint calls @tid. Only the origin and the doubt are set. */
struct share share_of_thread(const struct recording *recording, int32_t tid, uint64_t time_ns);

/* For the first pass, in any order: note where a tracepoint's thread ran, and a thread's birth. */
void note_sighting(struct recording *recording, const struct raw_sample *sample);
void note_birth(struct recording *recording, int32_t tid, uint64_t time_ns);

#endif /* KCG_WHOSE_H */
