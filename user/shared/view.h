/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The cgroup hierarchies as the calling thread sees them. The kernel spells
 * paths from the root of the reader's cgroup namespace, and only a path from
 * the host's root can be classified: the pod's name may lie above that root.
 */
#ifndef KCG_PROCFS_VIEW_H
#define KCG_PROCFS_VIEW_H

#include <limits.h>

#include "shared/names_file.h"

/* The kernel's PROC_CGROUP_INIT_INO, and the id of every hierarchy's root. */
#define KCG_INITIAL_CGROUP_NS 0xEFFFFFFBU
#define KCG_INITIAL_PID_NS 0xEFFFFFFCU
#define KCG_ROOT_CGROUP_ID 1

/* Cgroup v2, and one for each controller at most. */
#define KCG_MAX_HIERARCHIES 32

/* Paths are from the host's root, and NULL where that couldn't be learnt. */
struct kcg_hierarchy {
	uint32_t id;
	unsigned int rank;
	char *controllers;
	char *ns_root;
	char *mount_root; /* of the mount that shows the most */
	char *mount_dir; /* where that is mounted */
};

/* Hierarchies without controllers, but for v2, are left out, and the rest are by rank. */
struct kcg_cgroup_view {
	uint64_t cgroup_ns;
	struct kcg_hierarchy hierarchies[KCG_MAX_HIERARCHIES];
	size_t count;
};

/* A line of /proc/PID/cgroup. */
struct kcg_membership {
	uint32_t hierarchy;
	const char *controllers;
	char *path;
};

/* Take the next line that is about v2 or a controller off *@text, which is cut up. */
bool kcg_next_membership(char **text, struct kcg_membership *line);

/* A line of mountinfo. */
struct kcg_mount {
	uint64_t id;
	const char *root; /* from the namespace's root */
	const char *dir;
	const char *options; /* NULL for cgroup v2 */
};

/* Cut up @line. Return: whether it is a mount of cgroups. */
bool kcg_parse_mount(char *line, struct kcg_mount *mount);
/* The id of the cgroup at the top of @mount, or 0 if another mount hides it. */
uint64_t kcg_top_cgroup(const struct kcg_mount *mount);

/* The inode that identifies the calling thread's namespace of @kind, or 0. */
uint64_t kcg_namespace(const char *kind);

/* Return 0 or a negative errno. @names helps to place a cgroup namespace. */
int kcg_cgroup_view_load(struct kcg_cgroup_view *view, const struct kcg_names *names);
void kcg_cgroup_view_free(struct kcg_cgroup_view *view);

/* @id may be KCGMAP_HIERARCHY_PERF. Return: NULL if there is no such hierarchy. */
const struct kcg_hierarchy *kcg_cgroup_view_find(const struct kcg_cgroup_view *view, int64_t id);

/* Turn a path that the kernel wrote, perhaps with "/..", into one from the host's root. */
bool kcg_host_path(const struct kcg_hierarchy *h, const char *path, char host[static PATH_MAX]);

/* Where the cgroup @host would be in the file system; false if no mount shows that part. */
bool kcg_mounted_path(const struct kcg_hierarchy *h, const char *host, char dir[static PATH_MAX]);

/**
 * kcg_walk() - call @visit for each cgroup that @h's mount shows, parents first
 *
 * @visit returns 0, KCG_WALK_SKIP to leave out what lies below that cgroup, or a
 * negative errno that ends the walk and is returned.
 */
#define KCG_WALK_SKIP 1
struct kcg_visit {
	const struct kcg_hierarchy *hierarchy;
	const char *path; /* from the host's root */
	const char *dir;
	uint64_t id;
};
int kcg_walk(const struct kcg_hierarchy *h, int (*visit)(const struct kcg_visit *, void *),
	     void *context);

#endif /* KCG_PROCFS_VIEW_H */
