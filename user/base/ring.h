/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A perf event on one CPU, and the buffer through which the kernel delivers its records. */
#ifndef KCG_RING_H
#define KCG_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct ring {
	int fd;
	struct perf_event_mmap_page *page; /* NULL while it isn't open */
};

/* @record is whole and aligned, and lasts until the function returns. */
typedef void record_visitor(void *data, const struct perf_event_header *record);

/*
 * Open the event for @pid, or for all processes if that is -1, with a buffer of @bytes, which is
 * a power of two and at least a page. Return: 0, -ENOMEM if the buffer can't be locked into
 * memory, or the negative errno of perf_event_open().
 */
int ring_open(struct ring *ring, const struct perf_event_attr *attr, pid_t pid, int cpu,
	      size_t bytes);
/* The same for the processes in a cgroup and below it. */
int ring_open_cgroup(struct ring *ring, const struct perf_event_attr *attr, int cgroup_fd, int cpu,
		     size_t bytes);
void ring_close(struct ring *ring);

/* Debian's and Ubuntu's kernels have levels of perf_event_paranoid that CAP_PERFMON doesn't pass. */
bool perf_events_need_admin(void);
#define PARANOID_ADVICE \
	"kernel.perf_event_paranoid is 3 or more, where CAP_PERFMON is not enough; lower it to 2, or run as root or with CAP_SYS_ADMIN"

/* Visit the records that have arrived, and give their room back to the kernel. */
void ring_drain(struct ring *ring, record_visitor *visit, void *data);

#endif /* KCG_RING_H */
