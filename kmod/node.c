// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/string.h>

#include "node.h"
#include "table.h"

struct node {
	unsigned int len;
	char root[KCG_NODE_ROOT_MAX]; /* no NUL, and empty for the host's root */
};

static struct node nodes[KCG_MAX_NODES];
static unsigned int nr_nodes;

static bool contains(const struct node *node, const char *path, unsigned int len)
{
	return node->len <= len && !memcmp(node->root, path, node->len) &&
	       (node->len == len || path[node->len] == '/');
}

/* Return: 1 if that is a change, 0 if not, or -ENOSPC. */
int kcg_node_set(const char *root, bool per_qos)
{
	unsigned int len = strcmp(root, "/") ? strlen(root) : 0;
	struct node *node;

	lockdep_assert_held(&kcg_store_lock);
	for (node = nodes; node < nodes + nr_nodes; node++) {
		if (node->len != len || !contains(node, root, len))
			continue;
		if (per_qos)
			*node = nodes[--nr_nodes];
		return per_qos;
	}
	if (per_qos)
		return 0;
	if (nr_nodes == KCG_MAX_NODES || len > KCG_NODE_ROOT_MAX)
		return -ENOSPC;
	node->len = len;
	memcpy(node->root, root, len);
	nr_nodes++;
	return 1;
}

bool kcg_node_any(void)
{
	lockdep_assert_held(&kcg_store_lock);
	return nr_nodes;
}

/* A pod if there is one, else a container of the innermost node that has one at @path. */
bool kcg_node_classify(const char *path, unsigned int len, struct kcg_identity *identity)
{
	const struct node *node;

	lockdep_assert_held(&kcg_store_lock);
	if (kcg_classify(path, len, identity))
		return true;
	for (node = nodes; node < nodes + nr_nodes; node++) {
		struct kcg_identity bare;

		if (contains(node, path, len) && kcg_classify_bare(path, len, node->len, &bare) &&
		    bare.len > identity->len)
			*identity = bare;
	}
	return identity->len;
}
