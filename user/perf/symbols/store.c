// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/symbols/modules.h"
#include "perf/symbols/outline.h"
#include "perf/symbols/reach.h"
#include "perf/symbols/scan.h"
#include "perf/symbols/store.h"
#include "shared/clock.h"
#include "shared/util.h"

/* Beyond this many, files are looked for only at the end, and only if they were sampled. */
#define MAX_FILES 65536
#define SPARE_DESCRIPTORS 64
/* perf's record of a mapping and ours each have a time of their own. */
#define SKEW_NS (10 * NS_PER_MS)
/* A file that was written this lately may well be overwritten during the recording. */
#define FRESH_NS (600 * NS_PER_SEC)
#define SWEEP_MS 250
/* A program moves its code as it starts, while a JIT compiler may map memory all the time. */
#define MAX_SCANS 4
#define DELETED " (deleted)"

enum hold {
	HOLD_BRIEFLY, /* until it is saved: our descriptor could make an unmount fail */
	HOLD_WHILE_USED,
	HOLD_TO_THE_END, /* it is on the node's root mount, which nobody unmounts */
};

/**
 * struct file - what a device and inode number stood for during some time
 * @earlier: the previous file with the same path
 * @next_open: in the store's list of those that have a descriptor
 * @dev: as in a struct mapping
 * @inode: likewise
 * @from_ns: when that time begins
 * @to_ns: when the file was last seen to be intact; while it is open, the numbers can't be reused
 * @used_ns: when it was last mapped
 * @shared: what is in it
 * @fd: or -1
 * @hold: how long @fd stays open
 * @witness: a process whose existence shows that it is still in use
 * @mounts: its mount namespace, if that is known to be a container's; otherwise 0
 * @is_urgent: it is to be saved without waiting for that
 * @shares_numbers: each subvolume of btrfs numbers its inodes anew, on one device
 * @pids: processes that were seen to map this very file
 */
struct file {
	struct file *earlier;
	struct file *next_open;
	dev_t dev;
	uint64_t inode;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t used_ns;
	struct shared *shared;
	int fd;
	enum hold hold;
	int32_t witness;
	ino_t mounts;
	bool is_urgent;
	bool shares_numbers;
	struct dict pids;
};

struct shared {
	struct contents contents;
	size_t nr_files;
};

/* What only /proc shows of a process's memory. The mappings own their paths. */
struct layout {
	unsigned int nr_scans;
	uint64_t scanned_ns;
	struct moved_code {
		uint64_t start;
		uint64_t end;
		struct mapping head;
	} * moved;
	size_t nr_moved;
	struct mapping *unseen;
	size_t nr_unseen;
};

struct store {
	struct dict paths; /* from a path to its latest struct file * */
	struct dict contents; /* from a fingerprint to a struct shared */
	struct file *open;
	size_t nr_files;
	size_t nr_transient; /* how many files have been found that weren't held to the end */
	bool has_urgent;
	struct savings savings;
	struct dict layouts; /* from a pid to a struct layout */
	struct beginning {
		int32_t pid;
		int32_t parent;
		uint64_t time_ns;
	} * beginnings; /* those that store_settle() has yet to tell @jits of */
	size_t nr_beginnings;
	uint64_t sweep_ns;
	struct modules modules;
	struct reach reach;
	struct jits jits;
	struct contents vdso;
	uint64_t start_ns;
	int max_fd;
	uint64_t root_mount;
	ino_t node_mounts;
};

static ino_t mount_namespace(int32_t pid)
{
	char *path = xasprintf("/proc/%d/ns/mnt", pid);
	struct stat st;
	ino_t inode = stat(path, &st) ? 0 : st.st_ino;

	free(path);
	return inode;
}

static uint64_t mount_id(int fd, const char *path)
{
	struct statx st;

	if (statx(fd, path, AT_EMPTY_PATH, STATX_MNT_ID, &st) || !(st.stx_mask & STATX_MNT_ID))
		return 0;
	return st.stx_mnt_id;
}

/* All processes of our word size have the same code from the kernel as we do. */
static void read_vdso(struct store *store)
{
	const void *start = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct mapping own = scan_own_mapping(start);
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	struct fingerprint fingerprint = { 0 };
	struct stat st;

	if (write(fd, start, own.end - own.start) > 0 && !fstat(fd, &st))
		take_fingerprint(&fingerprint, fd, &st);
	contents_init(&store->vdso, fd, &fingerprint);
	contents_outline(&store->vdso, getpid(), "[vdso]");
	contents_save(&store->vdso, &store->savings);
	close(fd);
}

