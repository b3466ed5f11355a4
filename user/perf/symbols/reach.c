// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perf/symbols/outline.h"
#include "perf/symbols/reach.h"
#include "perf/symbols/scan.h"
#include "shared/clock.h"

#define MAX_ANCESTORS 6
#define MAX_ROOTS 512
#define MAX_PARENTS 262144
#define PROC_PATH_MAX 80

void reach_add_parent(struct reach *reach, int32_t pid, int32_t parent)
{
	/* Nothing tells us of exits. Those that matter are the forks of the last moments. */
	if (reach->parents.count == MAX_PARENTS)
		dict_clear(&reach->parents, NULL);
	*(int32_t *)dict_get(&reach->parents, &pid, sizeof(pid), sizeof(parent)) = parent;
}

void reach_free(struct reach *reach)
{
	dict_clear(&reach->parents, NULL);
	dict_clear(&reach->neighbours, NULL);
	ring_close(&reach->own);
}

bool process_exists(int32_t pid)
{
	return !kill(pid, 0) || errno != ESRCH;
}

int64_t file_time_ns(const struct timespec *stamp)
{
	uint64_t real_ns = clock_ns(CLOCK_REALTIME);
	int64_t offset_ns = real_ns - clock_ns(CLOCK_MONOTONIC);

	/* A time in the future was made up or came from another clock, and says nothing. */
	if (stamp->tv_sec <= 0 || stamp->tv_sec > (int64_t)(real_ns / NS_PER_SEC) + 1)
		return INT64_MIN;
	return stamp->tv_sec * (int64_t)NS_PER_SEC + stamp->tv_nsec - offset_ns;
}

bool is_later(const struct timespec *stamp, int64_t time_ns)
{
	return file_time_ns(stamp) > time_ns;
}

/* Open /proc/@pid/@name as an O_PATH descriptor. Return: or -errno. */
static int open_proc(int32_t pid, const char *name)
{
	char link[PROC_PATH_MAX];
	int fd;

	snprintf(link, sizeof(link), "/proc/%d/%s", pid, name);
	fd = open(link, O_PATH | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int open_of_process(int32_t pid, const char *name)
{
	int fd = open_proc(pid, name);
	int32_t tid = fd < 0 && process_exists(pid) ? scan_other_thread(pid) : 0;

	return tid ? open_proc(tid, name) : fd;
}

int open_in_root(int32_t pid, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int root = open_of_process(pid, "root"), fd;

	if (root < 0)
		return root;
	fd = syscall(__NR_openat2, root, path, &how, sizeof(how));
	if (fd < 0)
		fd = -errno;
	close(root);
	return fd;
}

int open_regular(int path_fd)
{
	char link[PROC_PATH_MAX];
	struct stat st;
	int fd = -ENOENT;

	if (path_fd < 0)
		return path_fd;
	if (!fstat(path_fd, &st) && S_ISREG(st.st_mode)) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
		/* Without O_NONBLOCK, the owner of a lease could keep us waiting. */
		fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0)
			fd = -EACCES;
	}
	close(path_fd);
	return fd;
}

static const struct perf_event_attr own_attr = {
	.size = sizeof(own_attr),
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = true,
	.exclude_hv = true,
	.mmap_data = true,
	.mmap2 = true,
};

/* Give @data, a mapping with a start, the numbers that @record has for that address. */
static void take_numbers(void *data, const struct perf_event_header *record)
{
	const struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode;
	} *heard = (const void *)record;
	struct mapping *own = data;

	if (record->type == PERF_RECORD_MMAP2 && heard->start == own->start) {
		own->dev = makedev(heard->major, heard->minor);
		own->inode = heard->inode;
	}
}

/*
 * On overlayfs and btrfs, the kernel gives a mapping other numbers than stat() gives its file. From
 * Linux 6.8 to 6.17 it also gives perf's events other ones than /proc. So we map the file ourselves,
 * and ask the very source that told of @mapping.
 */
