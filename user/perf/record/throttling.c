// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The kernel counts a throttled period when it ends. So if that count has risen since the last
 * look, the throttling lies between now and the end of the last period that was counted before.
 */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "model/snapshot.h"
#include "node/limits.h"
#include "perf/labels.h"
#include "perf/record/throttling.h"
#include "shared/clock.h"

#define LONGEST_PERIOD_NS NS_PER_SEC

/* The counters of a workload's cgroup and of its pod's, added up. */
struct watch {
	bool is_unlimited;
	uint64_t periods;
	uint64_t throttled;
	uint64_t looked_ns; /* 0 before the first look */
	uint64_t from_ns; /* the period that is running began after this */
	uint64_t written_ns; /* the end of its last record */
};

/* Return: whether @cgroup has a limit. */
static bool add_counters(const struct throttling *throttling, const char *cgroup, struct watch *sum)
{
	struct bandwidth bandwidth = bandwidth_of_cgroup(&throttling->mounts, cgroup);

	sum->periods += bandwidth.periods;
	sum->throttled += bandwidth.throttled;
	return bandwidth.millicpus != LIMIT_NONE && bandwidth.millicpus != LIMIT_NOT_AVAILABLE;
}

static void look(struct throttling *throttling, struct journal *journal,
		 const struct kcgmap_workload *workload, bool is_last)
{
	struct watch *watch = dict_get(&throttling->workloads, &workload->id, sizeof(workload->id),
				       sizeof(*watch));
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), before_ns = watch->looked_ns ?: now_ns;
	char *pod = pod_cgroup(workload);
	struct watch next = *watch;

	next.periods = next.throttled = 0;
	if (!watch->is_unlimited) {
		bool has_limit = add_counters(throttling, workload->cgroup, &next);

		has_limit |= pod && add_counters(throttling, pod, &next);
		/* A runtime sets the limit just after it has made the cgroup. */
		next.is_unlimited = !has_limit && watch->looked_ns;
	}
	free(pod);
	/* At the end, a workload that has just been throttled is taken to be so still. */
	if ((watch->looked_ns && next.throttled > watch->throttled) ||
	    (is_last && watch->written_ns + LONGEST_PERIOD_NS / 2 > now_ns)) {
		uint64_t from_ns = MAX(watch->from_ns, before_ns - LONGEST_PERIOD_NS);

		journal_add(journal, json_pack("{ss so so so}", "type", "throttled", "workload",
					       json_u64(workload->id), "from_ns",
					       json_u64(MAX(from_ns, watch->written_ns + 1)),
					       "to_ns", json_u64(now_ns)));
		next.written_ns = now_ns;
	}
	if (watch->looked_ns && next.periods != watch->periods)
		next.from_ns = before_ns;
	next.looked_ns = now_ns;
	*watch = next;
}

/* In a container, the node's cgroups may be out of sight. */
static bool can_see(const struct throttling *throttling, const struct snapshot *snapshot)
{
	const struct cgroup_mount *mount = cgroup_mount_of(&throttling->mounts, "cpu");
	bool has_live = false, has_seen = false;

	for (size_t i = 0; i < snapshot->count && !has_seen; i++) {
		const struct kcgmap_workload *workload = snapshot->workloads[i];
		char *dir = mount && workload->cgroup ? cgroup_dir(mount, workload->cgroup) : NULL;

		has_live |= !has_ended(workload);
		has_seen = dir && file_exists("%s", dir);
		free(dir);
	}
	return has_seen || !has_live;
}

void throttling_update(struct throttling *throttling, struct journal *journal, struct kcgmap *map,
		       bool is_last)
{
	struct snapshot snapshot;

	if (snapshot_take(&snapshot, map))
		return;
	if (!throttling->mounts.text) {
		cgroup_mounts_read(&throttling->mounts, NULL);
		if (can_see(throttling, &snapshot))
			journal_add(journal, json_pack("{ss}", "type", "limits"));
	}
	for (size_t i = 0; i < snapshot.count; i++)
		if (snapshot.workloads[i]->cgroup && !has_ended(snapshot.workloads[i]))
			look(throttling, journal, snapshot.workloads[i], is_last);
	snapshot_free(&snapshot);
}

void throttling_free(struct throttling *throttling)
{
	cgroup_mounts_free(&throttling->mounts);
	dict_clear(&throttling->workloads, NULL);
}
