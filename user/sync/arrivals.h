/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The first signs of a new pod: its cgroup, and then the folder of its logs. The kubelet
 * knows the pod by then, so asking it at once brings the labels before any container runs.
 */
#ifndef KCG_ARRIVALS_H
#define KCG_ARRIVALS_H

#include "base/dict.h"
#include "kube/pods.h"
#include "node/node.h"

struct arrivals {
	int fd; /* inotify, or -1 */
	int logs; /* the watch on the pods' logs */
	int64_t walk_due; /* of the cgroup tree, for the folders to watch */
	struct dict known; /* the UIDs in the kubelet's last reply, without values */
};

void arrivals_open(struct arrivals *arrivals);
/* Watch the folders where @node's pods appear, as far as they exist by now. */
void arrivals_watch(struct arrivals *arrivals, const struct node *node);
/* Return: whether @list has a pod that the one before it lacked. */
bool arrivals_know(struct arrivals *arrivals, const struct pod_list *list);
/* Empty the descriptor. Return: whether a pod may have come that isn't known. */
bool arrivals_take(struct arrivals *arrivals);
void arrivals_close(struct arrivals *arrivals);

#endif /* KCG_ARRIVALS_H */
