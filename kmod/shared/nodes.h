/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a cgroup's path means, given what is known of the Kubernetes nodes on this
 * kernel. The module, the BPF table and the fallback all build this file.
 *
 * A pod's path speaks for itself. A container in its runtime's default cgroup
 * doesn't: it is a pod's if the kubelet runs with "cgroupsPerQOS: false", and
 * otherwise has nothing to do with Kubernetes. Such a container is undecided
 * until a daemon says how its node works, or a pod's cgroup shows it.
 */
#ifndef KCG_NODES_H
#define KCG_NODES_H

#include "classify.h"

#define KCG_MAX_NODES 32
#define KCG_NODE_ROOT_MAX 511

/* Where a node's kubelet puts containers. */
enum kcg_layout {
	KCG_LAYOUT_UNKNOWN,
	/* No kubelet has been found. That clears Docker's containers, but not a CRI runtime's. */
	KCG_LAYOUT_NO_KUBELET,
	KCG_LAYOUT_POD_CGROUPS,
	KCG_LAYOUT_BARE, /* in the runtime's default cgroups */
};

/* A node inside the host, such as kind's, known by its root cgroup. */
struct kcg_nested_node {
	unsigned short len;
	unsigned char layout;
	char root[KCG_NODE_ROOT_MAX]; /* no NUL */
};

/* Starts zeroed. The caller provides any locking. */
struct kcg_nodes {
	unsigned int host; /* the enum kcg_layout of the node whose root cgroup is "/" */
	unsigned int nr_nested;
	struct kcg_nested_node nested[KCG_MAX_NODES];
};

/* How much a change to the nodes may have altered. */
enum kcg_effect {
	KCG_EFFECT_NONE,
	KCG_EFFECT_DECIDED, /* only what was undecided */
	KCG_EFFECT_REVERSED, /* answers that had been given, too */
};

/*
 * A daemon says that the node whose root cgroup is @root has @layout. A layout
 * below KCG_LAYOUT_POD_CGROUPS is only a lack of evidence, and undoes nothing.
 *
 * Return: an enum kcg_effect, or -ENOSPC.
 */
int kcg_nodes_tell(struct kcg_nodes *nodes, const char *root, enum kcg_layout layout);
/* Learn from a workload that root has made. Return: whether that has decided anything. */
bool kcg_nodes_observe(struct kcg_nodes *nodes, const char *path, const struct kcg_identity *id);
/* The cgroup @root has been removed, and with it any node that was there. */
void kcg_nodes_forget(struct kcg_nodes *nodes, const char *root);

enum kcg_finding {
	KCG_FOUND_NO_POD,
	KCG_FOUND_WORKLOAD,
	KCG_FOUND_UNDECIDED, /* the identity is what it will be if it is a workload */
	KCG_FOUND_NOT_UNDERSTOOD,
	KCG_FOUND_TOO_DEEP, /* the part that was left out might change the answer */
};

/* Judge the @len bytes at @path. Unless they are the @whole path, more segments follow. */
enum kcg_finding kcg_nodes_judge(const struct kcg_nodes *nodes, const char *path, unsigned int len,
				 bool whole, struct kcg_identity *id);

/* The answer of a lookup in a cgroup that isn't a workload's. */
int kcg_finding_answer(enum kcg_finding finding);

#endif /* KCG_NODES_H */
