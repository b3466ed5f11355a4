// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Descriptions: unchanging, counted, and each in one allocation. */
#include <stdlib.h>
#include <string.h>

#include "backend.h"

struct description {
	struct kcgmap_workload workload;
	unsigned long references;
	struct kcgmap_label labels[];
	/* The strings follow. */
};

struct packer {
	char *next; /* NULL to only measure */
	size_t size;
};

static const char *pack(struct packer *packer, const char *s)
{
	size_t size = s ? strlen(s) + 1 : 0;
	const char *copy = packer->next;

	packer->size += size;
	if (!s || !copy)
		return s;
	packer->next = mempcpy(packer->next, s, size);
	return copy;
}

static void pack_strings(struct packer *packer, struct kcgmap_workload *w,
			 struct kcgmap_label *labels)
{
	size_t i;

	w->pod_uid = pack(packer, w->pod_uid);
	w->qos = pack(packer, w->qos);
	w->container_id = pack(packer, w->container_id);
	w->cgroup = pack(packer, w->cgroup);
	w->pod_namespace = pack(packer, w->pod_namespace);
	w->pod = pack(packer, w->pod);
	w->container = pack(packer, w->container);
	w->image = pack(packer, w->image);
	w->owner_kind = pack(packer, w->owner_kind);
	w->owner_name = pack(packer, w->owner_name);
	for (i = 0; i < w->nr_labels; i++) {
		struct kcgmap_label label;

		label.key = pack(packer, w->labels[i].key);
		label.value = pack(packer, w->labels[i].value);
		if (labels)
			labels[i] = label;
	}
}

const struct kcgmap_workload *kcg_workload_new(const struct kcgmap_workload *from)
{
	struct kcgmap_workload workload = *from;
	struct packer packer = { 0 };
	struct description *d;

	pack_strings(&packer, &workload, NULL);
	d = malloc(sizeof(*d) + from->nr_labels * sizeof(d->labels[0]) + packer.size);
	if (!d)
		return NULL;
	packer.next = (char *)&d->labels[from->nr_labels];
	pack_strings(&packer, &workload, d->labels);
	workload.labels = d->labels;
	d->workload = workload;
	d->references = 1;
	return &d->workload;
}

const struct kcgmap_workload *kcg_workload_get(const struct kcgmap_workload *workload)
{
	struct description *d = (struct description *)workload;

	__atomic_add_fetch(&d->references, 1, __ATOMIC_RELAXED);
	return workload;
}

KCG_EXPORT void kcgmap_release(const struct kcgmap_workload *workload)
{
	KCG_KEEP_ERRNO;
	struct description *d = (struct description *)workload;

	if (d && !__atomic_sub_fetch(&d->references, 1, __ATOMIC_ACQ_REL))
		free(d);
}

KCG_EXPORT const char *kcgmap_get_label(const struct kcgmap_workload *workload, const char *key)
{
	size_t i;

	for (i = 0; i < workload->nr_labels; i++)
		if (!strcmp(workload->labels[i].key, key))
			return workload->labels[i].value;
	return NULL;
}