struct store *store_new(uint64_t start_ns)
{
	struct store *store = xcalloc(1, sizeof(*store));
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	store->max_fd = (limit.rlim_cur < MAX_FILES ? (int)limit.rlim_cur : MAX_FILES) -
			SPARE_DESCRIPTORS;
	store->start_ns = start_ns;
	modules_open(&store->modules);
	store->jits = (struct jits){ .start_ns = start_ns, .saved = &store->savings.bytes };
	store->root_mount = mount_id(AT_FDCWD, "/proc/1/root") ?: mount_id(AT_FDCWD, "/");
	store->node_mounts = mount_namespace(1) ?: mount_namespace(getpid());
	read_vdso(store);
	return store;
}

static struct file **files_at(struct store *store, const char *path)
{
	size_t len = strlen(path) - (ends_with(path, DELETED) ? strlen(DELETED) : 0);

	return dict_get(&store->paths, path, len, sizeof(struct file *));
}

static bool has_numbers(const struct file *file, const struct mapping *mapping)
{
	return file->dev == mapping->dev && file->inode == mapping->inode;
}

static bool check_intact(struct file *file)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (file->fd < 0 || !contents_are_intact(&file->shared->contents, file->fd))
		return false;
	file->to_ns = now_ns;
	return true;
}

static struct shared *share_contents(struct store *store, int fd, const struct stat *st)
{
	struct fingerprint fingerprint;
	struct shared *shared;

	take_fingerprint(&fingerprint, fd, st);
	shared = dict_get(&store->contents, &fingerprint, sizeof(fingerprint), sizeof(*shared));
	if (!shared->nr_files)
		contents_init(&shared->contents, fd, &fingerprint);
	return shared;
}

/* The node's own files stay within reach, so their outlines can wait until they are needed. */
static struct contents *outlined(const struct file *file, const char *path)
{
	struct contents *contents = &file->shared->contents;

	if (!contents->has_outline)
		contents_outline(contents, process_exists(file->witness) ? file->witness : getpid(),
				 path);
	return contents;
}

/*
 * A container's mounts are its own copies. Holding a file open there doesn't keep the runtime or
 * the kubelet from unmounting theirs, which are the node's.
 */
static void choose_hold(struct store *store, struct file *file, const struct stat *st, bool is_new)
{
	bool is_fresh = is_later(&st->st_ctim, (int64_t)(store->start_ns - FRESH_NS));
	ino_t mounts;

	file->hold = HOLD_WHILE_USED;
	file->mounts = 0;
	if (file->fd > store->max_fd) {
		file->hold = HOLD_BRIEFLY;
	} else if (!is_fresh && store->root_mount && mount_id(file->fd, "") == store->root_mount) {
		file->hold = HOLD_TO_THE_END;
	} else if (is_new) {
		mounts = mount_namespace(file->witness);
		if (!mounts || mounts == store->node_mounts)
			file->hold = HOLD_BRIEFLY;
		else
			file->mounts = mounts;
	}
	/* A copy that is only a precaution must leave room for those that can't be avoided. */
	file->is_urgent = file->hold == HOLD_BRIEFLY ||
			  (is_new && is_fresh && store->savings.bytes < MAX_SAVED_BYTES / 2);
	store->has_urgent |= file->is_urgent;
}

/* The same file as before is taken to have been there in between as well. */
static struct file *add_file(struct store *store, const struct mapping *mapping,
			     struct shared *shared)
{
	struct file **latest = files_at(store, mapping->path), *file;

	for (file = *latest; file; file = file->earlier) {
		if (!has_numbers(file, mapping))
			continue;
		if (file->shared == shared)
			return file;
		if (!file->shares_numbers)
			break;
	}
	file = xmalloc(sizeof(*file));
	*file = (struct file){ .earlier = *latest,
			       .dev = mapping->dev,
			       .inode = mapping->inode,
			       .from_ns = UINT64_MAX,
			       .shared = shared,
			       .fd = -1 };
	shared->nr_files++;
	store->nr_files++;
	return *latest = file;
}

