// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The daemon's side of the names file. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/procfs/procfs.h"

static bool has_ended(const struct kcgmap_workload *w)
{
	return w->flags & KCGMAP_WORKLOAD_ENDED;
}

static int compare_by_worth(const void *a, const void *b)
{
	const struct kcgmap_workload *x = a, *y = b;

	if (has_ended(x) != has_ended(y))
		return has_ended(x) ? 1 : -1;
	return KCG_COMPARE(y->ended_ns, x->ended_ns) ?: KCG_COMPARE(x->id, y->id);
}

static int choose_workloads(struct kcg_names *names, const struct kcgmap_workload *workloads,
			    size_t count)
{
	struct kcgmap_workload *chosen = calloc(count + 1, sizeof(*chosen));
	size_t nr_live = 0;

	if (!chosen)
		return -ENOMEM;
	names->workloads = chosen;
	for (size_t i = 0; i < count; i++) {
		if (workloads[i].id <= 0 || !workloads[i].cgroup)
			return -EINVAL;
		chosen[i] = workloads[i];
		nr_live += !has_ended(&chosen[i]);
	}
	if (count > nr_live + KCG_NAMES_MAX_ENDED) {
		qsort(chosen, count, sizeof(*chosen), compare_by_worth);
		count = nr_live + KCG_NAMES_MAX_ENDED;
	}
	qsort(chosen, count, sizeof(*chosen), kcg_compare_workloads);
	for (size_t i = 1; i < count; i++)
		if (chosen[i].id == chosen[i - 1].id)
			return -EINVAL;
	names->nr_workloads = count;
	return 0;
}

static int add_cgroup(struct kcg_names *names, struct kcg_named_cgroup cgroup)
{
	struct kcg_named_cgroup *slot = kcg_grow(&names->cgroups, names->nr_cgroups, sizeof(*slot));

	if (!slot)
		return -ENOMEM;
	*slot = cgroup;
	slot->path = cgroup.path ? strdup(cgroup.path) : NULL;
	names->nr_cgroups++;
	return cgroup.path && !slot->path ? -ENOMEM : 0;
}

static int add_present(const struct kcg_visit *cgroup, void *context)
{
	struct kcg_named_cgroup c = { cgroup->hierarchy->id, cgroup->id, 0, cgroup->path };
	struct kcg_names *names = context;
	const struct kcgmap_workload *w;
	struct kcg_identity identity;

	if (!kcg_identify(names->bare_node, c.path, &identity))
		return add_cgroup(names, c);
	w = kcg_names_workload(names, kcg_workload_id(c.path, identity.len));
	if (!w || !kcg_path_below(c.path, w->cgroup))
		return 0;
	c.workload = w->id;
	if (!c.path[identity.len])
		c.path = NULL;
	return add_cgroup(names, c);
}

static void sort_cgroups(struct kcg_names *names)
{
	if (names->nr_cgroups)
		qsort(names->cgroups, names->nr_cgroups, sizeof(*names->cgroups),
		      kcg_compare_cgroups);
}

/* A workload's own cgroup is remembered as long as the workload. */
static int add_removed(struct kcg_names *names, const struct kcg_names *old)
{
	size_t nr_present = names->nr_cgroups;
	int err = 0;

	for (size_t i = 0; !err && i < old->nr_cgroups; i++) {
		const struct kcg_named_cgroup *c = &old->cgroups[i];
		struct kcg_names present = { .cgroups = names->cgroups, .nr_cgroups = nr_present };

		if (!c->path && kcg_names_workload(names, c->workload) &&
		    !kcg_names_cgroup(&present, c->hierarchy, c->id))
			err = add_cgroup(names, *c);
	}
	return err;
}

/* A v1 cgroup that is renamed during the walk can be met twice. */
static void drop_repeats(struct kcg_names *names)
{
	size_t kept = 0;

	for (size_t i = 0; i < names->nr_cgroups; i++) {
		if (kept && !kcg_compare_cgroups(&names->cgroups[kept - 1], &names->cgroups[i]))
			free((char *)names->cgroups[i].path);
		else
			names->cgroups[kept++] = names->cgroups[i];
	}
	names->nr_cgroups = kept;
}

static int collect_cgroups(struct kcg_names *names, const char *path)
{
	struct kcg_names old;
	struct kcg_view view;
	int err;

	kcg_names_read(path, &old);
	err = kcg_view_load(&view, &old);
	for (size_t i = 0; !err && i < view.count; i++)
		err = kcg_walk(&view.hierarchies[i], add_present, names);
	sort_cgroups(names);
	err = err ?: add_removed(names, &old);
	sort_cgroups(names);
	drop_repeats(names);
	kcg_view_free(&view);
	kcg_names_free(&old);
	return err;
}

static int format(const struct kcg_names *names, char **text)
{
	size_t len;
	FILE *out = open_memstream(text, &len);
	bool failed;

	if (!out)
		return -errno;
	kcg_names_print(names, out);
	failed = ferror(out);
	return fclose(out) || failed ? -ENOMEM : 0;
}

static mode_t mode_for(gid_t group)
{
	return group == KCG_NAMES_NO_GROUP ? 0600 : 0640;
}

/* Readers wake at each replacement, the daemon among them, so an idle one must be skipped. */
static bool already_says(const char *path, gid_t group, const char *text)
{
	struct stat st;
	char *old;
	bool same;

	if (stat(path, &st) || (st.st_mode & 07777) != mode_for(group) ||
	    (group != KCG_NAMES_NO_GROUP && st.st_gid != group) ||
	    kcg_read_file(AT_FDCWD, path, &old))
		return false;
	same = !strcmp(old, text);
	free(old);
	return same;
}

static int fill(int fd, gid_t group, const char *text)
{
	size_t left = strlen(text);

	if ((group != KCG_NAMES_NO_GROUP && fchown(fd, -1, group)) || fchmod(fd, mode_for(group)))
		return -errno;
	while (left) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, text, left));

		if (written < 0)
			return -errno;
		text += written;
		left -= written;
	}
	return 0;
}

static int replace(const char *path, gid_t group, const char *text)
{
	const char *dir = dirname(strdupa(path));
	char *temporary;
	int fd, err;

	/* The file's own mode decides who reads it, whatever the umask. */
	if (mkdir(dir, 0755) ? errno != EEXIST : chmod(dir, 0755))
		return -errno;
	if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
		return -ENOMEM;
	fd = mkostemp(temporary, O_CLOEXEC);
	err = fd < 0 ? -errno : fill(fd, group, text);
	if (fd >= 0 && close(fd) && !err)
		err = -errno;
	if (!err && rename(temporary, path))
		err = -errno;
	if (err && fd >= 0)
		unlink(temporary);
	free(temporary);
	return err;
}

int kcg_names_write(const char *path, gid_t group, const char *bare_node,
		    const struct kcgmap_workload *workloads, size_t count)
{
	struct kcg_names names = { .bare_node = bare_node };
	char *text = NULL;
	int result;

	result = choose_workloads(&names, workloads, count);
	result = result ?: collect_cgroups(&names, path);
	result = result ?: format(&names, &text);
	if (!result && !already_says(path, group, text))
		result = replace(path, group, text) ?: 1;
	for (size_t i = 0; i < names.nr_cgroups; i++)
		free((char *)names.cgroups[i].path);
	kcg_names_free(&names);
	free(text);
	return result;
}
