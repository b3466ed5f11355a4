// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdlib.h>
#include <string.h>

#include "lib/procfs/procfs.h"

/* For a handle that can't see workloads end: the one that it met least recently gives way. */
#define MAX_ENTRIES 32768

static size_t position(const struct kcg_procfs *p, int64_t id)
{
	size_t low = 0, high = p->nr_entries;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (p->entries[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct kcg_entry *kcg_store_find(const struct kcg_procfs *p, int64_t id)
{
	size_t i = position(p, id);

	return i < p->nr_entries && p->entries[i].id == id ? &p->entries[i] : NULL;
}

static void recycle(struct kcg_procfs *p, struct kcg_entry *entry)
{
	kcg_workload_put(entry->workload);
	p->nr_entries--;
	memmove(entry, entry + 1, (p->entries + p->nr_entries - entry) * sizeof(*entry));
	p->recycled++;
}

static void make_room(struct kcg_procfs *p)
{
	struct kcg_entry *victim = p->entries;

	if (p->nr_entries < MAX_ENTRIES)
		return;
	for (size_t i = 1; i < p->nr_entries; i++)
		if (p->entries[i].used < victim->used)
			victim = &p->entries[i];
	recycle(p, victim);
}

static struct kcg_entry *insert(struct kcg_procfs *p, const struct kcgmap_workload *from)
{
	const struct kcgmap_workload *workload;
	struct kcg_entry *entry;

	make_room(p);
	if (!kcg_grow(&p->entries, p->nr_entries, sizeof(*entry)))
		return NULL;
	workload = kcg_workload_new(from);
	if (!workload)
		return NULL;
	entry = &p->entries[position(p, from->id)];
	memmove(entry + 1, entry, (p->entries + p->nr_entries++ - entry) * sizeof(*entry));
	*entry = (struct kcg_entry){ .id = from->id,
				     .workload = workload,
				     .hierarchy = KCG_NO_HIERARCHY,
				     .used = ++p->use_clock,
				     .changed = ++p->generation };
	return entry;
}

static int replace(struct kcg_procfs *p, struct kcg_entry *entry,
		   const struct kcgmap_workload *from)
{
	const struct kcgmap_workload *workload = kcg_workload_new(from);

	if (!workload)
		return -ENOMEM;
	kcg_workload_put(entry->workload);
	entry->workload = workload;
	entry->changed = ++p->generation;
	return 0;
}

static int set_ended(struct kcg_procfs *p, struct kcg_entry *entry, bool ended)
{
	struct kcgmap_workload w = *entry->workload;

	if (ended == !!(w.flags & KCGMAP_WORKLOAD_ENDED))
		return 0;
	kcg_set_end(&w, ended ? kcg_host_now(p) : 0);
	return replace(p, entry, &w);
}

static uint32_t owner_of(const struct kcg_procfs *p, const struct kcg_hierarchy *h,
			 const char *cgroup)
{
	char dir[PATH_MAX];
	struct stat st;

	if (!p->host_uids || !kcg_mounted_path(h, cgroup, dir) || stat(dir, &st))
		return UINT32_MAX;
	return st.st_uid;
}

static struct kcg_entry *create(struct kcg_procfs *p, const struct kcg_hierarchy *h, int64_t id,
				const char *path, const struct kcg_identity *identity)
{
	struct kcgmap_workload w = {
		.id = id,
		.creator_uid = owner_of(p, h, strndupa(path, identity->pod_len)),
		.created_ns = p->opened ? kcg_host_now(p) : 0,
		.qos = kcg_qos_name(identity->qos),
		.cgroup = strndupa(path, identity->len),
	};
	char uid[NAME_MAX + 1];

	if (identity->uid_len && identity->uid_len < sizeof(uid)) {
		kcg_copy_uid(uid, path, identity);
		w.pod_uid = uid;
	}
	if (identity->container_id)
		w.container_id = strndupa(path + identity->container_id, KCG_CONTAINER_ID_LEN);
	return insert(p, &w);
}

int64_t kcg_store_add(struct kcg_procfs *p, const struct kcg_hierarchy *h, const char *path)
{
	struct kcg_identity identity;
	enum kcg_finding finding = kcg_names_judge(&p->names, &p->nodes, path, &identity);
	struct kcg_entry *entry;
	bool foreign;
	int64_t id;

	p->any_undecided |= finding == KCG_FOUND_UNDECIDED;
	if (finding != KCG_FOUND_WORKLOAD)
		return kcg_finding_answer(finding);
	id = kcg_workload_id(path, identity.len);
	entry = kcg_store_find(p, id) ?: create(p, h, id, path, &identity);
	if (!entry)
		return -ENOMEM;
	/* Two paths with one hash: the second gets no answer rather than the first's. */
	if (strncmp(entry->workload->cgroup, path, identity.len) ||
	    entry->workload->cgroup[identity.len]) {
		p->overflows++;
		return -ENOSPC;
	}
	entry->hierarchy = h->id;
	foreign = kcg_made_by_user(entry->workload);
	if (!foreign && kcg_nodes_observe(&p->nodes, path, &identity))
		p->needs_scan |= p->any_undecided;
	entry->rank = kcg_workload_rank(&identity, foreign);
	entry->used = ++p->use_clock;
	return set_ended(p, entry, false) ?: id;
}

static int take_workload(struct kcg_procfs *p, struct kcgmap_workload w)
{
	struct kcg_entry *entry = kcg_store_find(p, w.id);
	const struct kcgmap_workload *old = entry ? entry->workload : NULL;

	if (!old)
		return insert(p, &w) ? 0 : -ENOMEM;
	if (strcmp(old->cgroup, w.cgroup))
		return 0;
	/* The file may lag behind what this handle has seen. */
	if (old->ended_ns && !w.ended_ns)
		kcg_set_end(&w, old->ended_ns);
	w.created_ns = w.created_ns ?: old->created_ns;
	return kcg_workload_equal(old, &w) ? 0 : replace(p, entry, &w);
}

int kcg_store_take_names(struct kcg_procfs *p)
{
	int err = 0;

	for (size_t i = 0; !err && i < p->names.nr_workloads; i++)
		err = take_workload(p, p->names.workloads[i]);
	for (size_t i = 0; i < p->names.nr_cgroups; i++) {
		struct kcg_entry *entry = kcg_store_find(p, p->names.cgroups[i].workload);

		if (entry && entry->hierarchy == KCG_NO_HIERARCHY)
			entry->hierarchy = p->names.cgroups[i].hierarchy;
	}
	return err;
}

/* Absence proves nothing in a hierarchy that never had the cgroup, unless it is in none. */
int kcg_store_check_ended(struct kcg_procfs *p, struct kcg_entry *entry)
{
	size_t absent = 0;
	bool gone = false;

	for (size_t i = 0; i < p->view.count; i++) {
		const struct kcg_hierarchy *h = &p->view.hierarchies[i];
		char dir[PATH_MAX];
		struct stat st;

		if (!kcg_mounted_path(h, entry->workload->cgroup, dir))
			continue;
		if (!stat(dir, &st))
			return set_ended(p, entry, false);
		absent += errno == ENOENT;
		gone |= errno == ENOENT && (h->id == entry->hierarchy || absent == p->view.count);
	}
	return gone ? set_ended(p, entry, true) : 0;
}

static size_t find_oldest_ended(const struct kcg_procfs *p, struct kcg_entry **oldest)
{
	size_t count = 0;

	for (size_t i = 0; i < p->nr_entries; i++) {
		const struct kcgmap_workload *w = p->entries[i].workload;

		if ((w->flags & KCGMAP_WORKLOAD_ENDED) &&
		    (!count++ || w->ended_ns <= (*oldest)->workload->ended_ns))
			*oldest = &p->entries[i];
	}
	return count;
}

void kcg_store_trim(struct kcg_procfs *p)
{
	struct kcg_entry *oldest = NULL;

	while (find_oldest_ended(p, &oldest) > KCG_NAMES_MAX_ENDED)
		recycle(p, oldest);
}

void kcg_store_free(struct kcg_procfs *p)
{
	for (size_t i = 0; i < p->nr_entries; i++)
		kcg_workload_put(p->entries[i].workload);
	free(p->entries);
}
