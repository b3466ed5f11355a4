/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The map, and the programs that give a new cgroup its parent's entry. */
#ifndef KCG_CGROUP_SET_H
#define KCG_CGROUP_SET_H

#include "shared/view.h"

#define SET_MAP_NAME "kcgmap_cgroups"

/* Starts zeroed. */
struct cgroup_set {
	struct bpf_object *object;
	struct bpf_link *links[2];
	int map;
	uint64_t nr_refused; /* cgroups that this process found no room for */
};

/*
 * Load and attach the programs, with a new map or else, emptied, with @other_map.
 * Return: 0, or a negative errno and *@error. set_close() is due either way.
 */
int set_open(struct cgroup_set *set, int other_map, char **error);
void set_close(struct cgroup_set *set);

bool set_has(const struct cgroup_set *set, uint64_t cgroup);
/*
 * Give the value @pod to the cgroup at @path of @v2 and to all below it, or with 0
 * take them out. Return: 0 or a negative errno.
 */
int set_put_tree(struct cgroup_set *set, const struct kcg_hierarchy *v2, const char *path,
		 uint64_t pod);
/* How many cgroups have found no room. */
uint64_t set_overflows(const struct cgroup_set *set);

#endif /* KCG_CGROUP_SET_H */
