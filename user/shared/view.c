// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/util.h"
#include "shared/view.h"

#define OWN_CGROUPS "/proc/thread-self/cgroup"

static bool has_word(const char *list, const char *word, size_t len)
{
	for (;; list++) {
		size_t n = strcspn(list, ",");

		if (n == len && !memcmp(list, word, len))
			return true;
		list += n;
		if (!*list)
			return false;
	}
}

/* The module asks v2 first, then the controllers in the kernel's order. */
static unsigned int rank_of(const struct kcg_membership *line)
{
	static const char *const order[] = {
		"cpuset",  "cpu",	 "cpuacct",  "blkio",	"memory", "devices", "freezer",
		"net_cls", "perf_event", "net_prio", "hugetlb", "pids",	  "rdma",    "misc",
	};
	unsigned int i;

	if (!line->hierarchy)
		return 0;
	for (i = 0; i < sizeof(order) / sizeof(order[0]); i++)
		if (has_word(line->controllers, order[i], strlen(order[i])))
			break;
	return i + 1;
}

bool kcg_next_membership(char **text, struct kcg_membership *line)
{
	while (*text) {
		char *rest = strsep(text, "\n");
		uint64_t id;

		if (!kcg_parse_u64(strsep(&rest, ":"), &id))
			continue;
		line->hierarchy = id;
		line->controllers = strsep(&rest, ":");
		line->path = rest;
		/* A name comes after the controllers. */
		if (rest && strncmp(line->controllers, "name=", strlen("name=")))
			return true;
	}
	return false;
}

uint64_t kcg_namespace(const char *kind)
{
	char path[64];
	struct stat st;

	snprintf(path, sizeof(path), "/proc/thread-self/ns/%s", kind);
	return stat(path, &st) ? 0 : st.st_ino;
}

static bool join(char out[static PATH_MAX], const char *head, size_t head_len, const char *tail)
{
	if (head_len == 1 && *head == '/')
		head_len = 0;
	if (!*tail || !strcmp(tail, "/"))
		tail = head_len ? "" : "/";
	return snprintf(out, PATH_MAX, "%.*s%s", (int)head_len, head, tail) < PATH_MAX;
}

/* Take the leading "/.." segments off *@path and count them. */
static unsigned int take_ups(const char **path)
{
	unsigned int ups = 0;

	for (; !strncmp(*path, "/..", 3) && (!(*path)[3] || (*path)[3] == '/'); *path += 3)
		ups++;
	return ups;
}

bool kcg_host_path(const struct kcg_hierarchy *h, const char *path, char host[static PATH_MAX])
{
	size_t len;

	if (!h->ns_root)
		return false;
	len = strlen(h->ns_root);
	for (unsigned int ups = take_ups(&path); ups; ups--) {
		if (len <= 1)
			return false;
		len = (const char *)memrchr(h->ns_root, '/', len) - h->ns_root;
	}
	return join(host, h->ns_root, len, path);
}

bool kcg_mounted_path(const struct kcg_hierarchy *h, const char *host, char dir[static PATH_MAX])
{
	const char *below = h->mount_dir ? kcg_path_below(host, h->mount_root) : NULL;

	return below && join(dir, h->mount_dir, strlen(h->mount_dir), below);
}

bool kcg_parse_mount(char *line, struct kcg_mount *mount)
{
	char *tail = strstr(line, " - cgroup"), *root;
	const char *type;

	if (!tail || !kcg_parse_u64(strsep(&line, " "), &mount->id))
		return false;
	*tail = '\0';
	tail += strlen(" - ");
	type = strsep(&tail, " ");
	strsep(&tail, " ");
	mount->options = strcmp(type, "cgroup2") ? tail ?: "" : NULL;
	strsep(&line, " ");
	strsep(&line, " ");
	root = strsep(&line, " ");
	if (!line)
		return false;
	mount->root = kcg_unescape(root);
	mount->dir = kcg_unescape(strsep(&line, " "));
	return true;
}

