/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Where a workload's cgroup lies: is it this node's, and where the kubelet should put it? */
#ifndef KCG_SITE_H
#define KCG_SITE_H

#include "kcgmap.h"
#include "node/node.h"

enum site_kind {
	SITE_OUTSIDE, /* not beneath the node's cgroup */
	SITE_NESTED, /* in a container or a user's slice, such as another node */
	SITE_USER_MADE, /* its pod's cgroup belongs to someone else */
	/* The rest may be this node's. */
	SITE_ELSEWHERE, /* not under the kubelet's cgroupRoot, which may be unknown or wrong */
	SITE_EXPECTED,
};

enum site_form {
	FORM_CGROUPFS,
	FORM_SYSTEMD,
	FORM_COLON, /* the kubelet's driver is systemd, and the runtime's isn't; or Kata */
	FORM_BARE, /* no pod cgroup */
};

struct site {
	enum site_kind kind;
	enum site_form form;
	/* Between the node's cgroup and the pod tree: part of the workload's cgroup. */
	const char *prefix;
	size_t prefix_len;
};

struct site site_of(const struct node *node, const struct kcgmap_workload *workload);

/* The first run of hex digits in @path that is long enough for a container's id, or NULL. */
const char *find_container_id(const char *path);

static inline bool site_is_ours(const struct site *site)
{
	return site->kind == SITE_ELSEWHERE || site->kind == SITE_EXPECTED;
}
/* Whether @prefix leads into a tree that is handed to a container, a machine or a user. */
bool is_delegated(const char *prefix);

#endif /* KCG_SITE_H */
