// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keeping up with the names file and the cgroup tree. */
#include <stdlib.h>
#include <string.h>

#include "lib/procfs/procfs.h"

/* Past this many, removed cgroups are forgotten. */
#define MAX_CGROUPS 262144
/* How often lookups of undecided containers may cause a scan. */
#define UNDECIDED_SCAN_MS 250

struct scan {
	struct kcg_procfs *p;
	struct kcg_named_cgroup *cgroups;
	size_t count;
};

int kcg_reload_view(struct kcg_procfs *p)
{
	kcg_cgroup_view_free(&p->view);
	return kcg_cgroup_view_load(&p->view, &p->names);
}

/* A cgroup has got another answer, which earlier samples must not be given. */
static void refuse_earlier_samples(struct kcg_procfs *p)
{
	__atomic_store_n(&p->cgroups_since_ns, kcg_host_now(p), __ATOMIC_RELEASE);
}

static bool has_new_stray(const struct kcg_procfs *p, const struct kcg_names *names)
{
	struct kcg_identity identity;

	for (size_t i = 0; i < names->nr_strays; i++)
		if (kcg_names_judge(&p->names, &p->nodes, names->strays[i], &identity) ==
		    KCG_FOUND_NO_POD)
			return true;
	return false;
}

/* Take what @names says of the node, which decides which cgroups are in no pod. */
static void take_layout(struct kcg_procfs *p, const struct kcg_names *names)
{
	int effect = names->layout ? kcg_nodes_tell(&p->nodes, names->node_root, names->layout) :
				     KCG_EFFECT_NONE;

	if (effect == KCG_EFFECT_REVERSED || has_new_stray(p, names)) {
		if (p->opened)
			refuse_earlier_samples(p);
		p->nr_cgroups = 0;
	} else if (effect != KCG_EFFECT_DECIDED || !p->any_undecided) {
		return;
	}
	p->needs_scan = true;
	p->generation++;
}

/* A file that is missing, forbidden or damaged gives no names, and takes none away. */
int kcg_refresh_names(struct kcg_procfs *p)
{
	struct kcg_names names;
	int err = kcg_names_read_newer(&p->names_stat, &names);

	if (err <= 0)
		return err;
	take_layout(p, &names);
	kcg_names_free(&p->names);
	p->names = names;
	p->sight.is_current = false;
	err = kcg_reload_view(p) ?: kcg_store_take_names(p);
	/* After a failure the next call must try this version again. */
	if (err)
		p->names_stat = (struct stat){};
	return err;
}

static struct kcg_named_cgroup *find(struct kcg_named_cgroup *cgroups, size_t count,
				     const struct kcg_named_cgroup *key)
{
	return count ? bsearch(key, cgroups, count, sizeof(*key), kcg_compare_cgroups) : NULL;
}

static int record(struct scan *scan, struct kcg_named_cgroup cgroup)
{
	struct kcg_named_cgroup *slot = kcg_grow(&scan->cgroups, scan->count, sizeof(*slot));

	if (!slot)
		return -ENOMEM;
	*slot = cgroup;
	scan->count++;
	return 0;
}

static void sort(struct kcg_named_cgroup *cgroups, size_t count)
{
	if (count)
		qsort(cgroups, count, sizeof(*cgroups), kcg_compare_cgroups);
}

static int visit(const struct kcg_visit *cgroup, void *context)
{
	struct scan *scan = context;
	int64_t answer = kcg_store_add(scan->p, cgroup->hierarchy, cgroup->path);
	const struct kcg_entry *entry = kcg_store_find(scan->p, answer);

	if (answer == -ENOMEM)
		return answer;
	/* Nothing that is made inside a container is a new workload. */
	if (!entry || !entry->workload->container_id)
		kcg_events_watch(&scan->p->events, cgroup->dir);
	return record(scan,
		      (struct kcg_named_cgroup){ cgroup->hierarchy->id, cgroup->id, answer, NULL });
}

static int keep_removed(struct scan *scan)
{
	struct kcg_procfs *p = scan->p;
	size_t nr_present = scan->count;
	int err = 0;

	sort(scan->cgroups, nr_present);
	/* Later cgroups have higher ids, and are the likelier to be asked for. */
	for (size_t i = p->nr_cgroups; !err && i-- && scan->count < MAX_CGROUPS;) {
		const struct kcg_named_cgroup *old = &p->cgroups[i];
		const struct kcg_named_cgroup *present = find(scan->cgroups, nr_present, old);

		if (!present)
			err = record(scan, *old);
		else if (old->workload >= 0 && old->workload != present->workload)
			refuse_earlier_samples(p);
	}
	sort(scan->cgroups, scan->count);
	return err;
}

