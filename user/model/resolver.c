// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "classify.h"
#include "model/open.h"
#include "model/resolver.h"
#include "model/snapshot.h"
#include "shared/names_file.h"
#include "shared/util.h"
#include "shared/view.h"
#include "shared/workload.h"

#define SCOPE ".scope"
#define NOT_KNOWN "it is on another node, or ended too long ago or before kcgmap ran"

/* A workload under its container's id or under its pod's UID. */
struct entry {
	const char *id;
	const struct kcgmap_workload *workload;
};

/* Sorted by id. */
struct id_index {
	struct entry *entries;
	size_t count;
};

struct resolver {
	struct kcgmap *map;
	struct kcgmap *tree; /* a handle on the fallback, opened when a key first needs it */
	int hierarchy;

	/* All workloads. They are listed when a key first needs them, and after each change. */
	bool listed;
	struct snapshot snapshot;
	struct id_index containers, pods;
	bool has_bare_containers; /* some run outside any pod's cgroup */

	/* What the workloads and the daemon's file show of the node, for paths that show no pod. */
	struct kcg_nodes nodes;
	struct kcg_names names;
	struct stat names_version;

	/* What the last match points to. */
	const struct kcgmap_workload *described;
	struct kcgmap_workload made_up;
	char *made_up_cgroup, *made_up_id;
};

struct resolver *resolver_new(struct kcgmap *map, int hierarchy)
{
	struct resolver *r = xcalloc(1, sizeof(*r));

	r->map = map;
	r->hierarchy = hierarchy;
	return r;
}

static void forget_match(struct resolver *r)
{
	kcgmap_release(r->described);
	free(r->made_up_cgroup);
	free(r->made_up_id);
	r->described = NULL;
	r->made_up_cgroup = r->made_up_id = NULL;
}

void resolver_free(struct resolver *r)
{
	forget_match(r);
	snapshot_free(&r->snapshot);
	free(r->containers.entries);
	free(r->pods.entries);
	kcgmap_close(r->tree);
	kcg_names_free(&r->names);
	free(r);
}

static int by_id(const void *a, const void *b)
{
	return strcasecmp(((const struct entry *)a)->id, ((const struct entry *)b)->id);
}

static void fill_index(struct id_index *index, const struct snapshot *snapshot, bool by_pod)
{
	index->entries = xreallocarray(index->entries, snapshot->count + 1, sizeof(struct entry));
	index->count = 0;
	for (size_t i = 0; i < snapshot->count; i++) {
		const struct kcgmap_workload *w = snapshot->workloads[i];
		const char *id = by_pod ? w->pod_uid : w->container_id;

		if (id)
			index->entries[index->count++] = (struct entry){ id, w };
	}
	qsort(index->entries, index->count, sizeof(struct entry), by_id);
}

/* Return: NULL, or why the workloads can't be listed. */
static const char *refresh(struct resolver *r)
{
	struct kcg_identity identity;
	int err;

	if (r->listed && !kcgmap_wait(r->map, 0))
		return NULL;
	snapshot_free(&r->snapshot);
	err = snapshot_take(&r->snapshot, r->map);
	r->listed = !err;
	fill_index(&r->containers, &r->snapshot, false);
	fill_index(&r->pods, &r->snapshot, true);
	r->has_bare_containers = false;
	for (size_t i = 0; i < r->snapshot.count; i++) {
		const struct kcgmap_workload *w = r->snapshot.workloads[i];

		if (!kcg_classify(w->cgroup, strlen(w->cgroup), &identity))
			r->has_bare_containers = true;
		else if (!kcg_made_by_user(w))
			kcg_nodes_observe(&r->nodes, w->cgroup, &identity);
	}
	return err ? explain_failure(r->map, err) : NULL;
}

/* The entries whose id starts with the @len bytes at @id. */
static struct id_index starting_with(const struct id_index *index, const char *id, size_t len)
{
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strncasecmp(index->entries[middle].id, id, len) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < index->count && !strncasecmp(index->entries[high].id, id, len))
		high++;
	return (struct id_index){ index->entries + low, high - low };
}

/* Those whose id is no more than that. They sort first. */
static struct id_index exactly(const struct id_index *index, const char *id, size_t len)
{
	struct id_index found = starting_with(index, id, len);

