/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What collect.c finds in a recording's samples, and findings.c turns into records. */
#ifndef KCG_SYMBOLS_FINDINGS_H
#define KCG_SYMBOLS_FINDINGS_H

#include "perf/symbols/collect.h"
#include "perf/symbols/kernel.h"
#include "perf/symbols/spaces.h"

/**
 * struct target - a file that has samples, which becomes a "file" record
 * @id: in the records
 * @first: the first mapping that led to it
 * @path: for people
 * @contents: NULL for the kernel's code, for generated code and for a file that is missing
 * @lack: why it is missing, or why some generated code has no name
 * @build_id: what the recording says of a missing file
 * @twin: a file here with that build id, for unwinding
 * @twin_rules: what that has asked of it
 * @addresses: the linked addresses that were sampled, as keys
 * @lines: for generated code, the sampled lines of its map; the keys are struct jit_line *
 * @wants_all: we can't tell which addresses were sampled
 */
struct target {
	size_t id;
	const struct mapping *first;
	char *path;
	struct contents *contents;
	enum lack lack;
	const char *build_id;
	struct local_file twin;
	struct rules twin_rules;
	struct dict addresses;
	struct dict lines;
	bool wants_all;
};

/**
 * struct span - one process's samples in one stretch of memory, which become a "mapping" record
 * @mapping: the stretch, or the mapping that it lies in
 * @pid: the process
 * @start: its first address
 * @end: the address after its last
 * @is_overlay: it is a part of @mapping that has other names than the rest
 * @from_ns: its first sample
 * @to_ns: and its last
 * @target: what is there
 * @jit: the process's JIT map, if it has one
 * @is_generated: only that can name it
 * @has_address: @address is known
 * @address: what @start was linked for
 */
struct span {
	const struct mapping *mapping;
	int32_t pid;
	uint64_t start;
	uint64_t end;
	bool is_overlay;
	uint64_t from_ns;
	uint64_t to_ns;
	struct target *target;
	const struct jit_map *jit;
	bool is_generated;
	bool has_address;
	uint64_t address;
};

/* The times of the samples that have one struct stack_key. */
struct stack_times {
	uint64_t *times_ns;
	size_t count;
};

/* Only the callers that there are belong to the key. */
struct stack_key {
	int32_t tid;
	uint32_t cut;
	uint64_t callers[MAX_CALLERS];
};

/**
 * struct findings - all zeroes is none
 * @spaces: what was mapped
 * @targets: of struct target
 * @spans: of struct span
 * @stacks: from a struct stack_key to a struct stack_times
 * @kallsyms: the running kernel's functions, once @has_kallsyms
 * @has_kallsyms: they were read
 */
struct findings {
	struct spaces spaces;
	struct dict targets;
	struct dict spans;
	struct dict stacks;
	struct kallsyms kallsyms;
	bool has_kallsyms;
};

const struct kallsyms *findings_kallsyms(struct findings *findings);

/* Give @collection the records for a recording of @data_size bytes. */
void findings_emit(struct findings *findings, const struct collection *collection,
		   uint64_t data_size);
void findings_free(struct findings *findings);

#endif /* KCG_SYMBOLS_FINDINGS_H */