int kcg_scan(struct kcg_procfs *p)
{
	struct scan scan = { .p = p };
	int err = kcg_refresh_names(p) ?: kcg_reload_view(p);
	uint64_t start = p->use_clock;

	p->events.blind = false;
	p->needs_scan = false;
	p->scanned_ms = now_ms();
	for (size_t i = 0; !err && i < p->view.count; i++)
		err = kcg_walk(&p->view.hierarchies[i], visit, &scan);
	for (size_t i = 0; !err && i < p->nr_entries; i++)
		if (p->entries[i].used <= start && !p->entries[i].workload->ended_ns)
			err = kcg_store_check_ended(p, &p->entries[i]);
	err = err ?: keep_removed(&scan);
	if (err) {
		free(scan.cgroups);
		p->needs_scan = true;
		return err;
	}
	kcg_store_trim(p);
	free(p->cgroups);
	p->cgroups = scan.cgroups;
	p->nr_cgroups = scan.count;
	p->sight.is_current = false;
	/* It may have found the node's first pod after containers that were undecided. */
	return p->needs_scan ? kcg_scan(p) : 0;
}

bool kcg_may_be_decided(const struct kcg_procfs *p, int64_t answer)
{
	return answer == -EAGAIN &&
	       (p->needs_scan || now_ms() - p->scanned_ms >= UNDECIDED_SCAN_MS);
}

int kcg_refresh(struct kcg_procfs *p)
{
	return kcg_refresh_names(p) ?: p->needs_scan ? kcg_scan(p) : 0;
}

static const struct kcg_named_cgroup *recall(struct kcg_procfs *p,
					     const struct kcg_named_cgroup *key)
{
	const struct kcg_named_cgroup *seen = find(p->cgroups, p->nr_cgroups, key);

	if (seen && seen->workload >= 0)
		return seen;
	return kcg_names_cgroup(&p->names, key->hierarchy, key->id) ?: seen;
}

/* Each sample from a cgroup that went before it was seen would otherwise cost a scan. */
static void remember_miss(struct kcg_procfs *p, const struct kcg_named_cgroup *miss)
{
	size_t i = p->nr_cgroups;

	if (!kcg_grow(&p->cgroups, p->nr_cgroups, sizeof(*miss)))
		return;
	for (p->nr_cgroups++; i && kcg_compare_cgroups(&p->cgroups[i - 1], miss) > 0; i--)
		p->cgroups[i] = p->cgroups[i - 1];
	p->cgroups[i] = *miss;
}

static int64_t scan_for(struct kcg_procfs *p, struct kcg_named_cgroup *key)
{
	const struct kcg_named_cgroup *found;
	const struct kcg_hierarchy *h;
	int err = kcg_scan(p);

	if (err)
		return err;
	found = recall(p, key);
	if (found)
		return found->workload;
	h = kcg_cgroup_view_find(&p->view, key->hierarchy);
	key->workload = !h || (h->mount_root && !strcmp(h->mount_root, "/")) ? -ESRCH : -EOPNOTSUPP;
	remember_miss(p, key);
	return key->workload;
}

static struct kcg_named_cgroup key_of(const struct kcg_procfs *p, int hierarchy, uint64_t id)
{
	const struct kcg_hierarchy *h = kcg_cgroup_view_find(&p->view, hierarchy);

	return (struct kcg_named_cgroup){ .hierarchy = h ? h->id : (uint32_t)hierarchy, .id = id };
}

static int64_t unless_recycled(const struct kcg_procfs *p, int64_t answer)
{
	return answer > 0 && !kcg_store_find(p, answer) ? -ESTALE : answer;
}

bool kcg_cgroup_recall(struct kcg_procfs *p, int hierarchy, uint64_t id, int64_t *answer)
{
	struct kcg_named_cgroup key = key_of(p, hierarchy, id);
	const struct kcg_named_cgroup *found = recall(p, &key);

	if (!found || kcg_may_be_decided(p, found->workload))
		return false;
	*answer = unless_recycled(p, found->workload);
	return true;
}

int64_t kcg_cgroup_answer(struct kcg_procfs *p, int hierarchy, uint64_t id)
{
	int64_t answer = kcg_refresh_names(p);
	struct kcg_named_cgroup key = key_of(p, hierarchy, id);

	if (answer || kcg_cgroup_recall(p, hierarchy, id, &answer))
		return answer;
	return unless_recycled(p, scan_for(p, &key));
}
