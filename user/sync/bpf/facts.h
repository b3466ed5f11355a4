/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reads the programs' facts, classifies the cgroups, and gives each place its answer. */
#ifndef KCG_BPF_FACTS_H
#define KCG_BPF_FACTS_H

#include "sync/bpf/workloads.h"

/* The facts of a place that have come so far. Those of several CPUs are mixed in the ring. */
struct draft {
	struct fact *facts;
	size_t count;
	bool undecided; /* all have come, and they are kept until more is known of the node */
};

struct facts {
	struct workloads *workloads;
	struct ring_buffer *ring;
	struct draft drafts[FIRST_NODE_WORKLOAD];
	struct dict others; /* by key, the paths of new cgroups that are no workload's own */
	unsigned int budget;
	bool must_check_cgroups; /* some workloads may have ended unseen */
	size_t nr_undecided; /* facts, in all drafts */
	bool has_refused; /* to keep an undecided place */
	bool may_be_decided; /* more is known of the node since they were last classified */
	/* The place whose new workload can't be written yet. Later facts wait in the ring. */
	bool is_held_up;
	struct fact held;
	uint64_t nr_taken; /* of the facts about places */
	uint64_t nr_gaps; /* places whose facts were incomplete */
	uint64_t nr_overtaken; /* places that are older than their workload */
};

/* Return: a descriptor that is readable when there are facts, or a negative errno. */
int facts_open(struct facts *facts, struct workloads *workloads);
/* Act on all that the ring holds. */
void facts_take(struct facts *facts);
/* Make @cgroup, which is the key of an entry, and all below it "not understood" in new places. */
void facts_mark_stray(struct facts *facts, uint64_t cgroup);
void facts_close(struct facts *facts);

#endif /* KCG_BPF_FACTS_H */