	while (found.count && found.entries[found.count - 1].id[len])
		found.count--;
	return found;
}

/**
 * struct choice - the workload that fits a key best
 * @workload: NULL if there is none
 * @fit: 0 if its cgroup is unlike the key's path, 1 if the path is only the
 *	cgroup's tail, and else the length of the cgroup, which ends the path
 */
struct choice {
	const struct kcgmap_workload *workload;
	size_t fit;
};

/* Tools print a path with its mount point, without the first '/', or from a namespace's root. */
static size_t fit_of(const char *cgroup, size_t cgroup_len, const char *path, size_t len)
{
	size_t common = cgroup_len < len ? cgroup_len : len;
	const char *tail = cgroup + cgroup_len - common;

	if (!common || memcmp(tail, path + len - common, common))
		return 0;
	if (common + 1 >= cgroup_len)
		return cgroup_len;
	return *tail == '/' || tail[-1] == '/';
}

/*
 * Any user can make a cgroup with a real container's id in its name, so among
 * equal fits a workload that the daemon has verified comes first.
 */
static unsigned int rank_of(const struct kcgmap_workload *w)
{
	return 4 * !!(w->flags & KCGMAP_WORKLOAD_VERIFIED) + 2 * !has_ended(w) + !w->container_id;
}

/* @path ends with the cgroup of the pod or container, and may be empty. */
static struct choice choose(struct id_index found, bool by_pod, const char *path, size_t len)
{
	struct choice best = {};

	for (size_t i = 0; i < found.count; i++) {
		const struct kcgmap_workload *w = found.entries[i].workload;
		size_t cgroup_len = by_pod ? pod_cgroup_len(w->cgroup) : strlen(w->cgroup);
		size_t fit = fit_of(w->cgroup, cgroup_len, path, len);

		if (!best.workload || fit > best.fit ||
		    (fit == best.fit && rank_of(w) > rank_of(best.workload)))
			best = (struct choice){ w, fit };
	}
	return best;
}

/* Describe the pod of @w, or its container @container_id if that isn't NULL. */
static const struct kcgmap_workload *pod_of(struct resolver *r, const struct kcgmap_workload *w,
					    const char *container_id)
{
	if (!w->container_id && !container_id)
		return w;
	if (container_id)
		r->made_up_id = xstrndup(container_id, KCG_CONTAINER_ID_LEN);
	else
		r->made_up_cgroup = pod_cgroup(w);
	r->made_up = *w;
	r->made_up.id = -ESRCH;
	r->made_up.container_id = r->made_up_id;
	r->made_up.cgroup = r->made_up_cgroup;
	r->made_up.container = r->made_up.image = NULL;
	return &r->made_up;
}

static struct choice choose_pod(const struct resolver *r, const char *uid, size_t uid_len,
				const char *path, size_t len)
{
	struct id_index found = exactly(&r->pods, uid, uid_len);

	if (!found.count) {
		char *plain = key_plain_uid(uid, uid_len);

		found = exactly(&r->pods, plain, strlen(plain));
		free(plain);
	}
	return choose(found, true, path, len);
}

static const char *resolve_id(struct resolver *r, const struct key *key, struct match *match)
{
	const char *failure = refresh(r);
	struct id_index found;
	struct choice pod;

	if (failure)
		return failure;
	pod = choose_pod(r, key->text, key->len, "", 0);
	if (pod.workload) {
		match->workload = pod_of(r, pod.workload, NULL);
		return NULL;
	}
	if (key->kind == KEY_POD_UID)
		return "no such pod is known: " NOT_KNOWN;
	found = starting_with(&r->containers, key->text, key->len);
	if (!found.count)
		return "no such container is known: " NOT_KNOWN;
	if (by_id(&found.entries[0], &found.entries[found.count - 1]))
		return "the ids of several containers start with this; give more digits";
	match->workload = choose(found, false, "", 0).workload;
	return NULL;
}

/* The container id at the end of a segment of a path, or NULL. */
static const char *id_in_segment(const char *segment, size_t len)
{
	const char *id;

	if (len > strlen(SCOPE) && !memcmp(segment + len - strlen(SCOPE), SCOPE, strlen(SCOPE)))
		len -= strlen(SCOPE);
	if (len < KCG_CONTAINER_ID_LEN)
		return NULL;
	id = segment + len - KCG_CONTAINER_ID_LEN;
	return strspn(id, "0123456789abcdef") >= KCG_CONTAINER_ID_LEN ? id : NULL;
}

