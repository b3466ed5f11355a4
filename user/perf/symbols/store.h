/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The files that processes have mapped during a recording. Which of them were sampled is known only
 * at its end, when a container may be long gone. So each file is opened while a process still has
 * it, and what is needed of it is saved when that process ends.
 */
#ifndef KCG_SYMBOLS_STORE_H
#define KCG_SYMBOLS_STORE_H

#include "perf/symbols/contents.h"
#include "perf/symbols/jit.h"

struct store;

/* @start_ns is when the recording began. This raises the limit on descriptors. */
struct store *store_new(uint64_t start_ns);
void store_free(struct store *store);

/* These two are for a struct decoder or scan_processes(). They must be told promptly. */
void store_map(void *store, const struct mapping *mapping);
void store_begin(void *store, int32_t pid, int32_t parent, uint64_t time_ns);

/*
 * Do what those two put off so as not to miss other processes, and whatever is due: letting go of
 * the files of processes that have ended, and looking at JIT maps. Return: within how many
 * milliseconds to call it again.
 */
int store_settle(struct store *store);

/*
 * What @mapping, which is from a recording, had in it. @time_ns is that of the recording's first
 * record. Return: NULL and *@lack if that isn't known.
 */
struct contents *store_find(struct store *store, const struct mapping *mapping, uint64_t time_ns,
			    enum lack *lack);

/*
 * If the anonymous @mapping is a copy of a file's code in that code's place, return the file's first
 * mapping, and set *@address to what the start of @mapping was linked for. Otherwise return NULL.
 */
const struct mapping *store_find_moved(struct store *store, const struct mapping *mapping,
				       uint64_t time_ns, uint64_t *address);

/* How many files it has found that may go away, as a container's do. */
size_t store_nr_transient(const struct store *store);
struct jits *store_jits(struct store *store);

/* From "[NAME]" to the time at which that module was loaded, for those loaded since the start. */
const struct dict *store_late_modules(struct store *store);

/* Visit the mappings that were found running where perf doesn't look. */
void store_replay(const struct store *store, void (*visit)(void *data, const struct mapping *),
		  void *data);

/* Drop what was let go before @time_ns. */
void store_forget(struct store *store, uint64_t time_ns);

#endif /* KCG_SYMBOLS_STORE_H */
