/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The symbols that a label file has for one recording: reading its records, and finding an address. */
#ifndef KCG_SYMBOLS_KEPT_H
#define KCG_SYMBOLS_KEPT_H

#include <jansson.h>

#include "base/dict.h"
#include "perf/data/file.h"
#include "perf/symbols/local.h"
#include "perf/symbols/unwind.h"

/* A "file" record. Its twin is looked for once, when it is first needed. */
struct kept_file {
	struct kept_file *next;
	char *path;
	char *build_id; /* empty if it has none */
	char *go_build_id; /* NULL if it has none */
	struct symtab table;
	bool has_searched;
	struct local_file twin;
	uint64_t twin_anchor; /* where the twin of the kernel has the anchor of its mapping */
};

/**
 * struct kept_mapping - a "mapping" record
 * @file: what was mapped
 * @in_kernel: it is the kernel's code
 * @from_ns: its first sample
 * @to_ns: and its last
 * @start: its first address
 * @end: the address after its last
 * @offset: of @start in the file; for the kernel, the address of @anchor
 * @has_address: @address is known
 * @address: what @start was linked for
 * @anchor: for the kernel itself, the name of a symbol, which may be empty; otherwise NULL
 */
struct kept_mapping {
	struct kept_file *file;
	bool in_kernel;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	bool has_address;
	uint64_t address;
	char *anchor;
};

/* A "stack" record. */
struct kept_stack {
	struct kept_stack *next;
	enum cut cut;
	size_t count;
	uint64_t callers[];
};

/**
 * struct kept - the caller sets the first member and zeroes the rest
 * @data: the recording. One label file may serve several, and their sizes tell them apart.
 * @has_ours: the label file has symbols for it
 * @is_reading_ours: the records at hand are for ours
 * @is_fallback: they count only where those before them say nothing
 * @files: all of them, the last one first
 * @ids: from the id in the records at hand to a struct kept_file *
 * @processes: from a pid to its mappings
 * @stacks: all of them
 * @samples: from a tid and a time to a struct kept_stack *
 */
struct kept {
	const struct data_file *data;
	bool has_ours;
	bool is_reading_ours;
	bool is_fallback;
	struct kept_file *files;
	struct dict ids;
	struct dict processes;
	struct kept_stack *stacks;
	struct dict samples;
};

/* For struct labels: take a record of any type. Return: a member that is wrong, or NULL. */
const char *kept_read(void *kept, const json_t *record);
void kept_free(struct kept *kept);

/* The mapping that held @address when @pid was sampled at @time_ns, or NULL. */
const struct kept_mapping *kept_find(const struct kept *kept, int32_t pid, uint64_t time_ns,
				     uint64_t address);

/* The callers that were unwound for the sample of @tid at @time_ns, or NULL. */
const struct kept_stack *kept_stack(const struct kept *kept, int32_t tid, uint64_t time_ns);

/* Whether @file is the only one that ran under its path. */
bool kept_is_only(const struct kept *kept, const struct kept_file *file);

#endif /* KCG_SYMBOLS_KEPT_H */
