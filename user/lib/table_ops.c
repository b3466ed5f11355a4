// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The operations that the back ends with a mapped table have in common. */
#include <stdlib.h>

#include "lib/table_ops.h"
#include "shared/util.h"
#include "shared/workload.h"

struct kcg_cached {
	const struct kcgmap_workload *workload;
	uint64_t stamp;
};

int kcg_table_sight(const struct kcg_table *t, int hierarchy)
{
	uint32_t number = kcg_table_hierarchy(t, hierarchy);
	enum kcg_sight sight = KCG_SIGHT_BLIND;
	struct kcgmap_cgroup cgroup;

	if (!kcg_load(&t->header->nr_live) && !kcg_load(&t->header->nr_ended))
		sight = KCG_SIGHT_UNKNOWN;
	for (uint32_t i = 0; i < t->nr_cgroups && sight == KCG_SIGHT_BLIND; i++)
		if (kcg_table_entry(t, i, number, &cgroup) && cgroup.workload > 0)
			sight = KCG_SIGHT_LIKELY;
	return kcg_table_is_gone(t) ? -ENODEV : (int)sight;
}

static __attribute__((noinline)) int fill_cache(struct kcg_backend *b, int64_t id, uint64_t stamp)
{
	struct kcg_table *t = &b->table;
	const struct kcgmap_workload *fresh;
	struct kcg_cached *cached;
	int err;

	if (!t->cache && !(t->cache = calloc(t->cache_size, sizeof(*t->cache))))
		return -ENOMEM;
	err = b->ops->fetch(b, id, &fresh);
	if (err)
		return err;
	cached = &t->cache[id & (t->cache_size - 1)];
	t->nr_cached += !cached->workload;
	kcg_workload_put(cached->workload);
	*cached = (struct kcg_cached){ fresh, stamp };
	return 0;
}

int kcg_table_describe(struct kcg_backend *b, int64_t id, const struct kcgmap_workload **workload)
{
	const struct kcg_table *t = &b->table;
	uint32_t slot = id & KCGMAP_SLOT_MASK, i = id & (t->cache_size - 1);
	/* Without stamps, any change voids every description. */
	uint64_t stamp = t->stamps ? kcg_load(&t->stamps[slot]) : kcg_load(&t->header->generation);
	int64_t holder = kcg_slot(t->slots, id);

	if (holder != id)
		return holder == -ENODEV ? -ENODEV : -ESTALE;
	if (!t->cache || !t->cache[i].workload || t->cache[i].workload->id != id ||
	    t->cache[i].stamp != stamp) {
		int err = fill_cache(b, id, stamp);

		if (err)
			return err;
	}
	*workload = kcg_workload_get(t->cache[i].workload);
	return 0;
}

void kcg_table_each_described(struct kcg_backend *b, kcg_visit_fn *visit, void *context)
{
	const struct kcg_cached *cache = b->table.cache;

	for (size_t i = 0; cache && i < b->table.cache_size; i++)
		if (cache[i].workload)
			visit(cache[i].workload, context);
}

void kcg_table_free_cache(struct kcg_table *t)
{
	for (size_t i = 0; t->cache && i < t->cache_size; i++)
		kcg_workload_put(t->cache[i].workload);
	free(t->cache);
	t->cache = NULL;
}

/* Return: @count with @id added to *@ids, or -ENOMEM. */
static ssize_t add_id(int64_t **ids, ssize_t count, int64_t id)
{
	int64_t *element = kcg_grow(ids, count, sizeof(*element));

	if (!element)
		return -ENOMEM;
	*element = id;
	return count + 1;
}

static ssize_t list_slots(const struct kcg_table *t, int64_t **ids)
{
	ssize_t count = 0;

	for (uint32_t i = 0; i < KCG_NR_SLOTS && count >= 0; i++) {
		int64_t id = kcg_load(&t->slots[i]);

		if (id > 0 && id != KCGMAP_SLOT_BUSY)
			count = add_id(ids, count, id);
	}
	return count;
}

/* Return: as list_slots(), or -ESTALE if the ring doesn't say what changed. */
static ssize_t list_ring(const struct kcg_table *t, uint64_t seen, uint64_t now, int64_t **ids)
{
	ssize_t count = 0;

	if (seen == now)
		return 0;
	if (seen > now || now - seen >= t->nr_changes)
		return -ESTALE;
	for (uint64_t g = seen + 1; g <= now && count >= 0; g++) {
		int64_t id = kcg_load(&t->changes[g & (t->nr_changes - 1)]);

		count = id ? add_id(ids, count, id) : -ESTALE;
	}
	return kcg_load(&t->header->generation) - seen >= t->nr_changes ? -ESTALE : count;
}

ssize_t kcg_table_list_changes(struct kcg_backend *b, uint64_t *seen, int64_t **ids)
{
	const struct kcg_table *t = &b->table;
	uint64_t now = kcg_load(&t->header->generation);
	ssize_t count = list_ring(t, *seen, now, ids);

	if (count == -ESTALE)
		count = list_slots(t, ids);
	if (kcg_table_is_gone(t))
		return -ENODEV;
	if (count >= 0)
		*seen = now;
	return count;
}

ssize_t kcg_table_list_cgroups(struct kcg_backend *b, int hierarchy, struct kcgmap_cgroup **cgroups)
{
	const struct kcg_table *t = &b->table;
	uint32_t number = kcg_table_hierarchy(t, hierarchy);
	ssize_t count = 0;

	for (uint32_t i = 0; i < t->nr_cgroups; i++) {
		struct kcgmap_cgroup cgroup, *element;

		if (!kcg_table_entry(t, i, number, &cgroup))
			continue;
		element = kcg_grow(cgroups, count++, sizeof(*element));
		if (!element)
			return -ENOMEM;
		*element = cgroup;
	}
	return kcg_table_is_gone(t) ? -ENODEV : count;
}

int kcg_table_take_change(struct kcg_backend *b)
{
	struct kcg_table *t = &b->table;
	uint64_t before = t->reported;

	t->reported = kcg_load(&t->header->generation);
	return kcg_table_is_gone(t) ? -ENODEV : t->reported != before;
}

int kcg_table_get_stats(struct kcg_backend *b, struct kcgmap_stats *stats)
{
	const struct kcgmap_header *header = b->table.header;

	stats->live = kcg_load(&header->nr_live);
	stats->ended = kcg_load(&header->nr_ended);
	stats->overflows = kcg_load(&header->nr_overflows);
	stats->recycled = kcg_load(&header->nr_recycled);
	stats->memory = kcg_load(&header->memory);
	return kcg_table_is_gone(&b->table) ? -ENODEV : 0;
}
