/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Writing a label file. It only grows, and any prefix of it can be read. */
#ifndef KCG_JOURNAL_H
#define KCG_JOURNAL_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "kcgmap.h"
#include "perf/record/record_args.h"

struct journal;

/* Start in memory. Call this before perf starts: it takes the recording's start time. */
struct journal *journal_new(const struct record_args *args);
void journal_free(struct journal *journal);

/* From now on write to @path, replacing what is there. */
void journal_attach(struct journal *journal, const char *path);

/* Add the workloads and cgroups of @map that are new or have changed. Return: 0 or -errno. */
int journal_snapshot(struct journal *journal, struct kcgmap *map);

/* What the snapshots say of a cgroup: a workload id, 0 or a negative errno. */
int64_t journal_cgroup(const struct journal *journal, uint64_t cgroup);

/* Whether a daemon is naming workloads and has yet to name one that appeared lately. */
bool journal_expects_names(const struct journal *journal);

/* Times up to the end of the thread's previous record are left to that one. */
void journal_add_thread(struct journal *journal, int32_t tid, uint64_t from_ns, uint64_t to_ns,
			int64_t workload);

/* Add any other @record, which this takes over. */
void journal_add(struct journal *journal, json_t *record);

/* Add records that are whole lines already. */
void journal_add_lines(void *journal, const char *lines, size_t len);

/* Write what is pending. What a full disk refuses stays pending. Return: 0 or -errno. */
int journal_flush(struct journal *journal);

/* Add the last record and flush. @reference_ns is 0 if unknown. */
int journal_finish(struct journal *journal, uint64_t reference_ns);

#endif /* KCG_JOURNAL_H */
