// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "shared/clock.h"
#include "shared/util.h"
#include "shared/workload.h"
#include "uapi/kcgmap.h"

#define LABEL_FLAGS (KCGMAP_WORKLOAD_LABELS_KNOWN | KCGMAP_WORKLOAD_LABELS_CUT)
#define AT(member) offsetof(struct kcgmap_workload, member)

const struct kcg_field_info kcg_fields[NR_FIELDS] = {
	[FIELD_POD_UID] = { "pod_uid", AT(pod_uid), KCGMAP_STR_POD_UID, KCGMAP_A_POD_UID,
			    KCGMAP_OBJECT_NAME_MAX },
	[FIELD_QOS] = { "qos", AT(qos), -1, 0, 0 },
	[FIELD_CONTAINER_ID] = { "container_id", AT(container_id), KCGMAP_STR_CONTAINER_ID, 0, 0 },
	[FIELD_CGROUP] = { "cgroup", AT(cgroup), KCGMAP_STR_CGROUP, 0, 0 },
	[FIELD_NAMESPACE] = { "namespace", AT(pod_namespace), KCGMAP_STR_NAMESPACE,
			      KCGMAP_A_NAMESPACE, KCGMAP_LABEL_NAME_MAX },
	[FIELD_POD] = { "pod", AT(pod), KCGMAP_STR_POD, KCGMAP_A_POD, KCGMAP_OBJECT_NAME_MAX },
	[FIELD_CONTAINER] = { "container", AT(container), KCGMAP_STR_CONTAINER, KCGMAP_A_CONTAINER,
			      KCGMAP_LABEL_NAME_MAX },
	[FIELD_IMAGE] = { "image", AT(image), KCGMAP_STR_IMAGE, KCGMAP_A_IMAGE, KCGMAP_IMAGE_MAX },
	[FIELD_OWNER_KIND] = { "owner_kind", AT(owner_kind), KCGMAP_STR_OWNER_KIND,
			       KCGMAP_A_OWNER_KIND, KCGMAP_LABEL_NAME_MAX },
	[FIELD_OWNER_NAME] = { "owner_name", AT(owner_name), KCGMAP_STR_OWNER_NAME,
			       KCGMAP_A_OWNER_NAME, KCGMAP_OBJECT_NAME_MAX },
};

struct description {
	struct kcgmap_workload workload;
	unsigned long references;
	struct kcgmap_label labels[];
	/* The strings follow. */
};

static size_t size_of(const char *s)
{
	return s ? strlen(s) + 1 : 0;
}

static const char *pack(char **next, const char *s)
{
	const char *copy = *next;

	if (!s)
		return NULL;
	*next = stpcpy(*next, s) + 1;
	return copy;
}

/* The time of day at @monotonic_ns of this boot, or now if that is 0. */
static uint64_t time_of_day(uint64_t monotonic_ns)
{
	uint64_t now = clock_ns(CLOCK_REALTIME);

	return monotonic_ns ? now - (clock_ns(CLOCK_MONOTONIC) - monotonic_ns) : now;
}

const struct kcgmap_workload *kcg_workload_new(const struct kcgmap_workload *from)
{
	size_t size = from->nr_labels * sizeof(from->labels[0]);
	struct description *d;
	char *next;

	for (int i = 0; i < NR_FIELDS; i++)
		size += size_of(kcg_field(from, i));
	for (size_t i = 0; i < from->nr_labels; i++)
		size += size_of(from->labels[i].key) + size_of(from->labels[i].value);
	d = malloc(sizeof(*d) + size);
	if (!d)
		return NULL;
	d->references = 1;
	d->workload = *from;
	d->workload.flags = kcg_flags(from);
	/* Only a workload of the running node has an id, and times by this boot's clock. */
	if (from->id && !from->seen_unix_ns)
		d->workload.seen_unix_ns = time_of_day(from->created_ns);
	d->workload.labels = d->labels;
	next = (char *)&d->labels[from->nr_labels];
	for (int i = 0; i < NR_FIELDS; i++)
		kcg_set_field(&d->workload, i, pack(&next, kcg_field(from, i)));
	for (size_t i = 0; i < from->nr_labels; i++) {
		d->labels[i].key = pack(&next, from->labels[i].key);
		d->labels[i].value = pack(&next, from->labels[i].value);
	}
	return &d->workload;
}

