// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/str.h"
#include "sync/bpf/loading.h"
#include "sync/bpf/objects.h"

#define MAPPED_BYTES (TIDS_AT * sizeof(int64_t))
/* The hash table of places, the queues and the programs take less than this together. */
#define SMALL_OBJECTS_BYTES (3 << 20)

/* The compiled programs, which the build turns into an array. */
extern const unsigned char kcg_bpf_object[];
extern const unsigned long kcg_bpf_object_size;

/* Pinned in this order, so that a table can be closed as soon as any program is attached. */
static const struct {
	const char *name;
	const char *tracepoint;
} wanted[NR_OBJECTS] = {
	[MAP_TABLE] = { "table", NULL },
	[MAP_SHARED_STATE] = { "shared", NULL },
	[MAP_PLACES] = { "places", NULL },
	[MAP_FACTS] = { "facts", NULL },
	[RUN_FILL] = { "fill", NULL },
	[RUN_SWEEP] = { "sweep", NULL },
	[RUN_RELEASE] = { "release", NULL },
	[RUN_EXPIRE] = { "expire", NULL },
	[ON_RMDIR] = { "on_rmdir", "cgroup_rmdir" },
	[ON_RENAME] = { "on_rename", "cgroup_rename" },
	[ON_MOVE] = { "on_move", "cgroup_attach_task" },
	[ON_TRANSFER] = { "on_move", "cgroup_transfer_tasks" },
	[ON_EXEC] = { "on_exec", "sched_process_exec" },
	[ON_EXEC_AGAIN] = { "on_exec_again", "sched_process_exec" },
	[ON_FORK] = { "on_fork", "sched_wakeup_new" },
};

static char *pin_path(const struct objects *objects, enum object_id id, bool link,
		      char path[static PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s%s%s%s", objects->pins, wanted[id].name,
		 wanted[id].tracepoint ? "-" : "", wanted[id].tracepoint ?: "",
		 link ? "-link" : "");
	return path;
}

/* Pin @fd, or if it is negative, open the pin. Return: the descriptor, or -1 and errno. */
static int pin(const struct objects *objects, enum object_id id, bool link, int fd)
{
	char path[PATH_MAX];

	pin_path(objects, id, link, path);
	if (fd < 0)
		fd = bpf_obj_get(path);
	else if (bpf_obj_pin(fd, path))
		return -1;
	return fd < 0 ? -1 : fd;
}

static void *map_object(const struct objects *objects, enum object_id id, size_t size, int prot)
{
	void *base = mmap(NULL, size, prot, MAP_SHARED, objects->fds[id], 0);

	return base == MAP_FAILED ? NULL : base;
}

static bool map_objects(struct objects *objects)
{
	const int64_t *cells = map_object(objects, MAP_TABLE, MAPPED_BYTES, PROT_READ);

	if (!cells)
		return false;
	objects->header = (const void *)cells;
	objects->slots = cells + SLOTS_AT;
	objects->entries = (const void *)(cells + ENTRIES_AT);
	objects->state = map_object(objects, MAP_SHARED_STATE, sizeof(*objects->state),
				    PROT_READ | PROT_WRITE);
	return objects->state;
}

static void drop_objects(struct objects *objects)
{
	if (objects->header)
		munmap((void *)objects->header, MAPPED_BYTES);
	if (objects->state)
		munmap(objects->state, sizeof(*objects->state));
	objects->header = NULL;
	objects->state = NULL;
	for (int id = 0; id < NR_OBJECTS; id++) {
		close(objects->links[id]);
		close(objects->fds[id]);
		objects->fds[id] = objects->links[id] = -1;
	}
}

