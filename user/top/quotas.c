// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "model/snapshot.h"
#include "top/quotas.h"

struct counts {
	struct bandwidth total;
	struct bandwidth recent; /* in the last interval */
};

static const struct bandwidth unknown = { .millicpus = LIMIT_NOT_AVAILABLE };

static void read_counts(struct quotas *quotas, const struct dict *before, const char *cgroup)
{
	const struct counts *old = dict_find_text(before, cgroup);
	struct counts *counts;

	if (!cgroup || dict_find_text(&quotas->cgroups, cgroup))
		return;
	counts = dict_get_text(&quotas->cgroups, cgroup, sizeof(*counts));
	counts->recent = counts->total = bandwidth_of_cgroup(&quotas->mounts, cgroup);
	/* A cgroup that is new has counted from 0 within this interval. */
	if (old && old->total.periods <= counts->total.periods) {
		counts->recent.periods -= old->total.periods;
		counts->recent.throttled -= old->total.throttled;
	}
}

void quotas_update(struct quotas *quotas, struct kcgmap *map)
{
	struct dict before = quotas->cgroups;
	struct snapshot snapshot;

	if (!quotas->started)
		cgroup_mounts_read(&quotas->mounts, NULL);
	quotas->started = true;
	if (snapshot_take(&snapshot, map))
		return;
	quotas->cgroups = (struct dict){ 0 };
	for (size_t i = 0; i < snapshot.count; i++) {
		const struct kcgmap_workload *w = snapshot.workloads[i];
		char *pod;

		if (has_ended(w))
			continue;
		pod = pod_cgroup(w);
		read_counts(quotas, &before, w->cgroup);
		read_counts(quotas, &before, pod);
		free(pod);
	}
	snapshot_free(&snapshot);
	dict_clear(&before, NULL);
}

/* The kernel counts a period in the cgroup whose quota ran out, the container's or the pod's. */
static void take_worse(struct bandwidth *unit, const struct quotas *quotas, const char *cgroup,
		       bool limits_unit)
{
	const struct counts *counts = dict_find_text(&quotas->cgroups, cgroup);
	const struct bandwidth *recent = counts ? &counts->recent : &unknown;

	if (!unit->periods ||
	    recent->throttled * unit->periods > unit->throttled * recent->periods) {
		unit->periods = recent->periods;
		unit->throttled = recent->throttled;
	}
	if (limits_unit && recent->millicpus != LIMIT_NOT_AVAILABLE &&
	    (unit->millicpus == LIMIT_NOT_AVAILABLE || recent->millicpus < unit->millicpus))
		unit->millicpus = recent->millicpus;
}

void quotas_add(struct quotas *quotas, const struct row *row, const struct kcgmap_workload *w,
		bool by_container)
{
	struct dict *units = dict_get(&quotas->rows, &row, sizeof(row), sizeof(*units));
	char *pod = pod_cgroup(w);
	const char *key = by_container || !pod ? w->cgroup : pod;
	struct bandwidth *unit = dict_find_text(units, key);

	if (!unit && key) {
		unit = dict_get_text(units, key, sizeof(*unit));
		*unit = unknown;
	}
	if (unit) {
		take_worse(unit, quotas, w->cgroup, key == w->cgroup);
		take_worse(unit, quotas, pod, true);
	}
	free(pod);
}

struct bandwidth quotas_of_row(const struct quotas *quotas, const struct row *row)
{
	const struct dict *units = dict_find(&quotas->rows, &row, sizeof(row));
	struct bandwidth sum = unknown;

	for (size_t i = 0; units && i < units->count; i++) {
		const struct bandwidth *unit = dict_at(units, i);

		sum.periods += unit->periods;
		sum.throttled += unit->throttled;
		if (sum.millicpus == LIMIT_NOT_AVAILABLE || unit->millicpus == LIMIT_NONE)
			sum.millicpus = unit->millicpus;
		else if (sum.millicpus != LIMIT_NONE && unit->millicpus != LIMIT_NOT_AVAILABLE)
			sum.millicpus += unit->millicpus;
	}
	return sum;
}

static void release_units(void *units)
{
	dict_clear(units, NULL);
}

void quotas_forget_rows(struct quotas *quotas)
{
	dict_clear(&quotas->rows, release_units);
}

void quotas_free(struct quotas *quotas)
{
	quotas_forget_rows(quotas);
	dict_clear(&quotas->cgroups, NULL);
	cgroup_mounts_free(&quotas->mounts);
}
