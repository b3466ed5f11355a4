/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading the label file that lies beside a recording. docs/label-file.md has the format. */
#ifndef KCG_LABELS_H
#define KCG_LABELS_H

#include <jansson.h>
#include <stdio.h>

#include "base/dict.h"
#include "model/origin.h"

#define LABELS_FORMAT 1
#define LABELS_SUFFIX ".kcgmap"
#define LABELS_LINE_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII)
/* What --switch-output and --timestamp-filename put after a dot: this many digits. */
#define TIMESTAMP_LEN 16

/* Both ends belong to it. */
struct label_span {
	uint64_t from_ns;
	uint64_t to_ns;
	int64_t workload;
};

/**
 * struct labels - a label file's contents. The caller may set the first two members.
 * @read_other: unless NULL, gets the records of other types and returns a wrong member or NULL
 * @other: for @read_other
 * @boot_id: of the machine that recorded, or NULL
 * @keeps_symbols: the recorder meant to add symbols
 * @lists_host_threads: where cgroups show no pods, it has the threads in no pod too
 * @has_helpers: the recorder added helper_events
 * @tells_scope: the header has the next member
 * @is_of_whole_node: every thread could be sampled, so a container without samples was idle
 * @has_pod_cgroups: some of @cgroups is a workload's
 * @node: the name of the node, or NULL
 * @start_ns: CLOCK_MONOTONIC just before perf started
 * @start_realtime_ns: the time of day at that moment
 * @reference_ns: the monotonic reference time in the recording's header, or 0
 * @complete: the file has its last record
 * @workloads: from int64_t id to a description
 * @cgroups: from uint64_t cgroup id to int64_t workload id, 0 for the host
 * @lives: from a workload id to when it existed, as a struct label_span
 * @watches_limits: the recorder looked for throttling
 * @throttles: from a workload id to the spans in which it did
 * @tracepoints: the records with the formats of an unfinished recording, or NULL
 * @threads: from int32_t tid to the spans in which the cgroup doesn't tell
 */
struct labels {
	const char *(*read_other)(void *other, const json_t *record);
	void *other;

	char *boot_id;
	bool empty_may_be_unknown; /* as its writer had no null for labels */
	bool keeps_symbols;
	bool lists_host_threads;
	bool has_helpers;
	bool tells_scope;
	bool is_of_whole_node;
	bool has_pod_cgroups;
	char *node;
	uint64_t start_ns;
	uint64_t start_realtime_ns;
	uint64_t reference_ns;
	bool complete;
	struct dict workloads;
	struct dict cgroups;
	struct dict lives;
	bool watches_limits;
	struct dict throttles;
	json_t *tracepoints;
	struct dict threads;
};

/* Fill @labels from @file. Return: 0, or -EINVAL and *@error. */
int labels_read(struct labels *labels, FILE *file, char **error);

/* The origin that the file gives for a cgroup, or for a thread at a time; NULL if none. */
const struct kcgmap_workload *labels_cgroup(const struct labels *labels, uint64_t cgroup);
const struct kcgmap_workload *labels_thread(const struct labels *labels, int32_t tid,
					    uint64_t time_ns);

/* For how much of the time from @from_ns to @to_ns @workload was running into its CPU limit. */
uint64_t labels_throttled_ns(const struct labels *labels, int64_t workload, uint64_t from_ns,
			     uint64_t to_ns);

void labels_free(struct labels *labels);

/* The file has 64-bit numbers as strings, since many JSON tools would round them. */
json_t *json_u64(uint64_t value);
bool labels_u64(const json_t *json, uint64_t *value);

/* What tells this boot from all others, for the caller to free; or NULL. */
char *this_boot_id(void);

#endif /* KCG_LABELS_H */
