// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The files that symbols come from. Each input is tried as a program, a JIT map and a recording. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf/symbols/collect.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every function of a table is found at its first and last byte, and no other is. */
static void read_contents(int fd, bool is_jit_map)
{
	struct contents contents = { .is_jit_map = is_jit_map, .fd = fd, .debug_fd = -1 };
	struct savings savings = { .with_cfi = true };
	const struct symtab *table = &contents.table;
	struct stat st;

	fstat(fd, &st);
	take_fingerprint(&contents.fingerprint, fd, &st);
	contents_save(&contents, &savings);
	for (size_t i = 0; i < table->count; i++) {
		const struct function *function = &table->functions[i];

		if (symtab_find(table, function->start) != function ||
		    symtab_find(table, function->start + function->size - 1) != function)
			abort();
	}
	contents_free(&contents, &savings);
	if (savings.bytes)
		abort();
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
	read_contents(fd, false);
	read_contents(fd, true);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	collect_symbols(&(struct collection){ .take = ignore }, path);
	close(fd);
	return 0;
}
