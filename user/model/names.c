// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "model/names.h"

bool names_update(const struct kcgmap_workload **kept, const struct kcgmap_workload *from,
		  unsigned int take, unsigned int replace)
{
	const struct kcgmap_workload *old = *kept;
	struct kcgmap_workload merged = old ? *old : (struct kcgmap_workload){ 0 };

	if (!names_merge(&merged, from, take, replace) && old)
		return false;
	*kept = names_keep(&merged);
	kcgmap_release(old);
	return true;
}

const struct kcgmap_workload *names_keep(const struct kcgmap_workload *names)
{
	const struct kcgmap_workload *kept = kcg_workload_new(names);

	if (!kept)
		out_of_memory();
	return kept;
}

const struct kcgmap_workload *names_from_path(const char *path, const struct kcg_identity *id)
{
	char *cgroup = xstrndup(path, id->len), *uid = xmalloc(id->uid_len + 1);
	char *container_id = xstrndup(path + id->container_id, KCG_CONTAINER_ID_LEN);
	const struct kcgmap_workload names = {
		.pod_uid = id->uid_len ? uid : NULL,
		.qos = kcg_qos_name(id->qos),
		.container_id = id->container_id ? container_id : NULL,
		.cgroup = cgroup,
	}, *kept;

	kcg_copy_uid(uid, path, id);
	kept = names_keep(&names);
	free(container_id);
	free(uid);
	free(cgroup);
	return kept;
}

void names_release(void *kept)
{
	kcgmap_release(*(const struct kcgmap_workload **)kept);
}

size_t names_size(const struct kcgmap_workload *w)
{
	size_t size = 2 * sizeof(*w);

	for (int i = 0; i < NR_FIELDS; i++)
		size += strlen(kcg_field(w, i) ?: "");
	for (size_t i = 0; i < w->nr_labels; i++)
		size += sizeof(*w->labels) + strlen(w->labels[i].key) + strlen(w->labels[i].value) +
			2;
	return size;
}

json_t *names_to_json(json_t *object, const struct kcgmap_workload *w, unsigned int fields)
{
	for (int i = 0; i < NR_FIELDS; i++)
		if (fields & 1U << i)
			json_object_set_new(object, kcg_fields[i].key, text_json(kcg_field(w, i)));
	if (!(fields & NAMES_LABELS))
		return object;
	json_object_set_new(object, "labels",
			    kcg_labels_known(w) ? text_labels_json(w->labels, w->nr_labels) :
						  json_null());
	json_object_set_new(object, "labels_cut",
			    json_boolean(w->flags & KCGMAP_WORKLOAD_LABELS_CUT));
	json_object_set_new(object, "verified", json_boolean(w->flags & KCGMAP_WORKLOAD_VERIFIED));
	return object;
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct kcgmap_label *)a)->key, ((const struct kcgmap_label *)b)->key);
}

struct kcgmap_label *labels_from_json(json_t *object, size_t *count)
{
	struct kcgmap_label *labels = xcalloc(json_object_size(object), sizeof(*labels));
	const char *key;
	json_t *value;

	*count = 0;
	json_object_foreach(object, key, value)
		if (*key && value_text(value))
			labels[(*count)++] = (struct kcgmap_label){ key, json_string_value(value) };
	qsort(labels, *count, sizeof(*labels), compare_labels);
	return labels;
}

const char *names_from_json(struct kcgmap_workload *w, const json_t *object)
{
	json_t *labels = json_object_get(object, "labels");

	for (int i = 0; i < NR_FIELDS; i++) {
		const json_t *value = json_object_get(object, kcg_fields[i].key);

		if (value && !json_is_string(value) && !json_is_null(value))
			return kcg_fields[i].key;
		kcg_set_field(w, i, json_string_value(value));
	}
	if (json_is_true(json_object_get(object, "labels_cut")))
		w->flags |= KCGMAP_WORKLOAD_LABELS_CUT;
	if (!labels || json_is_null(labels))
		return NULL;
	if (!json_is_object(labels))
		return "labels";
	w->labels = labels_from_json(labels, &w->nr_labels);
	w->flags |= KCGMAP_WORKLOAD_LABELS_KNOWN;
	return w->nr_labels == json_object_size(labels) ? NULL : "labels";
}
