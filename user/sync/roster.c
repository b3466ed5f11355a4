// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/str.h"
#include "shared/bpf_files.h"
#include "shared/util.h"
#include "sync/roster.h"

/* Nothing says which shelved ids were recycled. Past this many, all are sorted out anew. */
#define MAX_SHELVED 49152
/* The same for members, which pile up while nothing can be published. */
#define MAX_MEMBERS 40960
/* Each member holds a description, of a kilobyte or more. */
#define BATCH 256

void roster_close(struct roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		kcgmap_release(roster->members[i].workload);
	free(roster->members);
	dict_clear(&roster->live, NULL);
	changes_free(&roster->changes);
	free(roster->recalled.all);
	shelf_free(&roster->shelf);
	kcgmap_close(roster->map);
	*roster = (struct roster){ 0 };
}

/* Why kcgmap_open() has just failed. */
static int explain_open(char **error)
{
	if (errno == EACCES || errno == EPERM)
		return set_error(
			error, -EACCES,
			"can't open /proc/kcgmap: permission denied; run as root, with CAP_SYS_ADMIN");
	if (errno == EPROTO)
		return set_error(
			error, -EPROTO,
			"the module's interface is not one that this program knows; install the same version of both");
	return set_error(error, -errno, "can't list workloads: %s; check that /proc is mounted",
			 strerror(errno));
}

int roster_open(struct roster *roster, const char *names_file, unsigned int flags, char **error)
{
	roster->map = names_file ? kcg_open_for_workloads(dirname(strdupa(names_file)), flags) :
				   kcgmap_open(KCGMAP_NO_TID_TABLE | flags);
	if (!roster->map)
		return explain_open(error);
	roster->changes.backend = kcgmap_get_backend(roster->map);
	roster->in_batches = flags & KCGMAP_FOLLOW;
	return 0;
}

bool roster_has_module(const struct roster *roster)
{
	return roster->changes.backend == KCGMAP_BACKEND_IOCTL;
}

int roster_check_module(const struct roster *roster, char **error)
{
	struct kcgmap *map;

	if (roster_has_module(roster))
		return 0;
	map = kcgmap_open(KCGMAP_NO_TID_TABLE | KCGMAP_REQUIRE_MODULE);
	kcgmap_close(map);
	return map || errno == ENOENT ? 0 : explain_open(error);
}

static int describe(struct roster *roster, int64_t id, struct member *member)
{
	const struct kcgmap_workload *workload;
	int err = kcgmap_describe(roster->map, id, &workload);

	if (err)
		return err;
	/* The site points into the description. */
	if (member->site.prefix)
		member->site.prefix = workload->cgroup +
				      (member->site.prefix - member->workload->cgroup);
	kcgmap_release(member->workload);
	member->workload = workload;
	return 0;
}

int roster_refresh(struct roster *roster, struct member *member)
{
	return describe(roster, member->workload->id, member);
}

static int by_id(const void *a, const void *b)
{
	const struct member *x = a, *y = b;

	return KCG_COMPARE(x->workload->id, y->workload->id);
}

/* Among the first @count members, which are in order. */
static struct member *find_member(const struct roster *roster, size_t count, int64_t id)
{
	const struct member key = { .workload = &(struct kcgmap_workload){ .id = id } };

	return count ? bsearch(&key, roster->members, count, sizeof(key), by_id) : NULL;
}

static bool is_settled(const struct kcgmap_workload *w)
{
	return has_ended(w) && (w->flags & KCGMAP_WORKLOAD_VERIFIED);
}

/* Return: whether @id was shelved alive. */
static bool forget_live(struct roster *roster, int64_t id)
{
	const bool *lacks_name = dict_find(&roster->live, &id, sizeof(id));
	bool was_live = lacks_name;

	roster->nr_unnamed -= was_live && *lacks_name;
	dict_remove(&roster->live, &id, sizeof(id));
	return was_live;
}

/*
 * Describe @ids, which are rising, and make them members. They @are_listed by the
 * present back end, or else from the shelf. Return: how many are new, or a negative errno.
 */
