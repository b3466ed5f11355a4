// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A pod is judged by any of its workloads, and the first is usually its sandbox,
 * which starts well before the containers. A pod that can't be judged yet stays
 * as it is: out of the set if it is new, and in it if the module was just reloaded.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "cgroupmap/pods.h"
#include "model/open.h"
#include "shared/clock.h"
#include "shared/util.h"

/* A new workload may take this long to get its names, or its thread to come to cgroup v2. */
#define PATIENCE_MS 5000

/* What one pass over workloads found amiss. */
struct doubts {
	struct left_out unjudged;
	bool outside_v2;
};

int pods_open(struct pods *pods)
{
	int err = kcg_cgroup_view_load(&pods->view, &(struct kcg_names){});

	if (err) {
		log_msg("can't find the cgroup file systems: %s", strerror(-err));
		return err;
	}
	pods->v2 = kcg_cgroup_view_find(&pods->view, KCGMAP_HIERARCHY_V2);
	if (!pods->v2 || !pods->v2->mount_dir || !pods->v2->mount_root ||
	    strcmp(pods->v2->mount_root, "/")) {
		log_msg("BPF tools know a thread's cgroup in cgroup v2 only, and the host's isn't mounted here; in a container, mount the host's /sys/fs/cgroup, and on a v1 node put the tool's output through 'kcgmap annotate'");
		return -ENOENT;
	}
	pods->seen_in_v2 = pods->view.count == 1;
	pods->map = open_map(KCGMAP_FOLLOW);
	if (!pods->map)
		return -errno;
	note_refusal(pods->map);
	return 0;
}

void pods_close(struct pods *pods)
{
	changes_free(&pods->changes);
	kcgmap_close(pods->map);
	kcg_cgroup_view_free(&pods->view);
}

/* Return: 0 if cgroup v2 has nothing at @path. */
static uint64_t id_in_v2(const struct pods *pods, const char *path)
{
	char dir[PATH_MAX];
	struct stat st;

	return kcg_mounted_path(pods->v2, path, dir) && !stat(dir, &st) ? st.st_ino : 0;
}

static bool is_in_v2(const struct pods *pods, const struct kcgmap_workload *w)
{
	uint64_t id = id_in_v2(pods, w->cgroup);

	return id && kcgmap_lookup_cgroup(pods->map, KCGMAP_HIERARCHY_V2, id) > 0;
}

/* Whether a container, and not only the sandbox, has had a thread at or below @path. */
static bool has_started(const struct pods *pods, const char *path)
{
	int64_t *ids = NULL;
	ssize_t count = kcgmap_list_workloads(pods->map, &ids);
	size_t nr_containers = 0;
	bool found = false;

	for (ssize_t i = 0; i < count && !found; i++) {
		const struct kcgmap_workload *w;

		if (kcgmap_describe(pods->map, ids[i], &w))
			continue;
		/* One without a name may be the sandbox, but two can't be. */
		if (w->container_id && kcg_path_below(w->cgroup, path))
			found = ++nr_containers > 1 ||
				(w->container && strcmp(w->container, "POD"));
		kcgmap_release(w);
	}
	free(ids);
	return found;
}

/* Put the pod of @w in the set, or take it out. A container without a pod's cgroup goes alone. */
static int put_pod(struct pods *pods, const struct kcgmap_workload *w, bool chosen)
{
	char *path = xstrndup(w->cgroup, origin_pod_cgroup_len(w));
	uint64_t id = id_in_v2(pods, path);
	int err = 0;

	if (id && set_has(pods->set, id) != chosen) {
		err = set_put_tree(pods->set, pods->v2, path, chosen ? id : 0);
		if (err)
			log_msg("can't update the map for %s: %s", path, strerror(-err));
		else if (chosen && pods->started && has_started(pods, path))
			log_msg("pod %s/%s had a container before it could be chosen, so its first events may be missing",
				w->pod_namespace ?: "-",
				w->pod		   ?:
					w->pod_uid ?:
						     "-");
	}
	free(path);
	return err;
}

static int judge(struct pods *pods, const struct kcgmap_workload *w, struct doubts *doubts)
{
	enum filter_verdict verdict = filter_judge(pods->filter, w);

	/* Any user may name a cgroup like a pod's. And an ended workload may have old labels. */
	if (has_ended(w) || (w->creator_uid && !(w->flags & KCGMAP_WORKLOAD_VERIFIED)))
		return 0;
	if (w->container_id && !pods->seen_in_v2) {
		pods->seen_in_v2 = is_in_v2(pods, w);
		doubts->outside_v2 = !pods->seen_in_v2;
	}
	if (verdict != FILTER_UNSURE)
		return put_pod(pods, w, verdict == FILTER_KEEP);
	if (!pods->started || clock_ns(CLOCK_MONOTONIC) - w->created_ns >= PATIENCE_MS * NS_PER_MS)
		doubts->unjudged.count[filter_misses(pods->filter, w)]++;
	else if (!pods->review_ms)
		pods->review_ms = now_ms() + PATIENCE_MS;
	return 0;
}

/* Each cause is told once. */
static void report_unjudged(struct pods *pods, struct left_out *unjudged)
{
	for (int what = 0; what < NR_MISSING; what++) {
		if (pods->reported[what])
			unjudged->count[what] = 0;
		pods->reported[what] |= unjudged->count[what] != 0;
	}
	left_out_print(unjudged, "containers", "kcgmap: ", stderr);
}

int pods_update(struct pods *pods)
{
	bool reviews = !pods->started || (pods->review_ms && now_ms() >= pods->review_ms);
	struct doubts doubts = {};
	int err;

	if (reviews)
		pods->changes.cursor = pods->review_ms = 0;
	err = changes_take(&pods->changes, pods->map);
	/* The handle has yet to find a back end to move to. */
	if (err == -ENODEV && pods->started)
		return 0;
	if (err)
		log_msg("can't list the workloads: %s", strerror(-err));
	for (size_t i = 0; !err && i < pods->changes.count; i++) {
		const struct kcgmap_workload *w;
		int refusal = kcgmap_describe(pods->map, pods->changes.ids[i], &w);

		if (!refusal)
			err = judge(pods, w, &doubts);
		else if (refusal != -ESTALE)
			pods->review_ms = now_ms();
		kcgmap_release(w);
	}
	pods->started = true;
	if (reviews && doubts.outside_v2 && !err) {
		log_msg("BPF tools know a thread's cgroup in cgroup v2 only, and this node's pods don't show there; put the tool's output through 'kcgmap annotate'");
		return -EOPNOTSUPP;
	}
	if (reviews)
		report_unjudged(pods, &doubts.unjudged);
	else if (!pods->review_ms && (doubts.outside_v2 || left_out_total(&doubts.unjudged)))
		pods->review_ms = now_ms() + PATIENCE_MS;
	return err;
}
