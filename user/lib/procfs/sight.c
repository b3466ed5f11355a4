// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Whether pods show in a hierarchy. Where a runtime leaves one unused, pods'
 * threads are there in cgroups that look like the host's, so "in no pod" would be wrong.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/procfs/procfs.h"

/* How finely @answer places a thread: not at all, in a pod, or in a container. */
static int depth_of(const struct kcg_procfs *p, int64_t answer)
{
	const struct kcg_entry *entry = kcg_store_find(p, answer);

	return entry ? 1 + !!entry->workload->container_id : 0;
}

static bool reaches(const struct kcg_procfs *p, const struct kcg_named_cgroup *cgroups,
		    size_t count, uint32_t hierarchy, int depth)
{
	for (size_t i = 0; i < count; i++)
		if (cgroups[i].hierarchy == hierarchy && depth_of(p, cgroups[i].workload) == depth)
			return true;
	return false;
}

/* The kubelet may make pods' cgroups in a hierarchy where the runtime then puts no container. */
static enum kcg_sight search(const struct kcg_procfs *p, uint32_t number)
{
	int depth = 1;

	if (!p->nr_entries)
		return KCG_SIGHT_UNKNOWN;
	for (size_t i = 0; i < p->nr_entries && depth == 1; i++)
		depth = depth_of(p, p->entries[i].id);
	if (reaches(p, p->cgroups, p->nr_cgroups, number, depth) ||
	    reaches(p, p->names.cgroups, p->names.nr_cgroups, number, depth))
		return KCG_SIGHT_LIKELY;
	return KCG_SIGHT_BLIND;
}

enum kcg_sight kcg_hierarchy_sight(struct kcg_procfs *p, int hierarchy)
{
	const struct kcg_hierarchy *h = kcg_cgroup_view_find(&p->view, hierarchy);
	uint32_t number = h ? h->id : (uint32_t)hierarchy;
	struct kcg_last_sight *last = &p->sight;

	if (!last->is_current || last->hierarchy != number || last->generation != p->generation)
		*last = (struct kcg_last_sight){ true, number, p->generation, search(p, number) };
	return last->sight;
}

bool kcg_hides_pods(struct kcg_procfs *p, int hierarchy)
{
	return p->view.count > 1 && kcg_hierarchy_sight(p, hierarchy) == KCG_SIGHT_BLIND;
}

bool kcg_awaits_first_pod(const struct kcg_procfs *p)
{
	return p->view.count > 1 && !p->nr_entries;
}

/*
 * A caller who asks only about an unused hierarchy never meets a new cgroup, so
 * nothing else would cause the scan that finds the node's first pod. /proc/cgroups
 * counts the cgroups of each hierarchy, and is far cheaper than a scan.
 */
int kcg_look_for_first_pod(struct kcg_procfs *p)
{
	char *counts = NULL;
	int err = 0;

	if (!kcg_awaits_first_pod(p))
		return 0;
	if (kcg_read_file(AT_FDCWD, "/proc/cgroups", &counts))
		counts = NULL;
	if (!counts || !p->cgroup_counts || strcmp(counts, p->cgroup_counts))
		err = kcg_scan(p);
	free(err ? counts : p->cgroup_counts);
	if (!err)
		p->cgroup_counts = counts;
	return err;
}
