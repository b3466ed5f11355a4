/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* perf's data file: what it says of itself, and its records in the order in which they lie. */
#ifndef KCG_DATA_FILE_H
#define KCG_DATA_FILE_H

#include <sys/stat.h>

#include "base/dict.h"
#include "base/ring.h"

/* perf has emptied each of its buffers once. No later record is older than the round before. */
#define RECORD_FINISHED_ROUND 68

struct section {
	uint64_t offset;
	uint64_t size;
};

struct data_event {
	struct perf_event_attr attr;
	char *name;
};

/**
 * struct data_file - an open recording, which may be a folder (--threads, --kcore)
 * @main_path: the file that has the header
 * @st: of that file
 * @records: where in it the records are
 * @is_pipe: perf wrote it to a pipe, so records stand in for most of the header
 * @has_parts: each of perf's threads has written a file of bare records beside it
 * @is_unfinished: perf was stopped, or had no room, before it could describe the recording
 * @events: what was recorded
 * @nr_events: how many
 * @ids: from the id that a record carries to the index of its event, as a size_t
 * @hostname: of the machine that recorded, or NULL
 * @reference_ns: a time of CLOCK_MONOTONIC, or 0 if the recording has another clock
 * @reference_realtime_ns: the time of day at that moment
 * @build_ids: from a path to the digits of the build id that perf found there
 * @formats: the layouts of its tracepoints, or NULL
 */
struct data_file {
	char *main_path;
	struct stat st;
	struct section records;
	bool is_pipe;
	bool has_parts;
	bool is_unfinished;
	struct data_event *events;
	size_t nr_events;
	struct dict ids;
	char *hostname;
	uint64_t reference_ns;
	uint64_t reference_realtime_ns;
	struct dict build_ids;
	struct tep_handle *formats;
};

/* Return: 0, or a negative errno that data_explain() knows. Close it either way. */
int data_open(struct data_file *file, const char *path);
void data_close(struct data_file *file);

/* Add the @len bytes that tracefs has as the format of a tracepoint of @system. */
void data_add_format(struct data_file *file, const char *system, const char *format, size_t len);

/* Why a recording can't be read, as the end of a sentence. */
const char *data_explain(int err);

/* How a recording that isn't damaged can lack its end. */
enum {
	DATA_CUT = 1, /* it is unfinished or was written to a pipe, and ends within a record */
	DATA_UNFLUSHED, /* "perf record -z" never wrote all of its last compressed block */
};

/*
 * Visit each record, decompressing those of "perf record -z". Return: 0, one of the above, or as
 * data_open().
 */
int data_walk(const struct data_file *file, record_visitor *visit, void *data);

/* The event with @id, or NULL. */
const struct data_event *data_event_by_id(const struct data_file *file, uint64_t id);

/* The event that wrote @record, which says how it is laid out. Only for a sample can it be NULL. */
const struct data_event *data_event_of(const struct data_file *file,
				       const struct perf_event_header *record);

#endif /* KCG_DATA_FILE_H */