/* Take the file that *@link points to off the list of open ones. */
static void let_go(struct store *store, struct file **link)
{
	struct file *file = *link;

	check_intact(file);
	contents_save(&file->shared->contents, &store->savings);
	close(file->fd);
	file->fd = -1;
	*link = file->next_open;
}

static void save_urgent(struct store *store)
{
	struct file **link = &store->open, *file;

	while (store->has_urgent && (file = *link)) {
		if (file->is_urgent)
			contents_save(&file->shared->contents, &store->savings);
		if (file->hold == HOLD_BRIEFLY)
			let_go(store, link);
		else
			link = &file->next_open;
	}
	store->has_urgent = false;
}

/* Open what @mapping had at @time_ns. Return: NULL and *@lack if it can't be had. */
static struct file *open_file(struct store *store, const struct mapping *mapping, uint64_t time_ns,
			      enum lack *lack)
{
	int32_t through;
	int fd = reach_file(&store->reach, mapping, time_ns, &through);
	size_t nr_files = store->nr_files;
	struct statfs fs;
	struct file *file;
	struct stat st;

	*lack = fd == -EACCES ? LACK_UNREADABLE : LACK_GONE;
	if (fd < 0)
		return NULL;
	if (fstat(fd, &st)) {
		close(fd);
		return NULL;
	}
	file = add_file(store, mapping, share_contents(store, fd, &st));
	file->to_ns = file->used_ns = clock_ns(CLOCK_MONOTONIC);
	if (file->from_ns > time_ns - SKEW_NS)
		file->from_ns = time_ns - SKEW_NS;
	if (file->fd >= 0) {
		close(fd);
		return file;
	}
	file->fd = fd;
	file->witness = through;
	file->shares_numbers = !fstatfs(fd, &fs) && fs.f_type == BTRFS_SUPER_MAGIC;
	file->next_open = store->open;
	store->open = file;
	choose_hold(store, file, &st, mapping->time_ns);
	if (file->hold != HOLD_TO_THE_END) {
		store->nr_transient += store->nr_files - nr_files;
		outlined(file, mapping->path);
	}
	if (fd > store->max_fd)
		save_urgent(store);
	return file;
}

static struct file *find_open(struct store *store, const struct mapping *mapping)
{
	for (struct file *file = *files_at(store, mapping->path); file; file = file->earlier)
		if (has_numbers(file, mapping) && !file->shares_numbers && file->fd >= 0 &&
		    ((mapping->time_ns && mapping->time_ns < file->to_ns) || check_intact(file)))
			return file;
	return NULL;
}

static struct mapping copy_mapping(const struct mapping *mapping)
{
	struct mapping copy = *mapping;

	copy.path = xstrdup(mapping->path);
	return copy;
}

static struct layout *get_layout(struct store *store, int32_t pid)
{
	return dict_get(&store->layouts, &pid, sizeof(pid), sizeof(struct layout));
}

static void add_moved_code(void *data, uint64_t start, uint64_t end, const struct mapping *head)
{
	struct layout *layout = get_layout(data, head->pid);

	if (!kcg_grow(&layout->moved, layout->nr_moved, sizeof(*layout->moved)))
		out_of_memory();
	layout->moved[layout->nr_moved++] = (struct moved_code){ start, end, copy_mapping(head) };
	store_map(data, head);
}

static void map_anonymous(struct store *store, const struct mapping *mapping)
{
	struct layout *layout = get_layout(store, mapping->pid);

	jits_watch(&store->jits, mapping->pid);
	if (layout->nr_scans == MAX_SCANS || mapping->time_ns < layout->scanned_ns)
		return;
	layout->nr_scans++;
	layout->scanned_ns = clock_ns(CLOCK_MONOTONIC);
	scan_moved_code(mapping->pid, add_moved_code, store);
}

static void add_unseen(struct store *store, const struct mapping *mapping)
{
	struct layout *layout = get_layout(store, mapping->pid);

	if (!kcg_grow(&layout->unseen, layout->nr_unseen, sizeof(*mapping)))
		out_of_memory();
	layout->unseen[layout->nr_unseen++] = copy_mapping(mapping);
}

