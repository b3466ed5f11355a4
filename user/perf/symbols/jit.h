/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Runtimes that compile code at run time list it in /tmp/perf-PID.map, by the PID and the /tmp that
 * they see themselves. The file may appear late, and goes with the container.
 */
#ifndef KCG_SYMBOLS_JIT_H
#define KCG_SYMBOLS_JIT_H

#include "base/dict.h"
#include "perf/symbols/jit_map.h"

/* How often to look at a map that has changed lately. Code that is replaced lacks a name that long. */
#define JIT_LOOK_MS 20

/**
 * struct jits - the processes that have executable memory without a file
 * @by_pid: from a pid to the latest struct jit * that had it
 * @start_ns: when the recording began
 * @saved: shared with programs and libraries
 * @lively_until_ns: jits_look() has work until then
 */
struct jits {
	struct dict by_pid;
	uint64_t start_ns;
	size_t *saved;
	uint64_t lively_until_ns;
};

/* Whether a mapping of this name has code that only a JIT map can describe. */
bool is_jit_path(const char *path);

/* Take hold of the /tmp of @pid, unless that was done before. */
void jits_watch(struct jits *jits, int32_t pid);

/*
 * Since @time_ns, @pid is a copy of @parent, and so may run that one's code. If @parent is 0, it has
 * started a new program.
 */
void jits_begin(struct jits *jits, int32_t pid, int32_t parent, uint64_t time_ns);

/* Read what is new in the maps that have changed lately. Return: whether there are any. */
bool jits_look(struct jits *jits);

/* Read what is new in all maps, and let go of the files of processes that have ended. */
void jits_sweep(struct jits *jits);

/*
 * The map of the process that had @pid at @time_ns, or NULL. It lasts until jits_forget().
 * With @may_be_new, a process that isn't watched yet is looked for too.
 */
const struct jit_map *jits_find(struct jits *jits, int32_t pid, uint64_t time_ns, bool may_be_new);

/* Drop the processes that ended before @time_ns; with UINT64_MAX, all. */
void jits_forget(struct jits *jits, uint64_t time_ns);

#endif /* KCG_SYMBOLS_JIT_H */
