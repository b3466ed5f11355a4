/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The store of workloads, live and ended. */
#ifndef KCG_WORKLOAD_H
#define KCG_WORKLOAD_H

#include <linux/cgroup.h>
#include <linux/limits.h>

#include "format.h"
#include "names.h"
#include "shared/nodes.h"
#include "shared/rank.h"
#include "table.h"

/* Cgroup v2 is 0. A v1 hierarchy is 1 more than the id of its first controller. */
#define KCG_NR_HIERARCHIES (CGROUP_SUBSYS_COUNT + 1)

/* How many live and ended workloads each pool holds, and its longest path. */
#define KCG_NODE_LIVE 8704
#define KCG_NODE_ENDED 4096
#define KCG_NODE_PATH 448
#define KCG_LONG_LIVE 96
#define KCG_LONG_ENDED 32
#define KCG_FOREIGN_LIVE 768
#define KCG_FOREIGN_ENDED 256
#define KCG_FOREIGN_PATH 512

/*
 * An anchor is a workload's own cgroup in one hierarchy: the container's, or
 * the pod's for what runs outside any container.
 */
struct kcg_anchor {
	u32 cgroup; /* from kcg_anchor_id() */
	unsigned int hierarchy;
	const char *path; /* NUL-terminated; the anchor's is the first identity.len bytes */
	struct kcg_identity identity;
	kuid_t creator;
	bool undecided;
};

/* The low half of a cgroup's id is never 0, and is unique in its hierarchy while it exists. */
static inline u32 kcg_anchor_id(struct cgroup *cgrp)
{
	return cgroup_id(cgrp);
}

/*
 * Writers hold kcg_store_lock. Readers take no lock. They find a workload by its
 * id, copy what they need, and ask kcg_workload_is_current(): while the slot holds
 * that id, only @ended_ns and @names change. The id is kept in the slot alone.
 */
struct kcg_workload {
	u64 created_ns;
	u64 ended_ns;
	struct kcg_name_set __rcu *names;
	union {
		struct hlist_node by_name; /* while live */
		struct list_head free;
	};
	u32 anchors[KCG_NR_HIERARCHIES]; /* 0 where it has none */
	struct kcg_identity identity;
	kuid_t creator;
	u32 path_offset; /* for kcg_workload_path(); never changes */
	u8 pool; /* never changes */
	u8 rank;
	bool held; /* it was undecided, and readers haven't been shown it */
	struct kcg_ready_columns ready;
};

enum kcg_rank kcg_answer_rank(s64 answer);

/* For readers. The path has identity.len bytes and no NUL. */
const struct kcg_workload *kcg_workload_find(s64 id);
const char *kcg_workload_path(const struct kcg_workload *w);

/* Is what the caller has copied since kcg_workload_find() really that of workload @id? */
static inline bool kcg_workload_is_current(s64 id)
{
	/* Pairs with kcg_slot_vacate(), which changes the slot before anything else changes. */
	smp_rmb();
	return READ_ONCE(kcg_table.slots[id & KCGMAP_SLOT_MASK]) == id;
}

/* These need kcg_store_lock. */
s64 kcg_workload_bind(const struct kcg_anchor *anchor);
bool kcg_workload_unbind(u32 cgroup, unsigned int hierarchy, const char *name);

void kcg_workload_decide_all(const struct kcg_nodes *nodes);
int kcg_workload_set_names(s64 id, struct kcg_name_set *names);

int kcg_workload_init(void);
void kcg_workload_exit(void);

#endif /* KCG_WORKLOAD_H */
