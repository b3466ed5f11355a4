/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The records of the names file. The format has the file replaced whole at each change,
 * and it can have megabytes. So the last version stays open and is the only copy of what
 * hasn't changed: the next is copied from it in long runs, with the changes in between.
 */
#ifndef KCG_NAMES_STORE_H
#define KCG_NAMES_STORE_H

#include "base/dict.h"
#include "shared/names_file.h"

/* What a record is sorted by, and where its text is. */
struct line {
	uint64_t id;
	uint32_t hierarchy; /* 0 for a workload */
	uint32_t len;
	off_t offset; /* in the last version, or 0 if it must be printed */
	bool is_listed;
	bool is_wanted; /* in the next version, if it is listed */
};

/* The records that are in the last version or may be in the next. The rest cost a version nothing. */
struct line_list {
	struct line **lines;
	size_t count;
};

void line_list_add(struct line_list *list, struct line *line);

struct stored_workload {
	struct line line;
	char *unsaved; /* its text while it has no offset */

	/* The rest is for names_writer.c. */
	uint64_t end_number; /* the writer's nr_ends at its last change; 0 while it lives */
	int64_t live_id; /* with @is_vouched, its id when it was put as live */
	unsigned int nr_cgroups; /* that are its own */
	bool is_vouched, is_seen;
};

struct stored_cgroup {
	struct line line;
	struct stored_workload *workload; /* or NULL */
	char *path; /* NULL if it is the workload's own, whose id outlasts its removal */
	bool is_seen, is_renamed;
};

/* Starts zeroed. */
struct names_store {
	struct dict workloads; /* by id */
	struct dict cgroups; /* by id and hierarchy */
	struct line_list listed_workloads, listed_cgroups;
	char *head; /* the lines before the workloads */
	FILE *file; /* the last version */
	struct stat as_written;
};

/* Return: @w's description, to be released, or NULL if it has none yet. */
const struct kcgmap_workload *names_store_describe(const struct names_store *store,
						   const struct stored_workload *w);
/* Give @w a new @description, for the next version. */
void names_store_set(struct stored_workload *w, const struct kcgmap_workload *description);
/* List every record. This is due after any has been removed. */
void names_store_list_all(struct names_store *store);
/* Whether somebody has written into the last version, so that its records are lost. */
bool names_store_is_damaged(const struct names_store *store);
/* Write the wanted records to @out. Return: 0 or a negative errno. */
int names_store_print(struct names_store *store, FILE *out);
/* Once that is safely written, make @file, which reads it, the last version. */
void names_store_adopt(struct names_store *store, FILE *file);
void names_store_free(struct names_store *store);

#endif /* KCG_NAMES_STORE_H */
