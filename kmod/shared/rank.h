/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The orders of answers that the module, the BPF table and the fallback all follow. */
#ifndef KCG_RANK_H
#define KCG_RANK_H

#include "classify.h"

/*
 * When hierarchies disagree about a thread, the first answer of highest rank stands.
 * A foreign workload is one whose pod directory belongs to a user other than root.
 */
enum kcg_rank {
	KCG_RANK_NO_POD,
	KCG_RANK_FOREIGN_POD,
	KCG_RANK_FOREIGN_CONTAINER,
	KCG_RANK_UNDECIDED, /* the module's workload for a container that may be in no pod */
	KCG_RANK_POD,
	KCG_RANK_UNKNOWN,
	KCG_RANK_CONTAINER,
};

/* A container outside any pod cgroup ranks as a pod: it may be a whole node, with pods inside. */
static inline enum kcg_rank kcg_workload_rank(const struct kcg_identity *id, bool foreign)
{
	if (id->container_id && id->uid_len)
		return foreign ? KCG_RANK_FOREIGN_CONTAINER : KCG_RANK_CONTAINER;
	return foreign ? KCG_RANK_FOREIGN_POD : KCG_RANK_POD;
}

/*
 * How much it would hurt to lose an entry of the cgroup table. When there is no room,
 * one of least worth gives way, so no cgroup that a user makes displaces one of a real pod.
 */
enum kcg_worth {
	KCG_WORTH_NOTHING,
	KCG_WORTH_REMOVED,
	KCG_WORTH_FOREIGN,
	KCG_WORTH_REMOVED_WORKLOAD,
	KCG_WORTH_LIVE,
};

static inline enum kcg_worth kcg_entry_worth(bool removed, bool foreign, bool in_workload)
{
	if (removed)
		return in_workload && !foreign ? KCG_WORTH_REMOVED_WORKLOAD : KCG_WORTH_REMOVED;
	return foreign ? KCG_WORTH_FOREIGN : KCG_WORTH_LIVE;
}

/* The most that an entry may be worth to give way to a new one. */
static inline enum kcg_worth kcg_may_displace(bool foreign)
{
	return foreign ? KCG_WORTH_FOREIGN : KCG_WORTH_REMOVED_WORKLOAD;
}

#endif /* KCG_RANK_H */
