// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "sync/shelf.h"
#include "base/alloc.h"
#include "shared/util.h"
#include "shared/workload.h"

/* Keys are kept as hashes, which halves the memory. */
static void *find(const struct dict *dict, const char *key)
{
	int64_t hash = key ? kcg_workload_id(key, strlen(key)) : 0;

	return dict_find(dict, &hash, sizeof(hash));
}

static void *get(struct dict *dict, const char *key, size_t size)
{
	int64_t hash = kcg_workload_id(key, strlen(key));

	return dict_get(dict, &hash, sizeof(hash), size);
}

void ids_add(struct ids *ids, int64_t id)
{
	int64_t *slot = kcg_grow(&ids->all, ids->count++, sizeof(*slot));

	if (!slot)
		out_of_memory();
	*slot = id;
}

void shelf_add(struct shelf *shelf, const char *key, int64_t id)
{
	struct ids *ids;
	size_t place;

	if (!key)
		return;
	/* They are kept rising, and mostly come in that order. */
	ids = get(&shelf->by_key, key, sizeof(*ids));
	for (place = ids->count; place && ids->all[place - 1] > id;)
		place--;
	if (place && ids->all[place - 1] == id)
		return;
	ids_add(ids, id);
	memmove(&ids->all[place + 1], &ids->all[place], (ids->count - 1 - place) * sizeof(id));
	ids->all[place] = id;
	shelf->count++;
}

void shelf_set_home(struct shelf *shelf, const char *pod_uid, int64_t id)
{
	*(int64_t *)get(&shelf->homes, pod_uid, sizeof(id)) = id;
}

void shelf_find(const struct shelf *shelf, const char *key, struct ids *found)
{
	const struct ids *ids = find(&shelf->by_key, key);

	for (size_t i = 0; ids && i < ids->count; i++)
		ids_add(found, ids->all[i]);
}

void shelf_find_home(const struct shelf *shelf, const char *pod_uid, struct ids *found)
{
	const int64_t *id = find(&shelf->homes, pod_uid);

	if (id)
		ids_add(found, *id);
}

static void release_ids(void *ids)
{
	free(((struct ids *)ids)->all);
}

void shelf_free(struct shelf *shelf)
{
	dict_clear(&shelf->by_key, release_ids);
	dict_clear(&shelf->homes, NULL);
	shelf->count = 0;
}
