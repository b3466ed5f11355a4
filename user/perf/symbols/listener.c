// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perf/symbols/listener.h"
#include "shared/clock.h"

/* About 2,000 records, which is more than a CPU makes during the gatherer's longest pause. */
#define RING_BYTES (256 << 10)
#define MAX_LOG_BYTES (16 << 20)

static const struct perf_event_attr listener_attr = {
	.size = sizeof(listener_attr),
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	.sample_id_all = true,
	.inherit = true,
	.exclude_kernel = true,
	.exclude_hv = true,
	.mmap = true,
	.mmap2 = true,
	.comm = true,
	.task = true,
	.cgroup = true,
	.use_clockid = true,
	.clockid = CLOCK_MONOTONIC,
	.watermark = true,
	.wakeup_watermark = 1,
};

/*
 * perf takes all of the locked memory that a user has for such buffers. What we take of that,
 * perf must find within its RLIMIT_MEMLOCK, so leave it at least half. Return: 0 if there is no room.
 */
static size_t ring_bytes(long nr_cpus)
{
	size_t page = sysconf(_SC_PAGESIZE), bytes = RING_BYTES;
	/* The limit seldom binds root, but does in a container without CAP_IPC_LOCK. */
	size_t least = geteuid() ? page / 2 : RING_BYTES / 2;
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return bytes;
	while (bytes > least && 2 * nr_cpus * (bytes + page) > limit.rlim_cur)
		bytes /= 2;
	return bytes >= page ? bytes : 0;
}

void listener_open(struct listener *listener, pid_t pid)
{
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);
	size_t bytes = ring_bytes(nr_cpus);

	listener->rings = xcalloc(nr_cpus, sizeof(*listener->rings));
	for (int cpu = 0; bytes && cpu < nr_cpus; cpu++)
		listener->nr_rings += !ring_open(&listener->rings[listener->nr_rings],
						 &listener_attr, pid, cpu, bytes);
}

void listener_close(struct listener *listener)
{
	for (size_t i = 0; i < listener->nr_rings; i++)
		ring_close(&listener->rings[i]);
	free(listener->rings);
	free(listener->log);
}

/* It is the last word of each of our records. */
static uint64_t record_time(const struct perf_event_header *record)
{
	return ((const uint64_t *)record)[record->size / sizeof(uint64_t) - 1];
}

static void note_gap(struct listener *listener, uint64_t time_ns)
{
	if (!listener->whole_until_ns || time_ns < listener->whole_until_ns)
		listener->whole_until_ns = time_ns;
}

static void log_record(void *data, const struct perf_event_header *record)
{
	struct listener *listener = data;

	if (record->type == PERF_RECORD_LOST)
		note_gap(listener, record_time(record));
	listener->nr_heard++;
	listener->nr_cgroups += record->type == PERF_RECORD_CGROUP;
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_EXIT ||
	    record->type == PERF_RECORD_CGROUP)
		return;
	if (listener->log_len + record->size > listener->log_size) {
		listener->log_size = 2 * (listener->log_len + record->size);
		listener->log = xreallocarray(listener->log, listener->log_size, 1);
	}
	memcpy(listener->log + listener->log_len, record, record->size);
	listener->log_len += record->size;
}

static const struct perf_event_header *record_at(const struct listener *listener, size_t offset)
{
	return (const void *)(listener->log + offset);
}

static void decode_from(const struct listener *listener, size_t offset,
			const struct decoder *decoder)
{
	for (; offset < listener->log_len; offset += record_at(listener, offset)->size)
		decode_record(decoder, &listener_attr, record_at(listener, offset));
}

bool listener_drain(struct listener *listener, const struct decoder *decoder)
{
	size_t old_len = listener->log_len, nr_heard = listener->nr_heard;

	for (size_t i = 0; i < listener->nr_rings; i++)
		ring_drain(&listener->rings[i], log_record, listener);
	/* A fork and the child's mappings may be in different CPUs' rings. */
	decode_from(listener, old_len,
		    &(struct decoder){ .begin = decoder->begin, .data = decoder->data });
	decode_from(listener, old_len,
		    &(struct decoder){ .map = decoder->map, .data = decoder->data });
	if (listener->log_len > old_len &&
	    (listener->log_len > MAX_LOG_BYTES || listener->whole_until_ns)) {
		note_gap(listener, record_time(record_at(listener, old_len)));
		listener->log_len = old_len;
	}
	return listener->nr_heard != nr_heard;
}

void listener_replay(const struct listener *listener, const struct decoder *decoder,
		     uint64_t time_ns)
{
	/*
	 * If we lost records before perf started, ours are out of date. An exec among them would empty
	 * the address space that perf has read from /proc, and we lack the mappings that came after it.
	 */
	if (!listener->whole_until_ns || listener->whole_until_ns > time_ns)
		decode_from(listener, 0, decoder);
}

void listener_forget(struct listener *listener, uint64_t time_ns)
{
	size_t kept = 0, size;

	for (size_t offset = 0; offset < listener->log_len; offset += size) {
		size = record_at(listener, offset)->size;
		if (record_time(record_at(listener, offset)) > time_ns) {
			memmove(listener->log + kept, listener->log + offset, size);
			kept += size;
		}
	}
	listener->log_len = kept;
	if (listener->whole_until_ns <= time_ns)
		listener->whole_until_ns = 0;
}