void store_map(void *data, const struct mapping *mapping)
{
	struct store *store = data;
	struct file *file;
	enum lack lack;

	if (mapping->is_unseen)
		add_unseen(store, mapping);
	if (is_jit_path(mapping->path))
		map_anonymous(store, mapping);
	if (!mapping->inode || is_jit_path(mapping->path) || store->nr_files >= MAX_FILES)
		return;
	file = find_open(store, mapping);
	if (file)
		file->used_ns = file->to_ns;
	else
		file = open_file(store, mapping, mapping->time_ns ?: clock_ns(CLOCK_MONOTONIC),
				 &lack);
	if (!file)
		return;
	if (!mapping->time_ns)
		file->from_ns = 0;
	if (!mapping->time_ns || file->shares_numbers)
		dict_intern(&file->pids, &mapping->pid, sizeof(mapping->pid), 0);
}

void store_begin(void *data, int32_t pid, int32_t parent, uint64_t time_ns)
{
	struct store *store = data;
	struct layout *layout = dict_find(&store->layouts, &pid, sizeof(pid));

	if (layout)
		layout->nr_scans = 0;
	if (parent)
		reach_add_parent(&store->reach, pid, parent);
	/* We may not have heard yet that the parent has generated code. */
	if (!kcg_grow(&store->beginnings, store->nr_beginnings, sizeof(*store->beginnings)))
		out_of_memory();
	store->beginnings[store->nr_beginnings++] = (struct beginning){ pid, parent, time_ns };
}

/* A program that a container runs over and over stays open for as long as what starts it lives. */
static bool pass_to_parent(struct store *store, struct file *file)
{
	const int32_t *parent = dict_find(&store->reach.parents, &file->witness, sizeof(*parent));

	if (!parent || !file->mounts || mount_namespace(*parent) != file->mounts)
		return false;
	file->witness = *parent;
	return true;
}

static void sweep(struct store *store)
{
	uint64_t idle_ns = clock_ns(CLOCK_MONOTONIC) - SWEEP_MS * NS_PER_MS;
	struct file **link = &store->open, *file;
	int32_t alive = 0;

	jits_sweep(&store->jits);
	modules_update(&store->modules);
	while ((file = *link)) {
		if (file->hold == HOLD_TO_THE_END || file->used_ns > idle_ns) {
			link = &file->next_open;
		} else if (file->witness == alive || process_exists(file->witness) ||
			   pass_to_parent(store, file)) {
			alive = file->witness;
			link = &file->next_open;
		} else {
			let_go(store, link);
		}
	}
}

int store_settle(struct store *store)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = 0; i < store->nr_beginnings; i++)
		jits_begin(&store->jits, store->beginnings[i].pid, store->beginnings[i].parent,
			   store->beginnings[i].time_ns);
	free(store->beginnings);
	store->beginnings = NULL;
	store->nr_beginnings = 0;
	save_urgent(store);
	if (now_ns >= store->sweep_ns) {
		sweep(store);
		store->sweep_ns = now_ns + SWEEP_MS * NS_PER_MS;
	}
	return jits_look(&store->jits) ? JIT_LOOK_MS : (store->sweep_ns - now_ns) / NS_PER_MS + 1;
}

/* How sure it is that @mapping had @file at @time_ns; 0 if it didn't. */
static int match(struct file *file, const struct mapping *mapping, uint64_t time_ns)
{
	bool by_id = *mapping->build_id, in_time;

	if (by_id ? strncmp(outlined(file, mapping->path)->own.info.build_id, mapping->build_id,
			    MAPPING_ID_DIGITS) :
		    !has_numbers(file, mapping))
		return 0;
	if (time_ns > file->to_ns)
		check_intact(file);
	/*
	 * A mapping without a time is one that perf read from /proc as it started. It was made at some
	 * earlier moment, so it can be of a file that we had closed by then.
	 */
	in_time = time_ns >= file->from_ns && (time_ns <= file->to_ns || !mapping->time_ns);
	if (in_time && dict_find(&file->pids, &mapping->pid, sizeof(mapping->pid)))
		return 3;
	return in_time && !file->shares_numbers ? 2 : by_id;
}

static struct file *find_file(struct store *store, const struct mapping *mapping, uint64_t time_ns)
{
	struct file *best = NULL;
	bool is_clear = true;
	int best_match = 0;

