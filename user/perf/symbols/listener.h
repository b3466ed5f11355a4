/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Hearing of each fork, exec and mapping as it happens. perf gets the same records, but writes
 * them out only when its buffers fill, and misses those that come while it starts.
 */
#ifndef KCG_SYMBOLS_LISTENER_H
#define KCG_SYMBOLS_LISTENER_H

#include "base/ring.h"
#include "perf/data/decode.h"

/**
 * struct listener - all zeroes is one that hears nothing
 * @rings: one for each CPU that could be listened to
 * @nr_rings: how many
 * @nr_heard: how many records have come
 * @nr_cgroups: how many of them were of a new cgroup
 * @log: the records that were heard, one after the other
 * @log_len: its bytes
 * @log_size: its room
 * @whole_until_ns: from when records are missing in the log; 0 if none are
 */
struct listener {
	struct ring *rings;
	size_t nr_rings;
	size_t nr_heard;
	size_t nr_cgroups;
	char *log;
	size_t log_len;
	size_t log_size;
	uint64_t whole_until_ns;
};

/* Listen to @pid and its future children, or with -1 to all processes. Failure is silent. */
void listener_open(struct listener *listener, pid_t pid);
void listener_close(struct listener *listener);

/* Tell @decoder of new address spaces, and then of new mappings. Return: whether anything was heard. */
bool listener_drain(struct listener *listener, const struct decoder *decoder);

/* Tell @decoder all of the log again, unless it has a gap before @time_ns. */
void listener_replay(const struct listener *listener, const struct decoder *decoder,
		     uint64_t time_ns);

/* Drop the records up to @time_ns from the log. */
void listener_forget(struct listener *listener, uint64_t time_ns);

#endif /* KCG_SYMBOLS_LISTENER_H */
