// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include "names.h"

static_assert(sizeof(struct kcg_names) + __KCGMAP_STR_COUNT + 3 * KCGMAP_LABEL_NAME_MAX +
		      3 * KCGMAP_OBJECT_NAME_MAX + KCGMAP_IMAGE_MAX + KCGMAP_LABELS_MAX <=
	      KCG_NAMES_SIZE);

/* Return: how many "key\0value\0" make up @labels, or -EINVAL. */
int kcg_labels_count(const char *labels, unsigned int len)
{
	const char *end = labels + len;
	int strings = 0;

	if (len && end[-1])
		return -EINVAL;
	for (; labels < end; labels += strlen(labels) + 1, strings++)
		if (strings % 2 == 0 && !*labels)
			return -EINVAL;
	return strings % 2 ? -EINVAL : strings / 2;
}

/* Point the parts of @fields that are still unsaid into @names. */
void kcg_names_read(const struct kcg_names *names, struct kcg_fields *fields)
{
	unsigned int i;

	for (i = 0; i < __KCGMAP_STR_COUNT; i++)
		if (!fields->strings[i] && names->data[names->offsets[i]])
			fields->strings[i] = names->data + names->offsets[i];
	fields->labels = names->data + names->offsets[__KCGMAP_STR_COUNT];
	fields->labels_len = (const char *)names + names->size - fields->labels;
	fields->nr_labels = names->nr_labels;
	fields->labels_cut = names->labels_cut;
	fields->qos = fields->qos ?: names->qos;
}

/* Return: @old with what @update says in its place, or NULL without memory. */
struct kcg_names *kcg_names_merge(const struct kcg_fields *old, const struct kcg_fields *update)
{
	const struct kcg_fields *labelled = update->labels ? update : old;
	size_t size = offsetof(struct kcg_names, data) + labelled->labels_len;
	const char *strings[__KCGMAP_STR_COUNT];
	struct kcg_names *names;
	unsigned int i;

	for (i = 0; i < __KCGMAP_STR_COUNT; i++) {
		strings[i] = update->strings[i] ?: old->strings[i] ?: "";
		size += strlen(strings[i]) + 1;
	}
	/* The module's memory, not that of the daemon's cgroup, which it outlives. */
	names = kzalloc(size, GFP_KERNEL);
	if (!names)
		return NULL;

	for (i = 0; i < __KCGMAP_STR_COUNT; i++) {
		size_t len = strlen(strings[i]);

		memcpy(names->data + names->offsets[i], strings[i], len);
		names->offsets[i + 1] = names->offsets[i] + len + 1;
	}
	if (labelled->labels_len)
		memcpy(names->data + names->offsets[i], labelled->labels, labelled->labels_len);
	names->size = size;
	names->nr_labels = labelled->nr_labels;
	names->labels_cut = labelled->labels_cut;
	names->qos = update->qos ?: old->qos;
	return names;
}

bool kcg_names_equal(const struct kcg_names *a, const struct kcg_names *b)
{
	return a->size == b->size && !memcmp(a, b, a->size);
}

static LLIST_HEAD(garbage);

static void free_garbage(struct work_struct *work)
{
	struct kcg_names *names, *next;

	llist_for_each_entry_safe(names, next, llist_del_all(&garbage), garbage)
		kfree(names);
}

static DECLARE_WORK(garbage_work, free_garbage);

/* A probe recycles workloads, and can't call kfree() on PREEMPT_RT. */
void kcg_names_discard(struct kcg_names *names)
{
	llist_add(&names->garbage, &garbage);
	schedule_work(&garbage_work);
}

/* Wait until what has been discarded is freed. */
void kcg_names_collect(void)
{
	flush_work(&garbage_work);
}
