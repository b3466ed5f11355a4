/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The workloads of the BPF table. Their descriptions are in files, which readers
 * open and from which the next daemon goes on. A file is written before the table
 * shows what it says, so the daemon may be killed at any point. A change that
 * can't be written stays pending until workloads_flush() succeeds.
 */
#ifndef KCG_BPF_WORKLOADS_H
#define KCG_BPF_WORKLOADS_H

#include <sys/queue.h>

#include "base/dict.h"
#include "classify.h"
#include "kcgmap.h"
#include "sync/bpf/objects.h"

TAILQ_HEAD(record_list, table_record);

struct pool {
	uint32_t next_slot, end_slot, max_live, max_path;
	uint32_t nr_live;
	bool refused;
	struct record_list ended; /* oldest first */
};

struct workloads {
	struct objects *objects;
	char *dir;
	gid_t group;
	struct table_record *by_slot[NR_SLOTS];
	struct record_list live;
	/* To live records: from each of their cgroups, and from a path's hash to the first. */
	struct dict by_cgroup, by_path;
	struct dict pending_files; /* by first slot: that again, or 0 once the file is written */
	struct pool node, foreign;
	uint64_t nr_ended, nr_recycled, nr_overflows;
	bool changed; /* since readers were last told */
	bool has_room_again; /* in a pool that had refused a workload; the caller clears it */
	int err; /* why files are pending, or 0; -EBADMSG if one is lost for good */
};

/* A workload's own cgroup in one hierarchy. */
struct sighting {
	uint64_t cgroup; /* as the key of a struct kcgmap_cgroup_entry */
	const char *path; /* may go on below that cgroup */
	struct kcg_identity identity;
	uint32_t creator;
	uint64_t ns;
};

/* Go on from the files in @dir. Return: 0, -EBADMSG if they aren't this table's, or an errno. */
int workloads_load(struct workloads *workloads, struct objects *objects, const char *dir,
		   gid_t group);
void workloads_free(struct workloads *workloads);
/* Remove @dir with its files, which also wakes the readers of a table that was closed. */
void workloads_erase(const char *dir);

/*
 * Return: the id of the workload, which is made if need be, or -ENOSPC. While a new
 * workload's file can't be written it is -EINPROGRESS: ask the same again later.
 */
int64_t workloads_meet(struct workloads *workloads, const struct sighting *sighting);
void workloads_cgroup_removed(struct workloads *workloads, uint64_t cgroup, uint64_t ns);
/* Catch up with cgroups that were renamed, or removed unseen, by looking at the mounts. */
void workloads_check_cgroups(struct workloads *workloads);
/* Replace a description, but for whether it has ended. This waits for the next flush. */
void workloads_name(struct workloads *workloads, const struct kcgmap_workload *description);
/* Write what is pending, show it in the table, and wake readers. A failure sets @err. */
void workloads_flush(struct workloads *workloads);

#endif /* KCG_BPF_WORKLOADS_H */
