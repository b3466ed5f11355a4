/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How the listing commands show a workload. */
#ifndef KCG_OUTPUT_H
#define KCG_OUTPUT_H

#include <jansson.h>

#include "base/table.h"
#include "cli/options.h"

/* What a listing command is asked for, and what its filter has met. */
struct listing {
	enum output output;
	bool no_headers;
	bool ended;
	struct filter filter;
	struct left_out left_out;
};

bool listing_selects(struct listing *listing, const struct kcgmap_workload *w);

/* The pod's name, else "uid:UID". The caller frees it; NULL if neither is known. */
char *pod_title(const struct kcgmap_workload *w);
/* The container's name, else "id:" and the start of its id; NULL for the pod itself. */
char *container_title(const struct kcgmap_workload *w);

/* table_cell() for a @value that is freed afterwards. */
void table_cell_owned(struct table *table, char *value);
/* Print @table as @listing asks, or say that no @things were found, and free it. */
void print_listing(struct table *table, const struct listing *listing, const char *things);
/* Whether this process is outside the host's pid namespace, and so may not see other pods' processes. */
bool processes_may_be_hidden(void);
/* Say that some are, and what it takes to see them. */
void note_hidden_processes(void);
/* If the filter has left something out for lack of @what, say so, and how to get what is missing. */
void note_left_out(const struct listing *listing, enum missing what);
/* Do that for every cause. Also say what gives names, if a table has @shown pods without. */
void note_unnamed(const struct kcgmap *map, const struct listing *listing, bool shown);

/* Add the id, the set @fields of the names, and whether it ended. Return: @object. */
json_t *workload_json(json_t *object, int64_t id, const struct kcgmap_workload *w,
		      unsigned int fields);
/* Print @object as one line, and free it. */
void print_json(json_t *object);

#define ROWS_WITH_COMMAND (1U << 0)
/* The first column is each row's key, in place of its pid. */
#define ROWS_BY_KEY (1U << 1)

/* Rows of processes, in a table or as JSON. */
struct process_rows {
	const struct listing *listing;
	struct table *table;
	unsigned int flags;
	const char *key; /* what was asked to get the next row, or NULL */
	bool unnamed;
};

void process_rows_start(struct process_rows *rows, const struct listing *listing,
			unsigned int flags);
/* @pid is 0 for a row that is not about a process. */
void process_rows_add(struct process_rows *rows, pid_t pid, int64_t answer,
		      const struct kcgmap_workload *w);

#endif /* KCG_OUTPUT_H */
