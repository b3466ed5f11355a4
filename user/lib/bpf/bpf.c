// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The back end for the table that the daemon keeps with BPF. It never calls bpf(2). */
#include <dirent.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/table_ops.h"
#include "shared/bpf_files.h"
#include "shared/clock.h"
#include "shared/util.h"
#include "shared/view.h"
#include "shared/workload.h"

/* How long kcgmap_open() waits for the daemon. Nothing else ever does. */
#define PATIENCE_MS 2000

enum {
	EVENT_EPOLL,
	EVENT_TIMER,
	EVENT_INOTIFY,
	NR_EVENT_FDS
};

struct kcg_bpf {
	struct kcg_backend backend;
	int event_fds[NR_EVENT_FDS];
	bool can_list; /* the words are mapped, and the caller's pids are the host's */
	char files[]; /* the directory of descriptions */
};

static struct kcg_bpf *to_bpf(struct kcg_backend *b)
{
	return (struct kcg_bpf *)b;
}

static const char *file_of(const struct kcg_bpf *bpf, uint32_t slot, char path[static PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%u", bpf->files, slot / KCG_SLOTS_PER_FILE);
	return path;
}

static int bpf_fetch(struct kcg_backend *b, int64_t id, const struct kcgmap_workload **workload)
{
	char path[PATH_MAX];
	struct kcg_names rows;
	int err = kcg_names_read_one(file_of(to_bpf(b), id & KCGMAP_SLOT_MASK, path), id, &rows);
	const struct kcgmap_workload *row = kcg_names_workload(&rows, id);

	if (row) {
		*workload = kcg_workload_new(row);
		err = *workload ? 0 : -ENOMEM;
	} else if (kcg_table_is_gone(&b->table)) {
		err = -ENODEV;
	} else if (!err || err == -ENOENT) {
		err = -ESTALE;
	}
	kcg_names_free(&rows);
	return err;
}

/* When the module takes over, the daemon leaves the files for a while for this. */
static void bpf_each_described(struct kcg_backend *b, kcg_visit_fn *visit, void *context)
{
	kcg_table_each_described(b, visit, context);
	for (uint32_t slot = 0; slot < KCG_NR_SLOTS; slot += KCG_SLOTS_PER_FILE) {
		char path[PATH_MAX];
		struct kcg_names rows;

		kcg_names_read(file_of(to_bpf(b), slot, path), &rows);
		for (size_t i = 0; i < rows.nr_workloads; i++) {
			const struct kcgmap_workload *copy = kcg_workload_new(&rows.workloads[i]);

			if (copy)
				visit(copy, context);
			kcg_workload_put(copy);
		}
		kcg_names_free(&rows);
	}
}

static ssize_t bpf_list_processes(struct kcg_backend *b, struct kcgmap_process **processes)
{
	DIR *proc = to_bpf(b)->can_list ? opendir("/proc") : NULL;
	const struct dirent *entry;
	ssize_t count = 0;

	if (!proc)
		return to_bpf(b)->can_list ? -errno : -EOPNOTSUPP;
	while (count >= 0 && (entry = readdir(proc))) {
		struct kcgmap_process *element;
		int64_t answer;
		uint64_t pid;

		if (!kcg_parse_u64(entry->d_name, &pid) || pid >= KCG_NR_TIDS)
			continue;
		answer = kcg_table_thread(&b->table, pid, KCG_LATEST);
		if (!answer || answer == -ESRCH)
			continue;
		element = kcg_grow(processes, count, sizeof(*element));
		if (element)
			*element = (struct kcgmap_process){ pid, answer };
		count = element ? count + 1 : -ENOMEM;
	}
	closedir(proc);
	return kcg_table_is_gone(&b->table) ? -ENODEV : count;
}

/*
 * The descriptor is an epoll of a timer and of inotify. The timer fires at once, for what
 * changed before anyone watched, and goes on ticking if no inotify instance is to be had.
 */
static int open_events(struct kcg_bpf *bpf)
{
	struct itimerspec ticks = { .it_value.tv_nsec = 1 };
	struct epoll_event event = { .events = EPOLLIN };
	int *fds = bpf->event_fds;

	fds[EVENT_EPOLL] = epoll_create1(EPOLL_CLOEXEC);
	fds[EVENT_TIMER] = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (fds[EVENT_EPOLL] < 0 || fds[EVENT_TIMER] < 0)
		return -errno;
	fds[EVENT_INOTIFY] = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (inotify_add_watch(fds[EVENT_INOTIFY], bpf->files, IN_ATTRIB | IN_DELETE_SELF) < 0 ||
	    epoll_ctl(fds[EVENT_EPOLL], EPOLL_CTL_ADD, fds[EVENT_INOTIFY], &event))
		ticks.it_interval.tv_sec = 1;
	if (timerfd_settime(fds[EVENT_TIMER], 0, &ticks, NULL) ||
	    epoll_ctl(fds[EVENT_EPOLL], EPOLL_CTL_ADD, fds[EVENT_TIMER], &event))
		return -errno;
	return 0;
}

/* Also after a fork, or parent and child would take each other's events. */
static void close_events(struct kcg_backend *b)
{
	int *fds = to_bpf(b)->event_fds;

	for (int i = 0; i < NR_EVENT_FDS; i++) {
		if (fds[i] >= 0)
			close(fds[i]);
		fds[i] = -1;
	}
}

static int bpf_get_event_fd(struct kcg_backend *b)
{
	struct kcg_bpf *bpf = to_bpf(b);
	int err = bpf->event_fds[EVENT_EPOLL] < 0 ? open_events(bpf) : 0;

	if (err)
		close_events(b);
	return err ?: bpf->event_fds[EVENT_EPOLL];
}

static int bpf_take_change(struct kcg_backend *b)
{
	char events[4096];

	for (int i = EVENT_TIMER; i < NR_EVENT_FDS; i++)
		while (read(to_bpf(b)->event_fds[i], events, sizeof(events)) > 0)
			;
	return kcg_table_take_change(b);
}

static const struct kcg_backend_ops bpf_ops = {
	.close = close_events,
	.forked = close_events,
	.describe = kcg_table_describe,
	.fetch = bpf_fetch,
	.each_described = bpf_each_described,
	.list_changes = kcg_table_list_changes,
	.list_processes = bpf_list_processes,
	.list_cgroups = kcg_table_list_cgroups,
	.get_event_fd = bpf_get_event_fd,
	.take_change = bpf_take_change,
	.get_stats = kcg_table_get_stats,
};

void kcg_daemon_hang_up(struct kcg_daemon *daemon)
{
	if (daemon->socket >= 0)
		close(daemon->socket);
	daemon->socket = -1;
}

/* Connecting is the request. Return: 0 or a negative errno. */
static int request_table(struct kcg_daemon *daemon)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int err;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" KCG_TABLE_SOCKET, daemon->dir);
	daemon->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (daemon->socket >= 0 &&
	    !connect(daemon->socket, (struct sockaddr *)&address, sizeof(address)))
		return 0;
	err = errno == ECONNREFUSED ? -ENOENT : errno == EAGAIN ? -ETIMEDOUT : -errno;
	kcg_daemon_hang_up(daemon);
	return err;
}