static int admit(struct roster *roster, const int64_t *ids, size_t count, bool are_listed)
{
	size_t nr_old = roster->count;
	int nr_new = 0, failure = 0;

	if (!count)
		return 0;
	roster->members = xreallocarray(roster->members, nr_old + count, sizeof(struct member));
	for (size_t i = 0; i < count; i++) {
		struct member *member = find_member(roster, nr_old, ids[i]), fresh = { 0 };
		const struct kcgmap_workload *before = member ? member->workload : NULL;
		bool was_live;
		int err;

		if ((i && ids[i] == ids[i - 1]) || (member && !are_listed))
			continue;
		err = describe(roster, ids[i], member ?: &fresh);
		if (err && err != -ESTALE) {
			failure = err;
			continue;
		}
		was_live = forget_live(roster, ids[i]);
		if (err || (member && member->workload == before))
			continue;
		if (member) {
			member->is_judged = false;
		} else if (are_listed || was_live || has_ended(fresh.workload)) {
			fresh.is_new = are_listed && !was_live && !is_settled(fresh.workload);
			nr_new += fresh.is_new;
			roster->members[roster->count++] = fresh;
		} else {
			/* It is an earlier back end's, and lives on under another id. */
			kcgmap_release(fresh.workload);
			continue;
		}
		roster->changed = true;
	}
	if (roster->count > nr_old)
		qsort(roster->members, roster->count, sizeof(struct member), by_id);
	/* What couldn't be described must be listed again. */
	if (failure)
		roster->changes.cursor = 0;
	return failure ?: nr_new;
}

static bool is_live(const struct member *member)
{
	return !has_ended(member->workload);
}

/* A live look-alike stays, since news of any container of its pod may clear it. */
static bool is_done_with(const struct member *member)
{
	return member->is_judged && (member->verdict != VERDICT_LOOK_ALIKE || !is_live(member));
}

static bool is_ended_and_judged(const struct member *member)
{
	return member->is_judged && !is_live(member);
}

static void drop_members(struct roster *roster, bool (*unwanted)(const struct member *))
{
	size_t kept = 0;

	for (size_t i = 0; i < roster->count; i++) {
		if (unwanted(&roster->members[i]))
			kcgmap_release(roster->members[i].workload);
		else
			roster->members[kept++] = roster->members[i];
	}
	roster->count = kept;
}

/*
 * After a move the live workloads are listed again under new ids, so their old ones go.
 * Those that ended just before the move stay, as they can still be named in the file.
 */
static void leave_backend(struct roster *roster)
{
	roster_recall_live(roster);
	for (size_t i = 0; i < roster->count; i++)
		roster_refresh(roster, &roster->members[i]);
	drop_members(roster, is_live);
	dict_clear(&roster->live, NULL);
	roster->nr_unnamed = 0;
}

static size_t batch_of(const struct roster *roster)
{
	return roster->in_batches ? BATCH : SIZE_MAX;
}

static int take_changes(struct roster *roster)
{
	int err = changes_take(&roster->changes, roster->map);

	roster->nr_taken = 0;
	if (!err && roster->changes.moved) {
		leave_backend(roster);
		roster->changed = true;
	}
	return err;
}

int roster_update(struct roster *roster, bool all)
{
	struct changes *changes = &roster->changes;
	size_t count;
	int result;

	if (roster->shelf.count > MAX_SHELVED || roster->count > MAX_MEMBERS) {
		drop_members(roster, is_ended_and_judged);
		shelf_free(&roster->shelf);
		all = true;
	}
	if (all) {
		changes->cursor = 0;
		roster->root_is_right = false;
	}
	roster->changed |= all || roster_is_behind(roster);
	result = all || roster->nr_taken == changes->count ? take_changes(roster) : 0;
	count = MIN(changes->count - roster->nr_taken, batch_of(roster));
	roster->is_current = !roster->nr_taken && count == changes->count;
	if (!count)
		return result;
	result = admit(roster, changes->ids + roster->nr_taken, count, true);
	roster->nr_taken += count;
	return result;
}

bool roster_is_behind(const struct roster *roster)
{
	return roster->nr_taken < roster->changes.count || roster->recalled.count ||
	       !roster->changes.cursor;
}

static int compare_ids(const void *a, const void *b)
{
	return KCG_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Make members of up to @most of @ids, and take those out. Return: whether any wasn't one. */
static bool call_back(struct roster *roster, struct ids *ids, size_t most)
{
	size_t before = roster->count, count = MIN(ids->count, most);

	if (!count)
		return false;
	qsort(ids->all, ids->count, sizeof(*ids->all), compare_ids);
	ids->count -= count;
	admit(roster, ids->all + ids->count, count, false);
	if (!ids->count) {
		free(ids->all);
		ids->all = NULL;
	}
	return roster->count > before;
}

void roster_recall(struct roster *roster, const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->changed_keys.count; i++)
		shelf_find(&roster->shelf, catalog->changed_keys.entries[i]->key,
			   &roster->recalled);
	call_back(roster, &roster->recalled, batch_of(roster));
}

