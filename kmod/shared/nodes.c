// SPDX-License-Identifier: GPL-2.0 OR MIT
#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <string.h>
#endif

#include "nodes.h"

/* Return: the index of the nested node whose root is the @len bytes at @root, or -1. */
static int find_nested(const struct kcg_nodes *nodes, const char *root, unsigned int len)
{
	unsigned int i;

	for (i = 0; i < nodes->nr_nested; i++)
		if (nodes->nested[i].len == len && !memcmp(nodes->nested[i].root, root, len))
			return i;
	return -1;
}

static enum kcg_layout layout_at(const struct kcg_nodes *nodes, const char *root, unsigned int len)
{
	int i;

	if (!len)
		return nodes->host;
	i = find_nested(nodes, root, len);
	return i < 0 ? KCG_LAYOUT_UNKNOWN : nodes->nested[i].layout;
}

static bool raise_host(struct kcg_nodes *nodes, enum kcg_layout layout)
{
	if (nodes->host >= layout)
		return false;
	nodes->host = layout;
	return true;
}

/* In a full table a node with pod cgroups gives way, since its pods are found without it. */
static int add_nested(struct kcg_nodes *nodes, const char *root, unsigned int len)
{
	unsigned int i = nodes->nr_nested;

	if (len > KCG_NODE_ROOT_MAX)
		return -1;
	if (i < KCG_MAX_NODES)
		nodes->nr_nested++;
	else
		for (i = 0; nodes->nested[i].layout == KCG_LAYOUT_BARE;)
			if (++i == KCG_MAX_NODES)
				return -1;
	nodes->nested[i].len = len;
	memcpy(nodes->nested[i].root, root, len);
	return i;
}

int kcg_nodes_tell(struct kcg_nodes *nodes, const char *root, enum kcg_layout layout)
{
	unsigned int len = strcmp(root, "/") ? strlen(root) : 0;
	enum kcg_layout old = layout_at(nodes, root, len);
	int i;

	if (layout < KCG_LAYOUT_POD_CGROUPS)
		return raise_host(nodes, layout) ? KCG_EFFECT_DECIDED : KCG_EFFECT_NONE;
	if (layout == old)
		return KCG_EFFECT_NONE;
	if (len) {
		i = old ? find_nested(nodes, root, len) : add_nested(nodes, root, len);
		if (i < 0)
			return layout == KCG_LAYOUT_BARE ? -ENOSPC : KCG_EFFECT_NONE;
		nodes->nested[i].layout = layout;
		/* The node is itself one of the host's containers, and not a pod. */
		raise_host(nodes, KCG_LAYOUT_NO_KUBELET);
	} else {
		nodes->host = layout;
	}
	/* A nested node's containers may have passed for the host's, or for the node itself. */
	if (old == KCG_LAYOUT_BARE || (layout == KCG_LAYOUT_BARE && (old || len)))
		return KCG_EFFECT_REVERSED;
	return KCG_EFFECT_DECIDED;
}

bool kcg_nodes_observe(struct kcg_nodes *nodes, const char *path, const struct kcg_identity *id)
{
	struct kcg_identity around;

	if (!id->uid_len || nodes->host >= KCG_LAYOUT_POD_CGROUPS)
		return false;
	/* A pod inside a container shows that the container is a node, as kind's are. */
	if (kcg_classify_bare(path, id->pod_len, 0, &around))
		return raise_host(nodes, KCG_LAYOUT_NO_KUBELET);
	return raise_host(nodes, KCG_LAYOUT_POD_CGROUPS);
}

void kcg_nodes_forget(struct kcg_nodes *nodes, const char *root)
{
	int i = find_nested(nodes, root, strlen(root));

	if (i >= 0)
		nodes->nested[i] = nodes->nested[--nodes->nr_nested];
}

/* Docker inside a container is common, and a node there that has no pod cgroups is not. */
static bool is_undecided(enum kcg_layout layout, unsigned int root_len,
			 const struct kcg_identity *container)
{
	if (container->docker)
		return !root_len && layout == KCG_LAYOUT_UNKNOWN;
	return layout < KCG_LAYOUT_POD_CGROUPS;
}

/*
 * Any cgroup along @path may be a node's root. The innermost container of a node
 * without pod cgroups is the workload. Failing that, it is the innermost undecided one.
 */
static enum kcg_finding find_bare(const struct kcg_nodes *nodes, const char *path, unsigned int len,
				  struct kcg_identity *id)
{
	enum kcg_finding finding = KCG_FOUND_NO_POD;
	unsigned int root_len;

	for (root_len = 0; root_len < len; root_len++) {
		struct kcg_identity container;
		enum kcg_layout layout;

		if (path[root_len] != '/' || (root_len && path[root_len - 1] == '/') ||
		    !kcg_classify_bare(path, len, root_len, &container))
			continue;
		layout = layout_at(nodes, path, root_len);
		if (layout == KCG_LAYOUT_BARE)
			finding = KCG_FOUND_WORKLOAD;
		else if (finding != KCG_FOUND_WORKLOAD &&
			 is_undecided(layout, root_len, &container))
			finding = KCG_FOUND_UNDECIDED;
		else
			continue;
		*id = container;
	}
	return finding;
}

enum kcg_finding kcg_nodes_judge(const struct kcg_nodes *nodes, const char *path, unsigned int len,
				 bool whole, struct kcg_identity *id)
{
	enum kcg_finding finding;
	bool not_understood;

	/* If a path is cut just after a pod, its next segment might name a container. */
	if (kcg_classify(path, len, id))
		return whole || id->container_id || id->len < len ? KCG_FOUND_WORKLOAD :
								    KCG_FOUND_TOO_DEEP;
	if (!whole)
		return KCG_FOUND_TOO_DEEP;
	not_understood = id->not_understood;
	finding = find_bare(nodes, path, len, id);
	return not_understood && finding != KCG_FOUND_WORKLOAD ? KCG_FOUND_NOT_UNDERSTOOD : finding;
}

int kcg_finding_answer(enum kcg_finding finding)
{
	switch (finding) {
	case KCG_FOUND_UNDECIDED:
		return -EAGAIN;
	case KCG_FOUND_NOT_UNDERSTOOD:
		return -ENODATA;
	case KCG_FOUND_TOO_DEEP:
		return -ENOSPC;
	default:
		return 0;
	}
}
