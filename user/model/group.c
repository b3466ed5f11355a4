// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "model/group.h"

/* Unknown sorts last. */
static int compare_names(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !a - !b;
}

static int by_uid(const void *a, const void *b)
{
	const struct kcgmap_workload *const *x = a, *const *y = b;

	return compare_names((*x)->pod_uid, (*y)->pod_uid) ?:
		       ((*x)->id > (*y)->id) - ((*x)->id < (*y)->id);
}

static int by_name(const void *a, const void *b)
{
	const struct kcgmap_workload *x = ((const struct pod_group *)a)->named;
	const struct kcgmap_workload *y = ((const struct pod_group *)b)->named;
	int order = compare_names(x->pod_namespace, y->pod_namespace);

	order = order ?: compare_names(x->pod, y->pod);
	return order ?: by_uid(&x, &y);
}

/* A UID isn't enough: static pods' repeat across kind nodes, and anyone can make a look-alike. */
static bool belongs(const struct pod_group *pod, const struct kcgmap_workload *w,
		    const char *cgroup)
{
	const struct kcgmap_workload *named = pod->named;

	if (pod->cgroup && cgroup)
		return !strcmp(pod->cgroup, cgroup);
	if (named->pod || w->pod)
		return !compare_names(named->pod, w->pod) &&
		       !compare_names(named->pod_namespace, w->pod_namespace);
	return w->pod_uid && !pod->cgroup && !cgroup;
}

/* Label edits reach live workloads, and an ended one may keep those that it had. */
static int worth(const struct kcgmap_workload *w)
{
	return 4 * !!w->pod + 2 * kcg_labels_known(w) + !has_ended(w);
}

static void join(struct pod_group *pod, const struct kcgmap_workload *w, char *cgroup)
{
	pod->members = xreallocarray(pod->members, pod->nr_members + 1, sizeof(*pod->members));
	pod->members[pod->nr_members++] = w;
	if (worth(w) > worth(pod->named))
		pod->named = w;
	pod->ended &= has_ended(w);
	if (pod->cgroup)
		free(cgroup);
	else
		pod->cgroup = cgroup;
}

size_t group_by_pod(const struct snapshot *snapshot, struct pod_group **pods)
{
	const struct kcgmap_workload **sorted = xcalloc(snapshot->count, sizeof(*sorted));
	size_t count = 0, first_with_uid = 0;

	*pods = xcalloc(snapshot->count, sizeof(**pods));
	memcpy(sorted, snapshot->workloads, snapshot->count * sizeof(*sorted));
	qsort(sorted, snapshot->count, sizeof(*sorted), by_uid);
	for (size_t i = 0; i < snapshot->count; i++) {
		char *cgroup = pod_cgroup(sorted[i]);
		size_t at;

		if (i &&
		    (!sorted[i]->pod_uid || strcmp(sorted[i]->pod_uid, sorted[i - 1]->pod_uid)))
			first_with_uid = count;
		for (at = first_with_uid; at < count && !belongs(&(*pods)[at], sorted[i], cgroup);)
			at++;
		if (at == count)
			(*pods)[count++] = (struct pod_group){ .named = sorted[i], .ended = true };
		join(&(*pods)[at], sorted[i], cgroup);
	}
	free(sorted);
	qsort(*pods, count, sizeof(**pods), by_name);
	return count;
}

void free_pod_groups(struct pod_group *pods, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(pods[i].members);
		free(pods[i].cgroup);
	}
	free(pods);
}