/* Step *@end to the end of the next segment of @path that has a container id, and return that. */
static const char *next_container_id(const char *path, size_t len, size_t *end)
{
	const char *id = NULL;

	while (!id && *end < len) {
		const char *segment = path + *end + (path[*end] == '/');
		const char *slash = memchr(segment, '/', path + len - segment);

		*end = slash ? (size_t)(slash - path) : len;
		id = id_in_segment(segment, path + *end - segment);
	}
	return id;
}

static struct choice choose_container(const struct resolver *r, const char *id, const char *path,
				      size_t len)
{
	return choose(exactly(&r->containers, id, KCG_CONTAINER_ID_LEN), false, path, len);
}

/*
 * Find the outermost container whose cgroup is part of @path. This also serves
 * where the path's form doesn't show a pod: on a node without pod cgroups, and
 * for a path that has lost its start.
 */
static struct choice find_container(const struct resolver *r, const char *path, size_t len,
				    size_t *end)
{
	struct choice choice = {};
	const char *id;

	for (*end = 0; !choice.fit && (id = next_container_id(path, len, end));)
		choice = choose_container(r, id, path, *end);
	return choice;
}

static const char *match_path(struct match *match, struct choice choice, size_t cgroup_end,
			      size_t end)
{
	match->workload = choice.workload;
	/* The mount point keeps the slash that follows it. */
	match->start = choice.fit > 1 && choice.fit < cgroup_end ? cgroup_end - choice.fit + 1 : 0;
	match->end = end;
	return NULL;
}

static const char *resolve_pod_path(struct resolver *r, const char *path,
				    const struct kcg_identity *identity, struct match *match)
{
	const char *id = identity->container_id ? path + identity->container_id : NULL;
	struct choice choice = id ? choose_container(r, id, path, identity->len) :
				    (struct choice){};

	if (choice.workload)
		return match_path(match, choice, identity->len, identity->len);
	choice = choose_pod(r, path + identity->uid, identity->uid_len, path, identity->pod_len);
	if (!choice.workload)
		return "its pod is not known: " NOT_KNOWN;
	choice.workload = pod_of(r, choice.workload, id);
	return match_path(match, choice, identity->pod_len, identity->len);
}

/* @path has no leading "/..". A path that shows no pod leaves @match empty. */
static const char *resolve_rest(struct resolver *r, const char *path, size_t len,
				struct match *match)
{
	struct kcg_identity identity;
	bool in_pod = len <= UINT32_MAX && kcg_classify(path, len, &identity);
	struct choice container;
	const char *failure;
	size_t end = 0;

	if (!in_pod && !next_container_id(path, len, &end))
		return NULL;
	failure = refresh(r);
	if (failure)
		return failure;
	container = find_container(r, path, in_pod ? identity.len : len, &end);
	if (container.fit)
		return match_path(match, container, end, end);
	if (in_pod)
		return resolve_pod_path(r, path, &identity, match);
	return r->has_bare_containers ? "no such container is known: " NOT_KNOWN : NULL;
}

static const char *resolve_path(struct resolver *r, const struct key *key, struct match *match)
{
	size_t ups = key_path_ups(key->text, key->len);
	const char *failure = resolve_rest(r, key->text + ups, key->len - ups, match);

	if (match->workload) {
		match->start += match->start ? ups : 0;
		match->end += ups;
		return NULL;
	}
	if (ups)
		return key_namespace_advice;
	if (!failure && key->text[0] != '/')
		return "no known pod's cgroup ends like this; give the whole path, from its first /";
	return failure;
}

static const char *describe(struct resolver *r, int64_t answer, struct match *match)
{
	if (answer > 0)
		answer = kcgmap_describe(r->map, answer, &r->described);
	match->workload = r->described;
	return answer ? explain_failure(r->map, answer) : NULL;
}

