// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "classify.h"
#include "shared/util.h"
#include "shared/view.h"
#include "sync/strays.h"

struct search {
	const struct roster *roster;
	const struct node *node;
	const struct catalog *catalog;
	const struct cgroup_mount *mount;
	struct dict by_cgroup;
	struct dict *paths;
	struct dict ids; /* of the strays, since a helper's cgroup may have the same one */
	const struct kcgmap_workload *first;
	char *first_cgroup;
	bool first_is_bare;
};

/* A cgroup v1 has no such file, but a runtime removes the cgroup when the container exits. */
static bool is_running(const char *dir)
{
	char *events = file_read("%s/cgroup.events", dir);
	bool running = !events || !strstr(events, "populated 0");

	free(events);
	return running;
}

/*
 * Then the cgroup in @here is a helper's. If not, the container's processes were moved there. A
 * workload in @here itself is left from an earlier setting, and has no threads any more.
 */
static bool runs_elsewhere(const struct search *search, const char *id, const char *here)
{
	struct ids ids = { 0 };
	bool runs = false;

	roster_find(search->roster, id, &ids);
	for (size_t i = 0; i < ids.count && !runs; i++) {
		const struct kcgmap_workload *workload;

		if (kcgmap_describe(search->roster->map, ids.all[i], &workload))
			continue;
		if (same_text(workload->container_id, id) && !has_ended(workload)) {
			char *dir = cgroup_dir(search->mount, workload->cgroup);

			runs = !dir || (strcmp(dir, here) && is_running(dir));
			free(dir);
		}
		kcgmap_release(workload);
	}
	free(ids.all);
	return runs;
}

static const struct kcgmap_workload *container_in(const struct search *search, const char *path)
{
	const struct kcgmap_workload **by_cgroup = dict_find_text(&search->by_cgroup, path);
	const char *id = find_container_id(strrchr(path, '/') ?: "");

	if (by_cgroup)
		return *by_cgroup;
	return id ? catalog_container(search->catalog, id, KCG_CONTAINER_ID_LEN) : NULL;
}

/* Below any other, a user could make a cgroup with a real container's id. */
static bool is_owned_by_node(const struct node *node, const char *dir)
{
	struct stat st;

	return !stat(dir, &st) && (!st.st_uid || st.st_uid == node->owner);
}

static int visit(const struct kcg_visit *cgroup, void *context)
{
	const char *path = kcg_path_below(cgroup->path, cgroup->hierarchy->mount_root);
	const char *name = strrchr(cgroup->path, '/');
	const struct kcgmap_workload *names;
	struct search *search = context;
	struct kcg_identity identity;
	bool bare;

	/* CRI-O's monitor and systemd's mount units are named after a container too. */
	if (kcg_classify(cgroup->path, strlen(cgroup->path), &identity) ||
	    strstr(name, "conmon-") || ends_with(name, ".mount"))
		return KCG_WALK_SKIP;
	names = container_in(search, path);
	if (!names)
		return is_owned_by_node(search->node, cgroup->dir) ? 0 : KCG_WALK_SKIP;
	/* On a node without pod cgroups, these become workloads once the module is told so. */
	bare = kcg_classify_bare(path, strlen(path), 0, &identity);
	if ((bare && !setting_is_true(&search->node->settings, SET_CGROUPS_PER_QOS)) ||
	    !is_running(cgroup->dir) || runs_elsewhere(search, names->container_id, cgroup->dir))
		return KCG_WALK_SKIP;
	dict_get_text(&search->ids, names->container_id, 0);
	dict_get_text(search->paths, cgroup->path, 0);
	if (!search->first) {
		search->first = names;
		search->first_cgroup = xstrdup(cgroup->path);
		search->first_is_bare = bare;
	}
	return KCG_WALK_SKIP;
}

static void explain(const struct search *search, struct catalog *catalog, char **message)
{
	struct kcgmap_workload names = { 0 };

	catalog_find(catalog, search->first, &names);
	set_string(
		message,
		"no pod is found in the cgroup path of %zu running container%s, such as %s/%s/%s in %s; %s",
		search->ids.count, plural(search->ids.count), names.pod_namespace ?: "-",
		names.pod ?: "-", names.container ?: "-", search->first_cgroup,
		search->first_is_bare ?
			"if the kubelet has no pod cgroups, give --cgroups-per-qos=false" :
			"kcgmap doesn't know this layout, so please report the path");
}

size_t strays_find(const struct roster *roster, const struct node *node, struct catalog *catalog,
		   struct dict *paths, char **message)
{
	const struct cgroup_mount *mount = cgroup_mount_main(&node->mounts);
	struct kcg_hierarchy tree = { .mount_root = node->settings.value[SET_NODE_CGROUP] };
	struct search search = {
		.roster = roster, .node = node, .catalog = catalog, .mount = mount, .paths = paths
	};
	size_t count;

	dict_clear(paths, NULL);
	catalog_list_cgroups(catalog, &search.by_cgroup);
	if (mount && tree.mount_root) {
		tree.mount_dir = cgroup_dir(mount, tree.mount_root);
		kcg_walk(&tree, visit, &search);
	}
	count = search.ids.count;
	if (count)
		explain(&search, catalog, message);
	dict_clear(&search.ids, NULL);
	dict_clear(&search.by_cgroup, NULL);
	free(search.first_cgroup);
	free(tree.mount_dir);
	return count;
}

bool strays_are_likely(const struct roster *roster, const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->changed_keys.count; i++) {
		const char *id = catalog->changed_keys.entries[i]->key;
		struct ids ids = { 0 };

		if (!catalog_may_lack_pod(catalog, id))
			continue;
		roster_find(roster, id, &ids);
		free(ids.all);
		if (!ids.count)
			return true;
	}
	return false;
}

void strays_mark(const struct dict *paths, struct kcgmap *map,
		 void (*mark)(uint32_t hierarchy, uint64_t id, void *context), void *context)
{
	struct kcg_cgroup_view view;

	if (!paths->count)
		return;
	kcg_cgroup_view_load(&view, &(struct kcg_names){});
	for (size_t i = 0; i < paths->count; i++) {
		for (const struct kcg_hierarchy *h = view.hierarchies;
		     h < view.hierarchies + view.count; h++) {
			char dir[PATH_MAX];
			struct stat st;

			if (kcg_mounted_path(h, paths->entries[i]->key, dir) && !stat(dir, &st) &&
			    kcgmap_lookup_cgroup(map, h->id, st.st_ino) != -ENODATA)
				mark(h->id, st.st_ino, context);
		}
	}
	kcg_cgroup_view_free(&view);
}