int objects_open(struct objects *objects, const char *bpffs, char **error)
{
	struct statfs fs;

	*objects = (struct objects){ .pins = xasprintf("%s/" PINS_DIR, bpffs), .lock = -1 };
	memset(objects->fds, -1, sizeof(objects->fds));
	memset(objects->links, -1, sizeof(objects->links));
	if (statfs(bpffs, &fs) || (uint32_t)fs.f_type != BPF_FS_MAGIC)
		return set_error(
			error, -ENOENT,
			"no BPF file system is mounted at %s; 'mount -t bpf bpf %s' mounts one",
			bpffs, bpffs);
	if (!mkdir(objects->pins, 0700) || errno == EEXIST)
		objects->lock = open(objects->pins, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (objects->lock < 0)
		return set_error(error, -errno, "can't use %s: %s; run as root, with %s writable",
				 objects->pins, strerror(errno), bpffs);
	if (flock(objects->lock, LOCK_EX | LOCK_NB)) {
		close(objects->lock);
		objects->lock = -1;
		return set_error(error, -EBUSY,
				 "another daemon keeps the table in %s; run one on each node",
				 objects->pins);
	}
	for (int id = 0; id < NR_OBJECTS; id++) {
		objects->fds[id] = pin(objects, id, false, -1);
		if (objects->fds[id] >= 0 && wanted[id].tracepoint)
			objects->links[id] = pin(objects, id, true, -1);
		/* Pins that can't be opened must stay: without them the table would fall behind. */
		if ((wanted[id].tracepoint ? objects->links[id] : objects->fds[id]) < 0 &&
		    errno != ENOENT)
			return set_error(
				error, -errno,
				"can't open the objects in %s: %s; run with CAP_SYS_ADMIN and allow bpf(2)",
				objects->pins, strerror(errno));
	}
	if (!map_objects(objects) && errno == ENOMEM)
		return set_error(error, -ENOMEM, "can't map the table in %s: %s; allow more memory",
				 objects->pins, strerror(ENOMEM));
	return 0;
}

static uint64_t signature(uint32_t group)
{
	return (uint64_t)crc32(0, kcg_bpf_object, kcg_bpf_object_size) << 32 | group;
}

bool objects_are_usable(const struct objects *objects, uint32_t group)
{
	for (int id = 0; id < NR_OBJECTS; id++)
		if (objects->fds[id] < 0 || (wanted[id].tracepoint && objects->links[id] < 0))
			return false;
	return objects->state && objects->state->signature == signature(group) &&
	       objects->slots[SLOT_UNSEEN] != -ENODEV;
}

bool objects_are_pinned(const struct objects *objects)
{
	char path[PATH_MAX];

	return !access(pin_path(objects, ON_FORK, true, path), F_OK);
}

uint32_t objects_run(struct objects *objects, enum object_id id, uint64_t a, uint64_t b, uint64_t c)
{
	uint64_t args[] = { a, b, c };
	struct bpf_test_run_opts run = { .sz = sizeof(run) };

	run.ctx_in = args;
	run.ctx_size_in = sizeof(args);
	if (bpf_prog_test_run_opts(objects->fds[id], &run))
		objects->err = objects->err ?: -errno;
	return run.retval;
}

void objects_log_change(struct objects *objects, int64_t id)
{
	uint64_t generation = objects->header->generation + 1;

	if (id)
		set_cell(objects, STAMPS_AT + (id & KCGMAP_SLOT_MASK), generation);
	for (uint32_t slot = 0; !id && slot < NR_SLOTS; slot += MAX_FILL)
		objects_run(objects, RUN_FILL, STAMPS_AT + slot, MAX_FILL, generation);
	set_cell(objects, CHANGES_AT + generation % NR_CHANGES, id);
	set_cell(objects, HEADER_CELL(generation), generation);
}

void objects_clear(struct objects *objects)
{
	DIR *dir = opendir(objects->pins);
	const struct dirent *entry;

	objects->err = 0;
	for (uint32_t slot = 0; objects->fds[RUN_FILL] >= 0 && slot < NR_SLOTS; slot += MAX_FILL)
		objects_run(objects, RUN_FILL, SLOTS_AT + slot, MAX_FILL, -ENODEV);
	if (objects->fds[RUN_FILL] >= 0 && objects->header)
		objects_log_change(objects, 0);
	/* A table that couldn't be closed needs its programs, or it would fall behind. */
	while (!objects->err && dir && (entry = readdir(dir)))
		unlinkat(dirfd(dir), entry->d_name, 0);
	if (dir)
		closedir(dir);
	drop_objects(objects);
	objects->err = 0;
}

void objects_close(struct objects *objects)
{
	drop_objects(objects);
	/* This succeeds only if nothing is pinned. */
	if (objects->lock >= 0)
		rmdir(objects->pins);
	close(objects->lock);
	free(objects->pins);
}

/* The only time that the table is writable from user space. Return: whether all went well. */
static bool format_table(struct objects *objects)
{
	int64_t *cells = map_object(objects, MAP_TABLE, MAPPED_BYTES, PROT_READ | PROT_WRITE);

	if (!cells)
		return false;
	*(struct kcgmap_header *)cells = (struct kcgmap_header){
		.magic = KCGMAP_MAGIC,
		.version = KCGMAP_ABI_VERSION,
		.header_size = sizeof(struct kcgmap_header),
		.size = NR_CELLS * sizeof(*cells),
		.tids_offset = TIDS_AT * sizeof(*cells),
		.slots_offset = SLOTS_AT * sizeof(*cells),
		.cgroups_offset = ENTRIES_AT * sizeof(*cells),
		.stamps_offset = STAMPS_AT * sizeof(*cells),
		.changes_offset = CHANGES_AT * sizeof(*cells),
		.nr_changes = NR_CHANGES,
		.nr_tids = NR_TIDS,
		.nr_slots = NR_SLOTS,
		.cgroup_bits = CGROUP_BITS,
		.cgroup_probes = CGROUP_PROBES,
		.memory = NR_CELLS * sizeof(*cells) + RING_BYTES + sizeof(struct shared_state) +
			  SMALL_OBJECTS_BYTES,
	};
	cells[SLOTS_AT + SLOT_UNSEEN] = -ESRCH;
	cells[SLOTS_AT + SLOT_PENDING] = -EAGAIN;
	cells[SLOTS_AT + SLOT_OVERFLOW] = -ENOSPC;
	cells[SLOTS_AT + SLOT_STALE] = -ESTALE;
	cells[SLOTS_AT + SLOT_NOT_UNDERSTOOD] = -ENODATA;
	munmap(cells, MAPPED_BYTES);
	return !bpf_map_freeze(objects->fds[MAP_TABLE]);
}

static bool pin_and_attach(struct objects *objects, const struct bpf_object *object,
			   enum object_id id)
{
	const char *name = wanted[id].name;
	int fd = id < RUN_FILL ? bpf_object__find_map_fd_by_name(object, name) :
				 bpf_program__fd(bpf_object__find_program_by_name(object, name));

	objects->fds[id] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (objects->fds[id] < 0 || (id == MAP_TABLE && !format_table(objects)) ||
	    pin(objects, id, false, objects->fds[id]) < 0)
		return false;
	if (!wanted[id].tracepoint)
		return true;
	/* A program with typed arguments was bound to its tracepoint when it was loaded. */
	objects->links[id] = bpf_raw_tracepoint_open(id == ON_FORK ? NULL : wanted[id].tracepoint,
						     fd);
	return objects->links[id] >= 0 && pin(objects, id, true, objects->links[id]) >= 0;
}

static int install(struct objects *objects, struct bpf_object *object, uint32_t group)
{
	if (bpf_object__load(object))
		return -errno;
	for (int id = 0; id < NR_OBJECTS; id++)
		if (!pin_and_attach(objects, object, id))
			return -errno;
	if (!map_objects(objects) ||
	    getrandom(&objects->state->seed, sizeof(objects->state->seed), GRND_INSECURE) < 0)
		return -errno;
#ifndef __x86_64__
	objects->state->weakly_ordered = 1;
#endif
	for (uint32_t slot = FIRST_FOREIGN_PLACE; slot < FIRST_NODE_WORKLOAD; slot++)
		objects_run(objects, RUN_RELEASE, slot, 0, 0);
	if (objects->err)
		return objects->err;
	__atomic_store_n(&objects->state->tracking, 1, __ATOMIC_SEQ_CST);
	objects->state->signature = signature(group);
	return 0;
}

static bool can_read_kernel_btf(void)
{
	struct btf *btf = btf__parse_raw(KERNEL_BTF);
	long err = libbpf_get_error(btf);

	if (!err)
		btf__free(btf);
	return err != -EINVAL;
}

static int explain(int err, char **error)
{
	char lockdown[64] = "";
	int fd = open("/sys/kernel/security/lockdown", O_RDONLY | O_CLOEXEC);
	bool locked = read(fd, lockdown, sizeof(lockdown) - 1) > 0 &&
		      strstr(lockdown, "[confidentiality]");

	close(fd);
	if (locked)
		return set_error(
			error, err,
			"the kernel's lockdown forbids BPF to read its memory; boot with lockdown=integrity");
	/* Linux 6.0 added a kind of type to its BTF. */
	if (err != -EPERM && !can_read_kernel_btf())
		return set_error(
			error, err,
			"this libbpf can't read the kernel's BTF; Linux 6.0 and later need kcgmap built with libbpf 1.0, as the chart's image is");
	if (err == -EPERM)
		return set_error(
			error, err,
			"the kernel refused the BPF programs: %s; run with CAP_SYS_ADMIN, allow bpf(2), and on Linux 5.10 lift the limit on locked memory",
			strerror(-err));
	return set_error(
		error, err,
		"the kernel refused the BPF programs: %s; they need Linux 5.10 and no lockdown=confidentiality, and KCGMAP_BPF_LOG=1 shows the details",
		strerror(-err));
}

int objects_create(struct objects *objects, uint32_t group, char **error)
{
	struct bpf_object *object;
	int err;

	if (access(KERNEL_BTF, R_OK))
		return set_error(error, -ENOENT,
				 "the kernel has no BTF in " KERNEL_BTF
				 "; use one built with CONFIG_DEBUG_INFO_BTF");
	prepare_bpf_loading();
	object = bpf_object__open_mem(kcg_bpf_object, kcg_bpf_object_size, NULL);
	err = libbpf_get_error(object);
	if (!err) {
		err = install(objects, object, group);
		bpf_object__close(object);
	}
	return err ? explain(err, error) : 0;
}

uint64_t objects_nr_skipped(const struct objects *objects)
{
	uint64_t total = 0;

	for (int id = ON_RMDIR; id < NR_OBJECTS; id++) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);

		if (id != ON_TRANSFER && !bpf_obj_get_info_by_fd(objects->fds[id], &info, &size))
			total += info.recursion_misses;
	}
	return total;
}