static const char *resolve_pid(struct resolver *r, pid_t pid, uint64_t ns, struct match *match)
{
	int64_t answer = kcgmap_lookup_at(r->map, pid, ns);

	/* Blame the time only if the pid has an answer without it. */
	if (answer >= 0 || ns == RESOLVE_LATEST || kcgmap_lookup(r->map, pid) < 0)
		return describe(r, answer, match);
	if (answer == -ESTALE)
		return "not known for that time: it has been used again or moved since, or the module was loaded later";
	return "its process started too close to that time to tell without the module";
}

/* Where all the node's processes are in the root of cgroup v2, ids must be v1's. */
static int usual_hierarchy(struct kcgmap *map)
{
	struct kcgmap_cgroup *cgroups;
	ssize_t count = kcgmap_list_cgroups(map, KCGMAP_HIERARCHY_V2, &cgroups);

	free(cgroups);
	return count == 0 || count == 1 ? KCGMAP_HIERARCHY_PERF : KCGMAP_HIERARCHY_V2;
}

/*
 * A table has only the cgroups that have held a thread, which a pod's own seldom has.
 * The fallback knows them all, from the cgroup tree and the names file.
 */
static bool resolve_threadless(struct resolver *r, uint64_t id, struct match *match)
{
	const struct kcgmap_workload *w;

	if (kcgmap_get_backend(r->map) == KCGMAP_BACKEND_PROCFS)
		return false;
	r->tree = r->tree ?: kcgmap_open(KCGMAP_NO_MODULE);
	if (!r->tree ||
	    kcgmap_describe(r->tree, kcgmap_lookup_cgroup(r->tree, r->hierarchy, id), &w))
		return false;
	resolve_rest(r, w->cgroup, strlen(w->cgroup), match);
	kcgmap_release(w);
	return match->workload;
}

static const char *resolve_cgroup_id(struct resolver *r, uint64_t id, struct match *match)
{
	int64_t answer;

	if (r->hierarchy == RESOLVE_USUAL_HIERARCHY)
		r->hierarchy = usual_hierarchy(r->map);
	answer = kcgmap_lookup_cgroup(r->map, r->hierarchy, id);
	if (answer == -ESRCH && resolve_threadless(r, id, match))
		return NULL;
	if (answer == -ESRCH)
		return "no such cgroup is known: no thread has run in it, it was removed too long ago, or it is another hierarchy's (see --hierarchy)";
	/* The root is in no pod, so it gets this answer for no reason of its own. */
	if (answer == -EOPNOTSUPP &&
	    kcgmap_lookup_cgroup(r->map, r->hierarchy, KCG_ROOT_CGROUP_ID) == -EOPNOTSUPP)
		return "no pod can be seen in that hierarchy, so its cgroups may hold any pod's threads; ask by pid, or by an id of another hierarchy (see --hierarchy)";
	return describe(r, answer, match);
}

static int answer_for_path(const struct resolver *r, const char *path)
{
	struct kcg_identity identity;

	return path ? kcg_finding_answer(kcg_names_judge(&r->names, &r->nodes, path, &identity)) :
		      0;
}

const char *resolver_doubt(struct resolver *r, const struct key *key)
{
	const char *failure, *below;
	struct kcg_names names;
	char *path;
	int answer;

	if (key->kind != KEY_PATH)
		return NULL;
	failure = refresh(r);
	if (failure)
		return failure;
	if (kcg_names_read_newer(&r->names_version, &names) > 0) {
		kcg_names_free(&r->names);
		r->names = names;
		if (names.layout)
			kcg_nodes_tell(&r->nodes, names.node_root, names.layout);
	}
	path = xstrndup(key->text, key->len);
	below = kcg_path_below(path, "/sys/fs/cgroup");
	answer = answer_for_path(r, below ?: path);
	/* A v1 hierarchy is mounted one level further down. */
	if (!answer && below && *below)
		answer = answer_for_path(r, strchr(below + 1, '/'));
	free(path);
	return answer ? explain_failure(r->map, answer) : NULL;
}

const char *resolve(struct resolver *r, const struct key *key, uint64_t ns, struct match *match)
{
	forget_match(r);
	*match = (struct match){};
	switch (key->kind) {
	case KEY_PID:
		return resolve_pid(r, key->number, ns, match);
	case KEY_CGROUP_ID:
		return resolve_cgroup_id(r, key->number, match);
	case KEY_PATH:
		return resolve_path(r, key, match);
	default:
		return resolve_id(r, key, match);
	}
}
