/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What each process had mapped at each moment of a recording. */
#ifndef KCG_SYMBOLS_SPACES_H
#define KCG_SYMBOLS_SPACES_H

#include "base/dict.h"
#include "perf/data/decode.h"

/**
 * struct spaces - all zeroes is an empty one
 * @histories: from a pid to what happened to its address space
 * @paths: the strings that the mappings point to
 * @kernel: the kernel's own code, if that is known
 */
struct spaces {
	struct dict histories;
	struct dict paths;
	const struct mapping *kernel;
};

/* These two are for a struct decoder. They take events in any order, and the same one twice. */
void spaces_map(void *spaces, const struct mapping *mapping);
void spaces_begin(void *spaces, int32_t pid, int32_t parent, uint64_t time_ns);

/* Whether any mapping of @pid was there already when perf looked into /proc. */
bool spaces_found_running(const struct spaces *spaces, int32_t pid);

/* Call this between the last event and the first search. */
void spaces_sort(struct spaces *spaces);

/* The mapping that held @address for @pid at @time_ns, which may be inherited; or NULL. */
const struct mapping *spaces_find(const struct spaces *spaces, int32_t pid, uint64_t time_ns,
				  uint64_t address);

/* When @pid last began to run another program, up to @time_ns; or 0. */
uint64_t spaces_exec_time(const struct spaces *spaces, int32_t pid, uint64_t time_ns);

/* Visit every mapping that could be the answer for some address. */
void spaces_each(const struct spaces *spaces, int32_t pid, uint64_t time_ns,
		 void (*visit)(void *data, const struct mapping *mapping), void *data);

void spaces_free(struct spaces *spaces);

#endif /* KCG_SYMBOLS_SPACES_H */