static int64_t live_id(const struct roster *roster, size_t index)
{
	int64_t id;

	memcpy(&id, roster->live.entries[index]->key, sizeof(id));
	return id;
}

void roster_recall_live(struct roster *roster)
{
	struct ids ids = { 0 };

	for (size_t i = 0; i < roster->live.count; i++)
		ids_add(&ids, live_id(roster, i));
	call_back(roster, &ids, SIZE_MAX);
}

static bool has_live_workload(const char *key, const void *context)
{
	const struct roster *roster = context;
	struct ids ids = { 0 };
	bool has = false;

	shelf_find(&roster->shelf, key, &ids);
	for (size_t i = 0; i < ids.count && !has; i++)
		has = dict_find(&roster->live, &ids.all[i], sizeof(ids.all[i]));
	free(ids.all);
	return has;
}

void roster_keep_fresh(struct roster *roster, struct catalog *catalog)
{
	/* One may have ended and been recycled unseen, and would count as unnamed for ever. */
	for (size_t i = roster->live.count; i--;) {
		const struct kcgmap_workload *w = NULL;

		if (*(bool *)dict_at(&roster->live, i) &&
		    kcgmap_describe(roster->map, live_id(roster, i), &w) == -ESTALE)
			forget_live(roster, live_id(roster, i));
		kcgmap_release(w);
	}
	catalog_keep(catalog, has_live_workload, roster);
}

void roster_find(const struct roster *roster, const char *id, struct ids *ids)
{
	shelf_find(&roster->shelf, id, ids);
	for (size_t i = 0; i < roster->count; i++)
		if (same_text(roster->members[i].workload->container_id, id))
			ids_add(ids, roster->members[i].workload->id);
}

/* With mismatched drivers the runtime picks the parent: its own, or that one's. */
static bool is_placed_by_runtime(const struct site *site)
{
	return site->form == FORM_COLON &&
	       (memmem(site->prefix, site->prefix_len, "/containerd.service",
		       strlen("/containerd.service")) ||
		starts_with(site->prefix, "/system.slice/kubepods"));
}

/* How much speaks for @member being in its pod's real cgroup. */
static int credit(const struct member *member)
{
	return 8 * (member->site.kind == SITE_EXPECTED) + 4 * is_placed_by_runtime(&member->site) +
	       2 * !!member->names.container_id +
	       !!(member->workload->flags & KCGMAP_WORKLOAD_VERIFIED);
}

static bool is_surer(const struct member *a, const struct member *b)
{
	if (credit(a) != credit(b))
		return credit(a) > credit(b);
	/* A user's cgroups lie deeper than the kubelet's, and a copy is younger than its original. */
	if (a->site.prefix_len != b->site.prefix_len)
		return a->site.prefix_len < b->site.prefix_len;
	return a->workload->created_ns < b->workload->created_ns;
}

static void find_names(const struct roster *roster, struct member *member, const struct node *node,
		       struct catalog *catalog)
{
	member->site = site_of(node, member->workload);
	member->verdict = VERDICT_ELSEWHERE;
	member->trust = TRUST_NONE;
	member->is_home = false;
	/* One in an unexpected place may be a copy, whose original is in a later batch. */
	member->is_judged = !site_is_ours(&member->site) || member->site.kind == SITE_EXPECTED ||
			    !roster_is_behind(roster);
	if (!site_is_ours(&member->site) || !member->is_judged)
		return;
	member->trust = catalog_find(catalog, member->workload, &member->names);
	member->verdict = member->trust && member->names.pod_uid ? VERDICT_KNOWN : VERDICT_UNKNOWN;
}

/*
 * The kubelet's cgroupRoot may be unknown or wrong, so a pod may be anywhere, but
 * only in one place. And once pods are seen where they are expected, a UID alone
 * is too little for one that is elsewhere: a source must know its container too.
 */
static bool is_look_alike(const struct member *member, const struct member *home,
			  bool root_is_right)
{
	const struct site *here = &member->site, *there = &home->site;

	if (here->kind == SITE_EXPECTED)
		return false;
	if (here->prefix_len != there->prefix_len ||
	    memcmp(here->prefix, there->prefix, here->prefix_len))
		return true;
	return root_is_right && !home->names.container_id;
}

static struct member *surest(const struct dict *members, const char *key)
{
	struct member **member = dict_find_text(members, key);

	return member ? *member : NULL;
}

