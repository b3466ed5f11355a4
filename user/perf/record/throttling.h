/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* When workloads ran into their CPU limits. No tracepoint tells, so the recorder watches cpu.stat. */
#ifndef KCG_RECORD_THROTTLING_H
#define KCG_RECORD_THROTTLING_H

#include "base/dict.h"
#include "node/mounts.h"
#include "perf/record/journal.h"

/* All zeroes is one that hasn't started. */
struct throttling {
	struct cgroup_mounts mounts;
	struct dict workloads;
};

/* Look at the counters again, and add what they show to @journal. */
void throttling_update(struct throttling *throttling, struct journal *journal, struct kcgmap *map,
		       bool is_last);
void throttling_free(struct throttling *throttling);

#endif /* KCG_RECORD_THROTTLING_H */
