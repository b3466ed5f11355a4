/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The daemon's side of the names file. For each version, put the workloads that have
 * changed, then write. The writer remembers the rest, starts from what an earlier
 * daemon left in the file, and ends a workload itself once its cgroup is gone.
 */
#ifndef KCG_NAMES_WRITER_H
#define KCG_NAMES_WRITER_H

#include "shared/view.h"
#include "sync/names_store.h"
#include "sync/replace.h"

/* Beside a module, the file has only this many ended workloads, and those not yet written. */
#define NAMES_RECENT_ENDED 128

struct names_target {
	const char *path;
	gid_t group; /* who may read it besides its owner, or NO_GROUP */
	/* Where the workloads come from, if not from /proc. */
	bool beside_module, beside_bpf;
	/* The node's root cgroup and layout. An unknown layout leaves an earlier daemon's word. */
	const char *node_root;
	enum kcg_layout layout;
	const struct dict *strays; /* by path; may be NULL */
};

/* Starts zeroed. */
struct names_writer {
	struct names_target target;
	struct names_store store;
	struct kcg_names node; /* only what the head says; it owns its text */
	struct kcg_nodes nodes; /* the same, for judging paths */
	uint64_t nr_ends; /* counts the changes to ended workloads */
	uint64_t nr_ends_written, nr_ends_trimmed;
	size_t nr_unsaved; /* descriptions that were set since the last version */
	bool changed; /* since the file was written */
	int64_t ends_due; /* when ends that are all that has changed must be written, or 0 */
	bool is_ours; /* the file at the path */
	struct stat file; /* as it was last read or written */

	struct kcg_cgroup_view view;
	int64_t walk_due;
	struct dict watched; /* by id, until when a workload's cgroups are looked for each time */
};

/* Take in the file at @path ahead of time, since that needs much memory for a moment. */
void names_writer_take_over(struct names_writer *writer, const char *path);
/*
 * Start a version. The path in @target must last until names_writer_end().
 * Return: false if the writer has lost its records, and needs all workloads again.
 */
bool names_writer_begin(struct names_writer *writer, const struct names_target *target);
/* Add or update @w. No name is taken away. */
void names_writer_put(struct names_writer *writer, const struct kcgmap_workload *w);
/* Add a cgroup now, which the next walk of the tree would find. */
void names_writer_put_cgroup(struct names_writer *writer, uint32_t hierarchy, uint64_t id,
			     const char *path);
/*
 * Record the ids of the cgroups that this process can see, for readers that
 * can't, and replace the file. Return: 1, 0 if it already said this, or a negative errno.
 */
int names_writer_end(struct names_writer *writer);
void names_writer_free(struct names_writer *writer);

#endif /* KCG_NAMES_WRITER_H */
