/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The daemon's side of the names file. For each version of the file, put every
 * live workload that belongs in it and any that has ended, then write. The writer
 * remembers the rest, and starts from what an earlier daemon left in the file.
 */
#ifndef KCG_NAMES_WRITER_H
#define KCG_NAMES_WRITER_H

#include "base/dict.h"
#include "shared/view.h"
#include "sync/replace.h"

/* Beside a module, the file has only this many ended workloads, and those not yet written. */
#define NAMES_RECENT_ENDED 128

struct names_target {
	const char *path;
	gid_t group; /* who may read it besides its owner, or NO_GROUP */
	/* Few readers need the file then, so a change must cost little. */
	bool beside_module;
	/* The node's root cgroup and layout. An unknown layout leaves an earlier daemon's word. */
	const char *node_root;
	enum kcg_layout layout;
	const struct dict *strays; /* by path; may be NULL */
};

/* Starts zeroed. */
struct names_writer {
	struct names_target target;
	struct dict entries; /* by the file's id of a workload */
	uint64_t version; /* counts the calls of names_writer_begin() */
	uint64_t nr_ends; /* counts the changes to ended workloads */
	uint64_t nr_ends_written, nr_ends_trimmed;
	bool changed; /* since the file was written */
	char *head; /* the lines before the workloads */
	struct kcg_names node; /* only what the head says; it owns its text */
	struct kcg_nodes nodes; /* the same, for judging paths */
	struct stat file; /* as it was last read or written */

	struct kcg_view view;
	struct dict others; /* from the last walk: the cgroups that aren't a workload's own */
	int64_t walk_due;
};

/* Start a version. The path in @target must last until names_writer_end(). */
void names_writer_begin(struct names_writer *writer, const struct names_target *target);
/* Add or update @w, whose id doesn't matter. No name is taken away. */
void names_writer_put(struct names_writer *writer, const struct kcgmap_workload *w);
/*
 * Record the ids of the cgroups that this process can see, for readers that
 * can't, and replace the file. Return: 1, 0 if it already said this, or a negative errno.
 */
int names_writer_end(struct names_writer *writer);
void names_writer_free(struct names_writer *writer);

#endif /* KCG_NAMES_WRITER_H */