const struct kcgmap_workload *kcg_workload_get(const struct kcgmap_workload *workload)
{
	struct description *d = (struct description *)workload;

	__atomic_add_fetch(&d->references, 1, __ATOMIC_RELAXED);
	return workload;
}

void kcg_workload_put(const struct kcgmap_workload *workload)
{
	struct description *d = (struct description *)workload;

	if (d && !__atomic_sub_fetch(&d->references, 1, __ATOMIC_ACQ_REL)) {
		int saved = errno;

		free(d);
		errno = saved;
	}
}

static bool same_string(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_labels(const struct kcgmap_workload *a, const struct kcgmap_workload *b)
{
	if (a->nr_labels != b->nr_labels || ((kcg_flags(a) ^ kcg_flags(b)) & LABEL_FLAGS))
		return false;
	for (size_t i = 0; i < a->nr_labels; i++)
		if (strcmp(a->labels[i].key, b->labels[i].key) ||
		    strcmp(a->labels[i].value, b->labels[i].value))
			return false;
	return true;
}

bool kcg_same_names(const struct kcgmap_workload *a, const struct kcgmap_workload *b)
{
	for (int i = 0; i < NR_FIELDS; i++)
		if (!same_string(kcg_field(a, i), kcg_field(b, i)))
			return false;
	return !((kcg_flags(a) ^ kcg_flags(b)) & ~KCGMAP_WORKLOAD_ENDED) && same_labels(a, b);
}

bool kcg_merge_names(struct kcgmap_workload *to, const struct kcgmap_workload *from,
		     unsigned int take, unsigned int replace)
{
	bool taken = false;

	for (int i = 0; i < NR_FIELDS; i++) {
		const char *old = kcg_field(to, i), *value = kcg_field(from, i);

		if (!(take & 1U << i) || !value || !*value ||
		    (old && (!(replace & 1U << i) || !strcmp(old, value))))
			continue;
		kcg_set_field(to, i, value);
		taken = true;
	}
	/* The time is the evidence that a Job is a CronJob's, so it goes along with the owner. */
	if (take & NAMES_BIT(OWNER_NAME) && !to->seen_unix_ns)
		to->seen_unix_ns = from->seen_unix_ns;
	if (!(take & NAMES_LABELS) || !kcg_labels_known(from) || same_labels(to, from) ||
	    (kcg_labels_known(to) && !(replace & NAMES_LABELS)))
		return taken;
	to->labels = from->labels;
	to->nr_labels = from->nr_labels;
	to->flags = (to->flags & ~LABEL_FLAGS) | (kcg_flags(from) & LABEL_FLAGS);
	return true;
}

bool kcg_workload_equal(const struct kcgmap_workload *a, const struct kcgmap_workload *b)
{
	return a->id == b->id && kcg_flags(a) == kcg_flags(b) && a->creator_uid == b->creator_uid &&
	       a->created_ns == b->created_ns && a->ended_ns == b->ended_ns && kcg_same_names(a, b);
}

void kcg_set_end(struct kcgmap_workload *w, uint64_t ended_ns)
{
	w->ended_ns = ended_ns;
	w->flags = (w->flags & ~KCGMAP_WORKLOAD_ENDED) | (ended_ns ? KCGMAP_WORKLOAD_ENDED : 0);
}

/*
 * Readers and the daemon must agree on ids without talking, so an id is the
 * FNV-1a hash of the workload's cgroup.
 */
int64_t kcg_workload_id(const char *path, size_t len)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (size_t i = 0; i < len; i++)
		hash = (hash ^ (unsigned char)path[i]) * 0x100000001b3ULL;
	return (hash | KCG_PATH_ID_BIT) & INT64_MAX;
}
