/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a back end with a mapped table can leave to the table. */
#ifndef KCG_TABLE_OPS_H
#define KCG_TABLE_OPS_H

#include "lib/backend.h"

/* Return: an enum kcg_sight, or -ENODEV. */
int kcg_table_sight(const struct kcg_table *t, int hierarchy);

/* Operations for struct kcg_backend_ops. */
int kcg_table_describe(struct kcg_backend *b, int64_t id, const struct kcgmap_workload **workload);
void kcg_table_each_described(struct kcg_backend *b, kcg_visit_fn *visit, void *context);
ssize_t kcg_table_list_changes(struct kcg_backend *b, uint64_t *seen, int64_t **ids);
ssize_t kcg_table_list_cgroups(struct kcg_backend *b, int hierarchy,
			       struct kcgmap_cgroup **cgroups);
int kcg_table_take_change(struct kcg_backend *b);
int kcg_table_get_stats(struct kcg_backend *b, struct kcgmap_stats *stats);
void kcg_table_free_cache(struct kcg_table *t);

#endif /* KCG_TABLE_OPS_H */
