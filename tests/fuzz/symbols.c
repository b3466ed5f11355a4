// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The files that symbols come from. Each input is tried as a program, a JIT map and a recording.
 * The parser's work is done in this process, where the sanitizers see it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf/symbols/collect.h"
#include "perf/symbols/parser/read.h"

#define MAX_TRIED 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct unwind_rule *same_rule(void *rule, uint64_t address)
{
	(void)address;
	return rule;
}

static void unwind_by(struct unwind_rule *rule)
{
	static const struct data_event event;
	struct raw_sample sample = { .event = &event,
				     .regs_mask = UINT64_MAX,
				     .stack_size = 8 * sizeof(uint64_t) };
	uint64_t regs[64], stack[8], callers[MAX_CALLERS];
	enum cut cut;

	for (size_t i = 0; i < 64; i++)
		regs[i] = stack[i % 8] = 0x1000 + 8 * (i % 3);
	sample.regs = regs;
	sample.stack = stack;
	if (rule->count > MAX_RULE_OPS ||
	    unwind(&sample, same_rule, rule, callers, &cut) > MAX_CALLERS)
		abort();
}

/* Every function of a table is found at its first and last byte, and no other is. */
static void read_program(int fd)
{
	struct symtab table = { 0 }, inlines = { 0 };
	struct elf_file file = { 0 };
	struct unwind_rule rule;

	if (!elf_open(&file, fd))
		return;
	read_outline(&file);
	read_functions(&file, &table);
	for (size_t i = 0; i < table.count; i++) {
		const struct function *function = &table.functions[i];
		uint64_t last = function->start + function->size - 1;

		if (symtab_find(&table, function->start) != function ||
		    symtab_find(&table, last) != function)
			abort();
		if (i >= MAX_TRIED)
			continue;
		free(demangle(symtab_name(&table, function)));
		read_rule(&file, i % 2 ? last : function->start, &rule);
		unwind_by(&rule);
		read_inlines(&file, function->start, &inlines);
		symtab_clear(&inlines, LACK_UNLISTED);
	}
	symtab_clear(&table, LACK_UNLISTED);
	elf_close(&file);
}

/*
 * The map's halves are found by two looks, and may be two versions. After those, only an address's
 * last line may name it. The very last line must, unless its version was replaced.
 */
static void read_map(int fd, size_t size)
{
	struct jit_batch batches[] = { { size / 2, 0, 10, 0, size % 2 ? 20 : UINT64_MAX },
				       { size, 20, 30, 20, UINT64_MAX } };
	const struct jit_log log = { .batches = batches, .nr_batches = 2 };
	struct jit_map map = { 0 };
	size_t saved = 0;

	read_jit_map(fd, &map.listed);
	jit_map_build(&map, &log, NULL, 0, &saved);
	for (size_t i = 0; i < map.listed.count && i < MAX_TRIED; i++) {
		const struct function *functions = map.listed.functions, *last = NULL;
		uint64_t address = functions[i].start;
		bool is_current = functions[i].rank > size / 2 || !(size % 2), is_listed;
		const struct jit_line *line = jit_map_find(&map, address, 40, &is_listed);

		for (size_t j = 0; j < map.listed.count; j++)
			if (address - functions[j].start < functions[j].size)
				last = &functions[j];
		if (line ? !last || strcmp(line->name, symtab_name(&map.listed, last)) :
			   i == map.listed.count - 1 && is_current)
			abort();
	}
	jit_map_clear(&map, &saved);
	if (saved)
		abort();
}

/* The map is cut short and grows again, as one that is written anew. */
static void watch_map(int fd, const uint8_t *data, size_t size)
{
	struct jit_log log = { 0 };
	size_t saved = 0;

	jit_log_update(&log, fd, &saved);
	if (ftruncate(fd, size / 3))
		abort();
	jit_log_update(&log, fd, &saved);
	if (pwrite(fd, data, size, size / 3) != (ssize_t)size)
		abort();
	jit_log_update(&log, fd, &saved);
	if (log.len - log.version != size / 3 + size || saved != log.len)
		abort();
	jit_log_clear(&log, &saved);
}

static void ignore(void *data, const json_t *record)
{
	(void)data;
	(void)record;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);
	char path[32];

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	read_program(fd);
	read_map(fd, size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	collect_symbols(&(struct collection){ .take = ignore }, path);
	watch_map(fd, data, size);
	close(fd);
	return 0;
}
