// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "sync/catalog.h"

/* Of a pod or of a container. */
struct catalog_record {
	const struct kcgmap_workload *names;
	enum trust trust;
	bool fresh;
};

/* No file tells of these, so whatever does is believed. */
#define ONLY_FROM_API (NAMES_BIT(OWNER_KIND) | NAMES_BIT(OWNER_NAME) | NAMES_LABELS)

static struct catalog_record *touch(const struct dict *records, const char *key)
{
	struct catalog_record *record = dict_find_text(records, key);

	if (record)
		record->fresh = true;
	return record;
}

/* Take the set @fields of @from into the record @key. If @from @is_kept, the record may share it. */
static void update(struct catalog *catalog, struct dict *records, const char *key, enum trust trust,
		   const struct kcgmap_workload *from, unsigned int fields, bool is_kept)
{
	struct catalog_record *record = dict_get_text(records, key, sizeof(*record));
	/* Files that disagree must not take turns, but the API's word may change. */
	bool is_surer = trust > record->trust;
	bool overrides = is_surer || trust == TRUST_API ||
			 (trust == TRUST_OPEN_PORT && record->trust == trust);
	unsigned int replace = overrides ? NAMES_ALL : ONLY_FROM_API;

	/* An edit of a pod's image makes a new container. Until then the old one keeps its own. */
	if (!is_surer)
		replace &= ~NAMES_BIT(IMAGE);
	for (int i = 0; i < NR_FIELDS; i++)
		if (kcg_fields[i].max && strlen(kcg_field(from, i) ?: "") > kcg_fields[i].max)
			fields &= ~(1U << i);
	record->fresh = true;
	if (is_surer)
		record->trust = trust;
	if (!names_update(&record->names, from, fields, replace) && !is_surer)
		return;
	if (is_kept && names_equal(record->names, from)) {
		kcgmap_release(record->names);
		record->names = kcg_workload_get(from);
	}
	catalog->names_changed = true;
	dict_get_text(&catalog->changed_keys, key, 0);
	catalog->growth += names_size(record->names);
}

static void add_container(struct catalog *catalog, enum trust trust,
			  const struct kcgmap_workload *from, bool is_kept)
{
	bool is_cut = strlen(from->container_id) < KCG_CONTAINER_ID_LEN;

	catalog->has_cut_ids |= is_cut;
	catalog->has_cgroups |= !!from->cgroup;
	update(catalog, &catalog->containers, from->container_id, trust, from,
	       NAMES_OF_CONTAINER | NAMES_BIT(POD_UID), is_kept);
	/* No workload has a cut id for its key. */
	if (is_cut && dict_find_text(&catalog->changed_keys, from->container_id))
		dict_get_text(&catalog->changed_keys, from->pod_uid, 0);
}

void catalog_add(struct catalog *catalog, enum trust trust, const struct kcgmap_workload *from)
{
	update(catalog, &catalog->pods, from->pod_uid, trust, from, NAMES_OF_POD, false);
	if (from->container_id)
		add_container(catalog, trust, from, false);
}

static void add_pod(struct catalog *catalog, enum trust trust, const struct pod *pod)
{
	update(catalog, &catalog->pods, pod->names->pod_uid, trust, pod->names, NAMES_OF_POD, true);
	for (size_t i = 0; i < pod->nr_containers; i++)
		add_container(catalog, trust, pod->containers[i].names, true);
}

void catalog_add_list(struct catalog *catalog, const struct pod_list *list, const char *node_name)
{
	enum trust trust = list->from_open_port ? TRUST_OPEN_PORT : TRUST_API;

	/* A server that tells of new pods in every reply must not fill our memory. */
	if (catalog->growth > POD_LIST_SIZE_MAX / 2)
		catalog_sweep(catalog);
	for (size_t i = 0; i < list->nr_pods; i++)
		if (!list->pods[i].uid_shared || same_text(list->pods[i].node, node_name))
			add_pod(catalog, trust, &list->pods[i]);
}

void catalog_set_configz(struct catalog *catalog, json_t *configz)
{
	catalog->evidence_changed |= !json_equal(configz, catalog->evidence.configz);
	json_decref(catalog->evidence.configz);
	catalog->evidence.configz = configz;
}