/* Return: the table's descriptor, or a negative errno. After -ETIMEDOUT the request stands. */
static int take_reply(struct kcg_daemon *daemon)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {};
	unsigned char trouble = 0;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &trouble, 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t len = recvmsg(daemon->socket, &message, MSG_CMSG_CLOEXEC);
	/* A security module may let the byte pass and keep the descriptor. */
	int table = len == 1 ? -EPERM : -ENOENT;

	if (len < 0 && errno == EAGAIN)
		return -ETIMEDOUT;
	if (len == 1 && control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(table)))
		memcpy(&table, CMSG_DATA(&control.header), sizeof(table));
	daemon->trouble = trouble;
	kcg_daemon_hang_up(daemon);
	return table;
}

static int receive_table(struct kcg_daemon *daemon, bool may_wait)
{
	int err = daemon->socket < 0 ? request_table(daemon) : 0;
	struct pollfd reply = { .fd = daemon->socket, .events = POLLIN };
	int64_t deadline = now_ms() + PATIENCE_MS;

	/* A profiler's own signals may interrupt the wait again and again. */
	while (!err && may_wait && poll(&reply, 1, PATIENCE_MS / 10) <= 0 && now_ms() < deadline)
		;
	return err ?: take_reply(daemon);
}

int kcg_receive_table(const char *dir)
{
	struct kcg_daemon daemon = { .dir = strdupa(dir), .socket = -1 };
	int table = receive_table(&daemon, true);

	kcg_daemon_hang_up(&daemon);
	return table;
}

static int open_table(unsigned int flags, struct kcg_daemon *daemon, struct kcg_backend **backend)
{
	bool has_host_pids = kcg_namespace("pid") == KCG_INITIAL_PID_NS;
	bool with_tids = !(flags & KCG_OPEN_NO_THREADS);
	struct kcg_bpf *bpf;
	int fd, err;

	/* Only the module can turn another pid namespace's thread ids into the host's. */
	if (with_tids && !has_host_pids && !(flags & KCGMAP_HOST_TIDS))
		return access(KCG_NAMES_DIR "/" KCG_TABLE_SOCKET, F_OK) ? -ENOENT : -EOPNOTSUPP;
	fd = receive_table(daemon, !(flags & KCG_OPEN_MOVING));
	if (fd < 0)
		return fd;
	bpf = calloc(1, sizeof(*bpf) + strlen(daemon->dir) + sizeof("/" KCG_TABLE_WORKLOADS));
	if (!bpf) {
		close(fd);
		return -ENOMEM;
	}
	kcg_backend_init(&bpf->backend, KCGMAP_BACKEND_BPF, &bpf_ops);
	memset(bpf->event_fds, -1, sizeof(bpf->event_fds));
	bpf->can_list = with_tids && has_host_pids;
	sprintf(bpf->files, "%s/" KCG_TABLE_WORKLOADS, daemon->dir);
	err = kcg_table_map(&bpf->backend.table, fd, with_tids);
	close(fd);
	if (!err && kcg_table_is_gone(&bpf->backend.table))
		err = -ENOENT;
	if (err)
		kcg_backend_free(&bpf->backend);
	else
		*backend = &bpf->backend;
	return err;
}

/* Whoever can't have this table reads /proc, as where no daemon keeps one. */
int kcg_bpf_open(unsigned int flags, struct kcg_daemon *daemon, struct kcg_backend **backend)
{
	int err = open_table(flags, daemon, backend);

	__atomic_store_n(&daemon->refusal, err, __ATOMIC_RELAXED);
	if (!(flags & KCGMAP_FOLLOW))
		kcg_daemon_hang_up(daemon);
	return err ? -ENOENT : 0;
}
