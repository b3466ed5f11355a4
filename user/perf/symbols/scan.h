/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading mappings from /proc/PID/maps. */
#ifndef KCG_SYMBOLS_SCAN_H
#define KCG_SYMBOLS_SCAN_H

#include "perf/data/decode.h"

typedef void mapping_visitor(void *data, const struct mapping *mapping);

/* Visit the executable mappings of every process that we may look at. They have no time. */
void scan_processes(mapping_visitor *visit, void *data);

/*
 * To get huge pages, some programs put a copy of their code in the place of its mapping. Visit each
 * stretch of anonymous code of @pid that lies amid the mappings of one file, with the first of those.
 */
void scan_moved_code(int32_t pid,
		     void (*visit)(void *data, uint64_t start, uint64_t end,
				   const struct mapping *head),
		     void *data);

/*
 * Once a process's first thread has ended, /proc shows its memory and its root only under the ids of
 * the others. Return: one of those, or 0.
 */
int32_t scan_other_thread(int32_t pid);

/* Our own mapping that starts at @start, without its path; all zeroes if there is none. */
struct mapping scan_own_mapping(const void *start);

#endif /* KCG_SYMBOLS_SCAN_H */
