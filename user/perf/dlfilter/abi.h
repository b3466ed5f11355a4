/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The part of the binary interface between "perf script" and a filter that we use. Several
 * distributions don't ship perf's header for it. perf only ever appends to these structures, and
 * members that we don't read are padding here. tests/host/perf-abi.sh compares the layout with
 * perf's header where there is one.
 */
#ifndef KCG_DLFILTER_ABI_H
#define KCG_DLFILTER_ABI_H

#include <linux/perf_event.h>
#include <stdint.h>

/* One sample. @raw_data are the fields of a tracepoint. */
struct dl_sample {
	uint64_t unused_0[2];
	int32_t pid;
	int32_t tid;
	uint64_t time;
	uint64_t unused_1[4];
	uint64_t unused_2[9];
	uint64_t cgroup;
	uint32_t unused_3;
	uint32_t raw_size;
	const void *raw_data;
};

/* What a filter may ask of perf, which overwrites all 128 pointers when it loads the filter. */
struct dl_services {
	void *unused_0[2];
	char **(*args)(void *ctx, int *count);
	void *unused_1[3];
	const struct perf_event_attr *(*attr)(void *ctx);
	void *unused_2[121];
};

#endif /* KCG_DLFILTER_ABI_H */
