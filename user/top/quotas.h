/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * CPU limits, and how often they held pods back. A throttled pod uses little CPU,
 * so its share alone would make it look calm.
 */
#ifndef KCG_TOP_QUOTAS_H
#define KCG_TOP_QUOTAS_H

#include "model/tally.h"
#include "node/limits.h"

/* Starts zeroed. */
struct quotas {
	struct cgroup_mounts mounts;
	bool started;
	struct dict cgroups; /* from the path of each live pod and container to its counts */
	struct dict rows; /* from a row's address to the pods or containers that are in it */
};

/* Read the counts of every live workload. Each call ends one interval and starts the next. */
void quotas_update(struct quotas *quotas, struct kcgmap *map);

/* Note that @row has samples of @w. Its limit is its container's if rows are @by_container. */
void quotas_add(struct quotas *quotas, const struct row *row, const struct kcgmap_workload *w,
		bool by_container);
/* The sum, for the last interval, over the pods or containers of @row. */
struct bandwidth quotas_of_row(const struct quotas *quotas, const struct row *row);
void quotas_forget_rows(struct quotas *quotas);

void quotas_free(struct quotas *quotas);

#endif /* KCG_TOP_QUOTAS_H */