static bool has_numbers(struct reach *reach, int fd, const struct stat *st,
			const struct mapping *mapping)
{
	struct mapping own = { 0 };
	bool asks_event;
	void *page;

	if (st->st_dev == mapping->dev && st->st_ino == mapping->inode)
		return true;
	asks_event = mapping->time_ns &&
		     (reach->own.page ||
		      !ring_open(&reach->own, &own_attr, 0, -1, 2 * sysconf(_SC_PAGESIZE)));
	/* This makes room: the ring has also heard of our allocations. */
	ring_drain(&reach->own, take_numbers, &own);
	page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return false;
	own.start = (uintptr_t)page;
	if (asks_event)
		ring_drain(&reach->own, take_numbers, &own);
	else
		own = scan_own_mapping(page);
	munmap(page, 1);
	return own.dev == mapping->dev && own.inode == mapping->inode;
}

/*
 * The number of a deleted inode is soon used again, and a file can be overwritten in place. Both
 * move its ctime. So does the hard link that perf makes when it takes the file into its cache.
 */
static bool is_unchanged_since(int fd, const struct stat *st, uint64_t time_ns)
{
	struct statx more;

	if (!is_later(&st->st_ctim, time_ns))
		return true;
	return st->st_nlink > 1 && !is_later(&st->st_mtim, time_ns) &&
	       !statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &more) && (more.stx_mask & STATX_BTIME) &&
	       !is_later(&(struct timespec){ more.stx_btime.tv_sec, more.stx_btime.tv_nsec },
			 time_ns);
}

/* A file that is @still_mapped can't have been replaced, though it may have been written to. */
static int verify(struct reach *reach, int fd, const struct mapping *mapping, uint64_t time_ns,
		  bool still_mapped)
{
	struct stat st;
	bool same;

	if (fd < 0)
		return fd;
	if (*mapping->build_id)
		same = elf_has_build_id(fd, mapping->build_id, MAPPING_ID_DIGITS);
	else
		same = !fstat(fd, &st) && has_numbers(reach, fd, &st, mapping) &&
		       (still_mapped ? !is_later(&st.st_mtim, time_ns) :
				       is_unchanged_since(fd, &st, time_ns));
	if (same)
		return fd;
	close(fd);
	return -ENOENT;
}

/* This needs CAP_SYS_ADMIN, and also finds a file that was deleted or never had a name. */
static int open_mapped(const struct mapping *mapping)
{
	char name[PROC_PATH_MAX / 2 + 8];

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	return open_regular(open_of_process(mapping->pid, name));
}

/* Once the process has gone, others in its container still have the same root. */
static size_t list_roots(const struct reach *reach, const struct mapping *mapping, int32_t *pids)
{
	const int32_t *pid = &mapping->pid;
	size_t count = 0;

	for (; pid && count <= MAX_ANCESTORS; pid = dict_find(&reach->parents, pid, sizeof(*pid)))
		pids[count++] = *pid;
	pid = dict_find(&reach->neighbours, &mapping->dev, sizeof(mapping->dev));
	if (pid)
		pids[count++] = *pid;
	pids[count++] = 1;
	pids[count++] = getpid();
	/* A device that lies below the containers' overlays doesn't show which container it was. */
	for (size_t i = reach->neighbours.count; major(mapping->dev) && i-- && count < MAX_ROOTS;) {
		dev_t dev;

		memcpy(&dev, reach->neighbours.entries[i]->key, sizeof(dev));
		pid = dict_at(&reach->neighbours, i);
		if (!major(dev) && process_exists(*pid))
			pids[count++] = *pid;
	}
	return count;
}

int reach_file(struct reach *reach, const struct mapping *mapping, uint64_t time_ns,
	       int32_t *through)
{
	int32_t pids[MAX_ROOTS], *neighbour;
	int fd = verify(reach, open_mapped(mapping), mapping, time_ns, true), err = -ENOENT;
	size_t count = fd < 0 ? list_roots(reach, mapping, pids) : 0;

	*through = mapping->pid;
	for (size_t i = 0; i < count && fd < 0; i++) {
		*through = pids[i];
		fd = verify(reach, open_regular(open_in_root(pids[i], mapping->path)), mapping,
			    time_ns, false);
		if (fd == -EACCES && (!i || pids[i] == getpid()))
			err = -EACCES;
	}
	if (fd < 0)
		return err;
	neighbour = dict_get(&reach->neighbours, &mapping->dev, sizeof(mapping->dev),
			     sizeof(*neighbour));
	if (!*neighbour || !process_exists(*neighbour))
		*neighbour = *through;
	return fd;
}