	for (struct file *file = *files_at(store, mapping->path); file; file = file->earlier) {
		int this_match = match(file, mapping, time_ns);

		if (this_match > best_match) {
			best = file;
			best_match = this_match;
			is_clear = true;
		} else if (best && this_match == best_match && file->shared != best->shared) {
			is_clear = *mapping->build_id;
		}
	}
	return is_clear ? best : NULL;
}

struct contents *store_find(struct store *store, const struct mapping *mapping, uint64_t time_ns,
			    enum lack *lack)
{
	struct file *file;

	*lack = LACK_UNREADABLE;
	if (!strcmp(mapping->path, "[vdso]"))
		return (mapping->start > UINT32_MAX) == (sizeof(long) > 4) ? &store->vdso : NULL;
	if (mapping->path[0] != '/')
		return NULL;
	time_ns = mapping->time_ns ?: time_ns;
	file = find_file(store, mapping, time_ns) ?: open_file(store, mapping, time_ns, lack);
	return file ? outlined(file, mapping->path) : NULL;
}

const struct mapping *store_find_moved(struct store *store, const struct mapping *mapping,
				       uint64_t time_ns, uint64_t *address)
{
	const struct layout *layout = dict_find(&store->layouts, &mapping->pid,
						sizeof(mapping->pid));

	for (size_t i = layout ? layout->nr_moved : 0; i--;) {
		const struct moved_code *moved = &layout->moved[i];
		const struct contents *contents;
		enum lack lack;

		if (mapping->start < moved->start || mapping->end > moved->end)
			continue;
		contents = store_find(store, &moved->head, time_ns, &lack);
		if (!contents)
			continue;
		*address = mapping->start - moved->head.start + contents->own.info.base;
		if (elf_is_code(&contents->own.info, *address, mapping->end - mapping->start))
			return &moved->head;
	}
	return NULL;
}

size_t store_nr_transient(const struct store *store)
{
	return store->nr_transient;
}

struct jits *store_jits(struct store *store)
{
	return &store->jits;
}

const struct dict *store_late_modules(struct store *store)
{
	modules_update(&store->modules);
	return &store->modules.loaded;
}

void store_replay(const struct store *store, void (*visit)(void *data, const struct mapping *),
		  void *data)
{
	for (size_t i = 0; i < store->layouts.count; i++) {
		const struct layout *layout = dict_at(&store->layouts, i);

		for (size_t j = 0; j < layout->nr_unseen; j++)
			visit(data, &layout->unseen[j]);
	}
}

static void release_layout(void *value)
{
	struct layout *layout = value;

	for (size_t i = 0; i < layout->nr_moved; i++)
		free((char *)layout->moved[i].head.path);
	for (size_t i = 0; i < layout->nr_unseen; i++)
		free((char *)layout->unseen[i].path);
	free(layout->moved);
	free(layout->unseen);
}

static bool has_findings(void *value)
{
	const struct layout *layout = value;

	return layout->nr_moved || layout->nr_unseen;
}

static bool is_used(void *shared)
{
	return ((struct shared *)shared)->nr_files;
}

static bool has_files(void *latest)
{
	return *(struct file **)latest;
}

void store_forget(struct store *store, uint64_t time_ns)
{
	for (size_t i = 0; i < store->paths.count; i++) {
		struct file **link = dict_at(&store->paths, i), *file;

		while ((file = *link)) {
			if (file->fd >= 0 || file->to_ns > time_ns) {
				link = &file->earlier;
				continue;
			}
			*link = file->earlier;
			if (!--file->shared->nr_files)
				contents_free(&file->shared->contents, &store->savings);
			dict_clear(&file->pids, NULL);
			free(file);
			store->nr_files--;
		}
	}
	dict_retain(&store->paths, has_files);
	dict_retain(&store->contents, is_used);
	savings_trim(&store->savings);
	dict_retain(&store->layouts, has_findings);
	jits_forget(&store->jits, time_ns);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	for (struct file *file = store->open; file; file = file->next_open) {
		close(file->fd);
		file->fd = -1;
	}
	store_forget(store, UINT64_MAX);
	contents_free(&store->vdso, &store->savings);
	dict_clear(&store->savings.copies, NULL);
	dict_clear(&store->paths, NULL);
	dict_clear(&store->contents, NULL);
	dict_clear(&store->jits.by_pid, NULL);
	dict_clear(&store->layouts, release_layout);
	modules_close(&store->modules);
	reach_free(&store->reach);
	free(store->beginnings);
	free(store);
}