uint64_t kcg_top_cgroup(const struct kcg_mount *mount)
{
	int fd = open(mount->dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char path[64], *info = NULL;
	const char *field = NULL;
	uint64_t id = 0;
	struct stat st;

	if (fd < 0)
		return 0;
	snprintf(path, sizeof(path), "/proc/thread-self/fdinfo/%d", fd);
	if (!kcg_read_file(AT_FDCWD, path, &info))
		field = strstr(info, "mnt_id:");
	if (field && strtoull(field + strlen("mnt_id:"), NULL, 10) == mount->id && !fstat(fd, &st))
		id = st.st_ino;
	free(info);
	close(fd);
	return id;
}

static const char *known_path(const struct kcg_names *names, uint32_t hierarchy, uint64_t id)
{
	const struct kcg_named_cgroup *c = kcg_names_cgroup(names, hierarchy, id);

	if (id == KCG_ROOT_CGROUP_ID)
		return "/";
	if (!c)
		return NULL;
	return c->path ?: kcg_names_workload(names, c->workload)->cgroup;
}

/* If @path ends with the segments of @tail, set @h's namespace root to what is before them. */
static int set_ns_root(struct kcg_hierarchy *h, const char *path, const char *tail)
{
	size_t len = strlen(path), tail_len = strcmp(tail, "/") ? strlen(tail) : 0;

	if (tail_len > len || memcmp(path + len - tail_len, tail, tail_len))
		return 0;
	h->ns_root = len > tail_len ? strndup(path, len - tail_len) : strdup("/");
	return h->ns_root ? 0 : -ENOMEM;
}

static int learn_from_mount(struct kcg_hierarchy *h, const struct kcg_mount *mount,
			    const struct kcg_names *names)
{
	const char *down = mount->root, *root;
	uint64_t id = kcg_top_cgroup(mount);
	char resolved[PATH_MAX];

	if (!id)
		return 0;
	if (kcg_host_path(h, mount->root, resolved))
		root = resolved;
	else
		root = known_path(names, h->id, id);
	if (!root)
		return 0;
	if (!h->ns_root && !take_ups(&down) && set_ns_root(h, root, down))
		return -ENOMEM;
	if (h->mount_root && strlen(h->mount_root) <= strlen(root))
		return 0;
	free(h->mount_root);
	free(h->mount_dir);
	h->mount_root = strdup(root);
	h->mount_dir = strdup(mount->dir);
	return h->mount_root && h->mount_dir ? 0 : -ENOMEM;
}

static bool is_mount_of(const struct kcg_hierarchy *h, const struct kcg_mount *mount)
{
	if (!h->id || !mount->options)
		return !h->id && !mount->options;
	return has_word(mount->options, h->controllers, strcspn(h->controllers, ","));
}

static int read_mounts(struct kcg_cgroup_view *view, const struct kcg_names *names)
{
	char *text, *rest;
	int err = kcg_read_file(AT_FDCWD, "/proc/thread-self/mountinfo", &text);

	for (rest = text; !err && rest;) {
		struct kcg_mount mount;

		if (!kcg_parse_mount(strsep(&rest, "\n"), &mount))
			continue;
		for (size_t i = 0; !err && i < view->count; i++)
			if (is_mount_of(&view->hierarchies[i], &mount))
				err = learn_from_mount(&view->hierarchies[i], &mount, names);
	}
	free(text);
	return err;
}

struct search {
	struct kcg_hierarchy *hierarchy;
	const char *own_path; /* from the namespace's root */
	char line[16]; /* this thread's id between newlines */
};

static int look_for_self(const struct kcg_visit *cgroup, void *context)
{
	const struct search *search = context;
	char path[PATH_MAX], *threads;
	int err = 0;

	if (search->hierarchy->ns_root ||
	    !join(path, cgroup->dir, strlen(cgroup->dir),
		  cgroup->hierarchy->id ? "/tasks" : "/cgroup.threads") ||
	    kcg_read_file(AT_FDCWD, path, &threads))
		return 0;
	if (strstr(threads, search->line) ||
	    !strncmp(threads, search->line + 1, strlen(search->line + 1)))
		err = set_ns_root(search->hierarchy, cgroup->path, search->own_path);
	free(threads);
	return err;
}

/*
 * A mount from above the namespace's root doesn't say which way that root lies.
 * The cgroup that lists this thread does, given its path from that root.
 */
static int find_ns_roots(struct kcg_cgroup_view *view, char *own_cgroups)
{
	struct kcg_membership line;
	struct search search;
	int err = 0;

	snprintf(search.line, sizeof(search.line), "\n%d\n", (int)syscall(SYS_gettid));
	while (!err && kcg_next_membership(&own_cgroups, &line)) {
		search.hierarchy = (struct kcg_hierarchy *)kcg_cgroup_view_find(view,
										line.hierarchy);
		search.own_path = line.path;
		if (search.hierarchy && !search.hierarchy->ns_root && !take_ups(&search.own_path))
			err = kcg_walk(search.hierarchy, look_for_self, &search);
	}
	return err;
}

static int by_rank(const void *a, const void *b)
{
	const struct kcg_hierarchy *x = a, *y = b;

	return KCG_COMPARE(x->rank, y->rank);
}

static int add_hierarchies(struct kcg_cgroup_view *view, char *own_cgroups)
{
	bool initial = view->cgroup_ns == KCG_INITIAL_CGROUP_NS;
	struct kcg_membership line;

	while (view->count < KCG_MAX_HIERARCHIES && kcg_next_membership(&own_cgroups, &line)) {
		struct kcg_hierarchy *h = &view->hierarchies[view->count++];

		h->id = line.hierarchy;
		h->rank = rank_of(&line);
		h->controllers = strdup(line.controllers);
		h->ns_root = initial ? strdup("/") : NULL;
		if (!h->controllers || (initial && !h->ns_root))
			return -ENOMEM;
	}
	qsort(view->hierarchies, view->count, sizeof(view->hierarchies[0]), by_rank);
	return 0;
}

static int survey(struct kcg_cgroup_view *view, const struct kcg_names *names,
		  const char *own_cgroups)
{
	char *first = strdup(own_cgroups), *second = strdup(own_cgroups);
	int err = first && second ? add_hierarchies(view, first) : -ENOMEM;

	err = err ?: read_mounts(view, names);
	err = err ?: find_ns_roots(view, second);
	free(first);
	free(second);
	return err;
}

int kcg_cgroup_view_load(struct kcg_cgroup_view *view, const struct kcg_names *names)
{
	char *before, *after = NULL;
	int err = kcg_read_file(AT_FDCWD, OWN_CGROUPS, &before);

	*view = (struct kcg_cgroup_view){};
	while (!err) {
		view->cgroup_ns = kcg_namespace("cgroup");
		err = survey(view, names, before) ?: kcg_read_file(AT_FDCWD, OWN_CGROUPS, &after);
		/* A thread that was moved meanwhile has searched for itself by the wrong path. */
		if (!err && !strcmp(before, after))
			break;
		kcg_cgroup_view_free(view);
		free(before);
		before = after;
		after = NULL;
	}
	free(before);
	free(after);
	return err;
}

void kcg_cgroup_view_free(struct kcg_cgroup_view *view)
{
	for (size_t i = 0; i < view->count; i++) {
		free(view->hierarchies[i].controllers);
		free(view->hierarchies[i].ns_root);
		free(view->hierarchies[i].mount_root);
		free(view->hierarchies[i].mount_dir);
	}
	*view = (struct kcg_cgroup_view){};
}

const struct kcg_hierarchy *kcg_cgroup_view_find(const struct kcg_cgroup_view *view, int64_t id)
{
	for (size_t i = 0; i < view->count; i++) {
		const struct kcg_hierarchy *h = &view->hierarchies[i];

		if (id == KCGMAP_HIERARCHY_PERF ?
			    has_word(h->controllers, "perf_event", strlen("perf_event")) :
			    id == h->id)
			return h;
	}
	return id == KCGMAP_HIERARCHY_PERF ? kcg_cgroup_view_find(view, KCGMAP_HIERARCHY_V2) : NULL;
}