bool catalog_pod_is_named(struct catalog *catalog, const char *uid)
{
	const struct catalog_record *pod = touch(&catalog->pods, uid);

	return pod && pod->trust >= TRUST_LOG && pod->names->pod;
}

bool catalog_container_is_named(struct catalog *catalog, const char *id)
{
	const struct catalog_record *container = touch(&catalog->containers, id);

	return container && catalog_pod_is_named(catalog, container->names->pod_uid) &&
	       container->trust >= TRUST_LOG && container->names->container;
}

bool catalog_has_bundle(struct catalog *catalog, const char *id)
{
	const struct catalog_record *container = touch(&catalog->containers, id);

	if (container)
		touch(&catalog->pods, container->names->pod_uid);
	return container && container->trust >= TRUST_BUNDLE;
}

/* If only the start of @workload's container id is known, record the same names for all of it. */
static void complete_id(struct catalog *catalog, const struct kcgmap_workload *workload)
{
	const char *id = workload->container_id;
	const struct catalog_record *record = NULL;
	struct kcgmap_workload names;

	if (!catalog->has_cut_ids || !id || dict_find_text(&catalog->containers, id))
		return;
	for (size_t len = strlen(id); !record && len > CUT_ID_MIN;)
		record = dict_find(&catalog->containers, id, --len);
	if (!record || (workload->pod_uid && !same_text(record->names->pod_uid, workload->pod_uid)))
		return;
	names = *record->names;
	names.container_id = id;
	add_container(catalog, record->trust, &names, false);
}

enum trust catalog_find(struct catalog *catalog, const struct kcgmap_workload *workload,
			struct kcgmap_workload *names)
{
	const struct catalog_record *container, *pod;
	const char *uid;

	complete_id(catalog, workload);
	container = touch(&catalog->containers, workload->container_id);
	uid = workload->pod_uid ?: container ? container->names->pod_uid : NULL;
	pod = touch(&catalog->pods, uid);
	if (!pod)
		return TRUST_NONE;
	*names = *pod->names;
	if (!container || !same_text(container->names->pod_uid, uid))
		return pod->trust;
	names_merge(names, container->names, NAMES_OF_CONTAINER & ~NAMES_BIT(CGROUP), 0);
	return container->trust;
}

const struct kcgmap_workload *catalog_container(const struct catalog *catalog, const char *id,
						size_t len)
{
	const struct catalog_record *record = dict_find(&catalog->containers, id, len);

	return record ? record->names : NULL;
}

bool catalog_may_lack_pod(const struct catalog *catalog, const char *id)
{
	const struct catalog_record *record = dict_find_text(&catalog->containers, id);

	return record && (record->trust != TRUST_BUNDLE || record->names->cgroup);
}

void catalog_list_cgroups(const struct catalog *catalog, struct dict *by_cgroup)
{
	for (size_t i = 0; catalog->has_cgroups && i < catalog->containers.count; i++) {
		const struct catalog_record *record = dict_at(&catalog->containers, i);
		const struct kcgmap_workload **value;

		if (!record->names->cgroup)
			continue;
		value = dict_get_text(by_cgroup, record->names->cgroup, sizeof(*value));
		*value = record->names;
	}
}

void catalog_keep(struct catalog *catalog, bool (*is_in_use)(const char *key, const void *context),
		  const void *context)
{
	const struct dict *both[] = { &catalog->pods, &catalog->containers };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		for (size_t j = 0; j < both[i]->count; j++)
			if (is_in_use(both[i]->entries[j]->key, context))
				((struct catalog_record *)dict_at(both[i], j))->fresh = true;
}

static bool keep_if_fresh(void *value)
{
	struct catalog_record *record = value;
	bool fresh = record->fresh;

	record->fresh = false;
	if (!fresh)
		kcgmap_release(record->names);
	return fresh;
}

void catalog_sweep(struct catalog *catalog)
{
	catalog->growth = 0;
	catalog->names_changed = true;
	dict_retain(&catalog->pods, keep_if_fresh);
	dict_retain(&catalog->containers, keep_if_fresh);
}

void catalog_free(struct catalog *catalog)
{
	dict_clear(&catalog->pods, names_release);
	dict_clear(&catalog->containers, names_release);
	dict_clear(&catalog->changed_keys, NULL);
	json_decref(catalog->evidence.configz);
	*catalog = (struct catalog){ 0 };
}