/*
 * When the drivers come to differ, a pod's new containers start apart from its
 * old ones. A copy there would repeat the id of a container in a surer place.
 */
static bool has_moved(const struct member *member, const struct dict *containers)
{
	return is_placed_by_runtime(&member->site) &&
	       surest(containers, member->names.container_id) == member;
}

static void keep_surest(struct dict *members, const char *key, struct member *member)
{
	const struct member *rival = surest(members, key);

	if (key && (!rival || is_surer(member, rival)))
		*(struct member **)dict_get_text(members, key, sizeof(member)) = member;
}

/*
 * Only a member in an unexpected place can be a look-alike, and its original may
 * have been shelved. Return: whether any was called back.
 */
static bool call_back_rivals(struct roster *roster)
{
	struct ids ids = { 0 };

	for (size_t i = 0; i < roster->count; i++) {
		const struct member *member = &roster->members[i];

		if (member->verdict != VERDICT_KNOWN || member->site.kind == SITE_EXPECTED)
			continue;
		shelf_find_home(&roster->shelf, member->names.pod_uid, &ids);
		shelf_find(&roster->shelf, member->names.container_id, &ids);
	}
	return call_back(roster, &ids, SIZE_MAX);
}

void roster_judge(struct roster *roster, const struct node *node, struct catalog *catalog)
{
	/* By pod UID and by container id, the member that is surest to be the real one. */
	struct dict homes = { 0 }, containers = { 0 };
	struct member *member, *end;

	do {
		for (size_t i = 0; i < roster->count; i++)
			find_names(roster, &roster->members[i], node, catalog);
	} while (call_back_rivals(roster));
	roster->changed = false;
	end = roster->members + roster->count;
	for (member = roster->members; member < end; member++) {
		if (member->verdict != VERDICT_KNOWN)
			continue;
		roster->root_is_right |= member->site.kind == SITE_EXPECTED;
		keep_surest(&homes, member->names.pod_uid, member);
		keep_surest(&containers, member->names.container_id, member);
	}
	for (member = roster->members; member < end; member++)
		if (member->verdict == VERDICT_KNOWN && !has_moved(member, &containers) &&
		    is_look_alike(member, surest(&homes, member->names.pod_uid),
				  roster->root_is_right))
			member->verdict = VERDICT_LOOK_ALIKE;
	for (size_t i = 0; i < homes.count; i++)
		(*(struct member **)dict_at(&homes, i))->is_home = true;
	dict_clear(&homes, NULL);
	dict_clear(&containers, NULL);
}

static bool is_unnamed(const struct member *member)
{
	return member_is_ours(member) && is_live(member) && !member->workload->pod;
}

size_t roster_count_unnamed(const struct roster *roster)
{
	size_t count = roster->nr_unnamed;

	for (size_t i = 0; i < roster->count; i++)
		count += is_unnamed(&roster->members[i]);
	return count;
}

void roster_shelve(struct roster *roster)
{
	for (size_t i = 0; i < roster->count; i++) {
		const struct member *member = &roster->members[i];
		const struct kcgmap_workload *w = member->workload;
		const char *uid = w->pod_uid ?: member->trust ? member->names.pod_uid : NULL;

		if (!is_done_with(member) || member->verdict == VERDICT_ELSEWHERE)
			continue;
		if (is_live(member)) {
			*(bool *)dict_get(&roster->live, &w->id, sizeof(w->id),
					  sizeof(bool)) = is_unnamed(member);
			roster->nr_unnamed += is_unnamed(member);
		}
		shelf_add(&roster->shelf, uid, w->id);
		shelf_add(&roster->shelf, w->container_id, w->id);
		if (member->is_home)
			shelf_set_home(&roster->shelf, uid, w->id);
	}
	drop_members(roster, is_done_with);
	roster->members = xreallocarray(roster->members, roster->count + 1, sizeof(struct member));
}

bool member_merge(const struct member *member, struct kcgmap_workload *merged)
{
	/* Where the cgroup tells these, it has the last word. */
	unsigned int keep = NAMES_BIT(POD_UID) | NAMES_BIT(QOS);

	*merged = *member->workload;
	if (member->verdict != VERDICT_KNOWN)
		return false;
	/* The runtime may spell it otherwise than the API did to an earlier daemon. */
	if (member->trust != TRUST_API)
		keep |= NAMES_BIT(IMAGE);
	merged->flags |= KCGMAP_WORKLOAD_VERIFIED;
	names_merge(merged, &member->names, NAMES_ALL, ~keep);
	return !names_equal(merged, member->workload);
}
