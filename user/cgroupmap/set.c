// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "cgroupmap/set.h"
#include "sync/bpf/loading.h"

/* The build makes these from programs/cgroupmap.bpf.c. */
extern const unsigned char kcg_cgroupmap_object[];
extern const unsigned long kcg_cgroupmap_object_size;

/* A command that was killed has left its pods in bpftrace's map. */
static void empty(int map)
{
	uint64_t key;

	while (!bpf_map_get_next_key(map, NULL, &key) &&
	       (!bpf_map_delete_elem(map, &key) || errno == ENOENT))
		;
}

static int load(struct cgroup_set *set, int other_map)
{
	struct bpf_object *object = bpf_object__open_mem(kcg_cgroupmap_object,
							 kcg_cgroupmap_object_size, NULL);
	static const char *const programs[] = { "on_rmdir", "on_mkdir" };
	struct bpf_map *map;
	int err = libbpf_get_error(object);

	if (err)
		return err;
	set->object = object;
	map = bpf_object__find_map_by_name(object, SET_MAP_NAME);
	if (other_map >= 0) {
		empty(other_map);
		err = bpf_map__reuse_fd(map, other_map);
	}
	err = err ?: bpf_object__load(object);
	for (size_t i = 0; !err && i < ARRAY_SIZE(programs); i++) {
		struct bpf_link *link =
			bpf_program__attach(bpf_object__find_program_by_name(object, programs[i]));

		err = libbpf_get_error(link);
		set->links[i] = err ? NULL : link;
	}
	set->map = bpf_map__fd(map);
	return err;
}

int set_open(struct cgroup_set *set, int other_map, char **error)
{
	int err;

	if (access(KERNEL_BTF, R_OK))
		return set_error(error, -ENOENT,
				 "can't follow new cgroups without " KERNEL_BTF
				 "; use a kernel built with CONFIG_DEBUG_INFO_BTF");
	prepare_bpf_loading();
	err = load(set, other_map);
	if (err)
		return set_error(
			error, err, "can't load the programs that follow new cgroups: %s; %s",
			strerror(-err),
			err == -EPERM ?
				"run as root" :
				"they need Linux 5.10 and no lockdown=confidentiality, and KCGMAP_BPF_LOG=1 shows the details");
	return 0;
}

void set_close(struct cgroup_set *set)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->links); i++)
		bpf_link__destroy(set->links[i]);
	bpf_object__close(set->object);
}

bool set_has(const struct cgroup_set *set, uint64_t cgroup)
{
	uint64_t pod;

	return !bpf_map_lookup_elem(set->map, &cgroup, &pod);
}

struct change {
	struct cgroup_set *set;
	uint64_t pod;
};

static int change_entry(const struct kcg_visit *cgroup, void *context)
{
	const struct change *change = context;
	int map = change->set->map;

	if (change->pod && bpf_map_update_elem(map, &cgroup->id, &change->pod, BPF_ANY)) {
		change->set->nr_refused++;
		return errno == E2BIG ? 0 : -errno;
	}
	/* A cgroup that has just been removed would stay in the map for good. */
	if (!change->pod || access(cgroup->dir, F_OK))
		bpf_map_delete_elem(map, &cgroup->id);
	return 0;
}

/*
 * A parent is changed before its children are listed, so no mkdir slips through.
 * If its program saw the parent's old entry, the new directory has raised the
 * parent's link count already, and the listing waits for the mkdir to end.
 */
int set_put_tree(struct cgroup_set *set, const struct kcg_hierarchy *v2, const char *path,
		 uint64_t pod)
{
	char dir[PATH_MAX];
	const struct kcg_hierarchy tree = { .mount_root = (char *)path, .mount_dir = dir };

	return kcg_mounted_path(v2, path, dir) ?
		       kcg_walk(&tree, change_entry, &(struct change){ set, pod }) :
		       0;
}

uint64_t set_overflows(const struct cgroup_set *set)
{
	uint64_t count = 0;

	bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(set->object, "overflows"),
			    &(uint32_t){ 0 }, &count);
	return count + set->nr_refused;
}
