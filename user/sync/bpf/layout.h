/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the BPF programs and the daemon share. docs/bpf.md explains the design.
 *
 * A place is a set of cgroups, one in each hierarchy, that a thread has been in.
 * The programs give each new place a slot and describe its cgroups in facts. The
 * daemon classifies those and puts the answer in the slot.
 */
#ifndef KCG_BPF_LAYOUT_H
#define KCG_BPF_LAYOUT_H

#include "nodes.h"
#include "uapi/kcgmap.h"

#define NR_TIDS (4 * 1024 * 1024)
#define NR_SLOTS (KCGMAP_SLOT_MASK + 1)
#define CGROUP_BITS 18
#define NR_ENTRIES (1 << CGROUP_BITS)
#define CGROUP_PROBES 32
#define NR_CHANGES 8192

/* The table is one array of 64-bit cells. Its parts start at these indexes. */
#define SLOTS_AT 512
#define STAMPS_AT (SLOTS_AT + NR_SLOTS)
#define CHANGES_AT (STAMPS_AT + NR_SLOTS)
#define ENTRIES_AT (CHANGES_AT + NR_CHANGES)
#define TIDS_AT (ENTRIES_AT + 2 * NR_ENTRIES)
#define NR_CELLS (TIDS_AT + NR_TIDS)
#define HEADER_CELL(field) (__builtin_offsetof(struct kcgmap_header, field) / 8)

/* What root makes and what other users make come from pools that don't borrow from each other. */
#define FOREIGN_PLACES 2048
#define NODE_PLACES 16384
#define NODE_LIVE 8704
#define NODE_ENDED 4096
#define FOREIGN_LIVE 768
#define FOREIGN_ENDED 256
#define FOREIGN_PATH 512

/*
 * A place's slot holds -ESRCH while it is free, -EAGAIN until the daemon has
 * classified it, then the answer, and -ESTALE once it is retired. A workload's
 * slot holds its id, as in the module. A hierarchy's slot holds the answer of its
 * cgroups that are in no pod: 0, or -EOPNOTSUPP if pods don't show there.
 */
enum {
	SLOT_UNSEEN,
	SLOT_NO_POD,
	SLOT_PENDING,
	SLOT_OVERFLOW,
	SLOT_STALE,
	SLOT_NOT_UNDERSTOOD,
	FIRST_FOREIGN_PLACE = 16,
	FIRST_NODE_PLACE = FIRST_FOREIGN_PLACE + FOREIGN_PLACES,
	FIRST_NODE_WORKLOAD = FIRST_NODE_PLACE + NODE_PLACES,
	FIRST_FOREIGN_WORKLOAD = FIRST_NODE_WORKLOAD + NODE_LIVE + NODE_ENDED,
	END_OF_WORKLOADS = FIRST_FOREIGN_WORKLOAD + FOREIGN_LIVE + FOREIGN_ENDED,
	FIRST_HIERARCHY = END_OF_WORKLOADS,
	/* Hierarchies with higher numbers share this one, and prove nothing. */
	LAST_HIERARCHY = FIRST_HIERARCHY + 255,
};

#define RING_BYTES (4 * 1024 * 1024)
#define MAX_LEVELS 128
#define MAX_NAME 255
/* The most cells that one run of the program "fill" writes. */
#define MAX_FILL 256

enum fact_kind {
	FACT_CGROUP, /* one of a place's cgroups; its ancestors follow, up to the root */
	FACT_ANCESTOR,
	FACT_PLACE, /* all the cgroups of the place have been described */
	FACT_REMOVED,
	FACT_RENAMED,
};

/* A record in the ring. It ends after the NUL of @name, or before @name if it has none. */
struct fact {
	__u64 cgroup; /* as the key of a struct kcgmap_cgroup_entry */
	__u64 ns;
	__u32 owner;
	__u32 level;
	__u16 kind;
	__u16 slot; /* of the place */
	__u32 serial; /* counts the facts of one place from 0, so that a gap shows */
	char name[MAX_NAME + 2]; /* more than MAX_NAME bytes means that it was cut */
};

/* Mapped by the daemon. It outlives a daemon, and so also keeps what the next one needs. */
struct shared_state {
	__u64 seed; /* of the places' keys */
	__u64 epoch; /* rises when a path may mean something else, which makes all places new */
	__u64 tracking; /* all programs are attached */
	__u64 tracking_ns; /* a thread started later is sure to meet the fork program */
	__u64 clock_ns; /* the host's clock at the last run of "fill" */
	__u64 weakly_ordered; /* the processor isn't an x86 */
	__u64 nr_ring_full;
	__u64 nr_no_slot;
	__u64 nr_races; /* a thread kept changing while its word was written */
	__u64 is_filling; /* the daemon is giving a slot its answer, so no exec may claim */
	__u64 nr_claims; /* no less than the entries of the map of claims */
	__u8 occupied[NR_SLOTS]; /* a sweep has found a live thread there */
	__u8 retired[NR_SLOTS]; /* waits to be freed */

	/* The programs don't use these. */
	__u64 signature;
	__u64 best_rank; /* of a workload in any hierarchy */
	__u64 retired_ns; /* when the slots in @retired were retired, or 0 if none waits */
	__u8 worth[NR_ENTRIES];
	struct kcg_nodes nodes;
};

/* Rounded up: a sample from just before a change must not get the answer after it. */
static inline __s64 word_at(__u64 ns, __u32 slot)
{
	return ((ns >> KCGMAP_TICK_SHIFT) + 1) << KCGMAP_SLOT_BITS | slot;
}

#endif /* KCG_BPF_LAYOUT_H */
