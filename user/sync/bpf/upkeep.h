/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Mends what the programs couldn't record, and keeps free slots ready for them. */
#ifndef KCG_BPF_UPKEEP_H
#define KCG_BPF_UPKEEP_H

#include "sync/bpf/facts.h"

/* Starts zeroed. */
struct upkeep {
	uint64_t nr_skipped;
	uint64_t nr_mendings;
	uint64_t troubles; /* the sum of all counts of lost events, at the last mending */
	uint64_t races_swept;
	/* The count of facts at the last count of free slots, and at the last check of cgroups. */
	uint64_t counted_at, checked_at;
	bool may_be_short; /* of slots, though no fact has come since they were counted */
	unsigned int rounds;
	bool must_mend; /* a sweep was cut short */
};

/* Give every live thread its word again, and find the workloads that have ended unseen. */
void upkeep_mend(struct upkeep *upkeep, struct facts *facts);
/* Have the places that are in no pod classified again. Nothing says which of them hold a stray. */
void upkeep_doubt_host(struct upkeep *upkeep, struct facts *facts);
/* Sweep now, ahead of the next round, if a race has left a thread without an answer. */
void upkeep_mend_races(struct upkeep *upkeep, struct facts *facts);
/* Do what is due. Call it at the start, and then about once a second. */
void upkeep_round(struct upkeep *upkeep, struct facts *facts);

#endif /* KCG_BPF_UPKEEP_H */
