// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/ring.h"

static int open_event(struct ring *ring, const struct perf_event_attr *attr, int target, int cpu,
		      size_t bytes, unsigned long flags)
{
	int fd = syscall(SYS_perf_event_open, attr, target, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
	void *page;

	if (fd < 0)
		return -errno;
	page = mmap(NULL, sysconf(_SC_PAGESIZE) + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		close(fd);
		return -ENOMEM;
	}
	*ring = (struct ring){ .fd = fd, .page = page };
	return 0;
}

int ring_open(struct ring *ring, const struct perf_event_attr *attr, pid_t pid, int cpu,
	      size_t bytes)
{
	return open_event(ring, attr, pid, cpu, bytes, 0);
}

int ring_open_cgroup(struct ring *ring, const struct perf_event_attr *attr, int cgroup_fd, int cpu,
		     size_t bytes)
{
	return open_event(ring, attr, cgroup_fd, cpu, bytes, PERF_FLAG_PID_CGROUP);
}

void ring_close(struct ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, ring->page->data_offset + ring->page->data_size);
	close(ring->fd);
	ring->page = NULL;
}

bool perf_events_need_admin(void)
{
	char *level = file_read("/proc/sys/kernel/perf_event_paranoid");
	bool needed = level && atoi(level) >= 3;

	free(level);
	return needed;
}

void ring_drain(struct ring *ring, record_visitor *visit, void *data)
{
	struct perf_event_mmap_page *page = ring->page;
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)], head, tail;
	const char *buffer;

	if (!page)
		return;
	buffer = (const char *)page + page->data_offset;
	head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	for (tail = page->data_tail; tail != head;) {
		size_t offset = tail % page->data_size, room = page->data_size - offset;
		const struct perf_event_header *record = (const void *)(buffer + offset);

		/* A record may wrap around the end of the buffer, though its header never does. */
		if (record->size > room) {
			memcpy(mempcpy(joined, record, room), buffer, record->size - room);
			record = (const void *)joined;
		}
		tail += record->size;
		visit(data, record);
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}
