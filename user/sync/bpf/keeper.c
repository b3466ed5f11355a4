// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "shared/bpf_files.h"
#include "shared/clock.h"
#include "sync/bpf/keeper.h"
#include "sync/bpf/upkeep.h"
#include "sync/replace.h"

#define ROUND_MS 1000
#define READERS_AT_ONCE 64

struct table_keeper {
	char *socket_path, *workloads_dir;
	int listener, ring_fd, stop_fd, news_fd;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* guards the rest */
	struct objects objects;
	struct workloads workloads;
	struct facts facts;
	struct upkeep upkeep;
	bool has_new_stray;
};

/* The byte that carries the descriptor is the errno that holds up the table, or 0. */
static void send_table(int reader, int table, unsigned char trouble)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(table))];
	} control = {};
	struct iovec byte = { .iov_base = &trouble, .iov_len = 1 };
	struct msghdr message = {
		.msg_iov = &byte,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(sizeof(table));
	memcpy(CMSG_DATA(&control.header), &table, sizeof(table));
	sendmsg(reader, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/*
 * The facts are taken in between, so a new handle knows all that came before it was opened.
 * Return: false if readers must wait, as when descriptors are short.
 */
static bool take_facts_and_serve(struct table_keeper *keeper, bool has_readers)
{
	int readers[READERS_AT_ONCE], count = 0;
	bool can_accept;

	while (has_readers && count < READERS_AT_ONCE &&
	       (readers[count] = accept4(keeper->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
		count++;
	can_accept = !has_readers || count || errno == EAGAIN;
	facts_take(&keeper->facts);
	if (count)
		upkeep_mend_races(&keeper->upkeep, &keeper->facts);
	for (int i = 0; i < count; i++) {
		send_table(readers[i], keeper->objects.fds[MAP_TABLE], -keeper->workloads.err);
		close(readers[i]);
	}
	return can_accept;
}

static void *keep(void *context)
{
	struct table_keeper *keeper = context;
	struct pollfd fds[] = {
		{ .fd = keeper->stop_fd, .events = POLLIN },
		{ .fd = keeper->ring_fd, .events = POLLIN },
		{ .fd = keeper->listener, .events = POLLIN },
	};
	int64_t last_round = now_ms() - ROUND_MS;
	int told = 0;

	do {
		pthread_mutex_lock(&keeper->lock);
		/* What can't be done now is tried again after a round, not in a busy loop. */
		fds[2].events = take_facts_and_serve(keeper, fds[2].revents) ? POLLIN : 0;
		if (now_ms() - last_round >= ROUND_MS) {
			upkeep_round(&keeper->upkeep, &keeper->facts);
			last_round = now_ms();
		}
		fds[1].events = keeper->facts.is_held_up ? 0 : POLLIN;
		if (told != keeper->workloads.err)
			eventfd_write(keeper->news_fd, 1);
		told = keeper->workloads.err;
		pthread_mutex_unlock(&keeper->lock);
	} while (poll(fds, ARRAY_SIZE(fds), ROUND_MS) < 0 || !fds[0].revents);
	return NULL;
}

static void remove_socket(const char *path)
{
	struct stat st;

	if (!lstat(path, &st) && S_ISSOCK(st.st_mode))
		unlink(path);
}

/* Nobody can connect before listen(), by when the socket has its group and mode. */
static int open_socket(struct table_keeper *keeper, gid_t group)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = keeper->socket_path;

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	strcpy(address.sun_path, path);
	remove_socket(path);
	keeper->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (keeper->listener < 0 ||
	    bind(keeper->listener, (struct sockaddr *)&address, sizeof(address)) ||
	    (group != NO_GROUP && chown(path, -1, group)) ||
	    chmod(path, group == NO_GROUP ? 0600 : 0660) || listen(keeper->listener, SOMAXCONN))
		return -errno;
	return 0;
}

/* Return: whether a mending is due. */
static bool store_layout(struct table_keeper *keeper, const char *root, enum kcg_layout layout)
{
	struct shared_state *state = keeper->objects.state;
	int effect = layout ? kcg_nodes_tell(&state->nodes, root, layout) : KCG_EFFECT_NONE;

	if (effect <= KCG_EFFECT_NONE)
		return false;
	keeper->facts.may_be_decided = true;
	facts_take(&keeper->facts);
	if (effect == KCG_EFFECT_REVERSED)
		__atomic_add_fetch(&state->epoch, 1, __ATOMIC_SEQ_CST);
	return effect == KCG_EFFECT_REVERSED || keeper->workloads.has_room_again;
}

static int open_table(struct table_keeper *keeper, const struct table_keeper_options *options,
		      char **error)
{
	struct objects *objects = &keeper->objects;
	int err = -EBADMSG;

	if (objects_are_usable(objects, options->group))
		err = workloads_load(&keeper->workloads, objects, keeper->workloads_dir,
				     options->group);
	if (err == -EBADMSG) {
		workloads_free(&keeper->workloads);
		objects_clear(objects);
		workloads_erase(keeper->workloads_dir);
		err = objects_create(objects, options->group, error);
		if (err)
			return err;
		err = workloads_load(&keeper->workloads, objects, keeper->workloads_dir,
				     options->group);
	}
	return err ? set_error(error, err, "can't use %s: %s; see 'kcgmap doctor'",
			       keeper->workloads_dir, strerror(-err)) :
		     0;
}

static int start(struct table_keeper *keeper, const struct table_keeper_options *options,
		 char **error)
{
	struct objects *objects = &keeper->objects;
	int err;

	if (mkdir(options->dir, 0755) ? errno != EEXIST : chmod(options->dir, 0755))
		return set_error(error, -errno, "can't make %s: %s; run as root", options->dir,
				 strerror(errno));
	err = open_table(keeper, options, error);
	if (err)
		return err;
	keeper->ring_fd = facts_open(&keeper->facts, &keeper->workloads);
	err = keeper->ring_fd < 0 ? keeper->ring_fd : 0;
	if (!err) {
		/* The lack of a kubelet counts only once the sources have been read. */
		if (options->layout >= KCG_LAYOUT_POD_CGROUPS)
			store_layout(keeper, options->node_root, options->layout);
		/* The last daemon may have refused workloads, or been killed in mid-work. */
		keeper->workloads.has_room_again = true;
		keeper->upkeep.nr_skipped = objects_nr_skipped(objects);
		upkeep_mend(&keeper->upkeep, &keeper->facts);
		if (!objects->header->load_ns)
			set_cell(objects, HEADER_CELL(load_ns), objects->state->clock_ns);
		err = objects->err ?: open_socket(keeper, options->group);
	}
	keeper->stop_fd = eventfd(0, EFD_CLOEXEC);
	keeper->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (!err)
		err = keeper->stop_fd < 0 || keeper->news_fd < 0 ?
			      -errno :
			      -pthread_create(&keeper->thread, NULL, keep, keeper);
	keeper->has_thread = !err;
	return err ? set_error(error, err,
			       "can't serve the BPF table in %s: %s; see 'kcgmap doctor'",
			       options->dir, strerror(-err)) :
		     0;
}

/* Return: a keeper that has locked the pins, or NULL. */
static struct table_keeper *new_keeper(const struct table_keeper_options *options, int *err,
				       char **error)
{
	struct table_keeper *keeper = xcalloc(1, sizeof(*keeper));

	*err = objects_open(&keeper->objects, options->bpffs, error);
	if (*err) {
		objects_close(&keeper->objects);
		free(keeper);
		return NULL;
	}
	keeper->socket_path = xasprintf("%s/" KCG_TABLE_SOCKET, options->dir);
	keeper->workloads_dir = xasprintf("%s/" KCG_TABLE_WORKLOADS, options->dir);
	keeper->listener = keeper->stop_fd = keeper->news_fd = -1;
	pthread_mutex_init(&keeper->lock, NULL);
	return keeper;
}

int table_keeper_start(const struct table_keeper_options *options, struct table_keeper **started,
		       char **error)
{
	int err;
	struct table_keeper *keeper = new_keeper(options, &err, error);

	err = err ?: start(keeper, options, error);
	/* A whole table waits for the next attempt, as it would for the next daemon. */
	if (err && keeper)
		table_keeper_stop(keeper, !objects_are_usable(&keeper->objects, options->group));
	*started = err ? NULL : keeper;
	return err;
}

void table_keeper_stop(struct table_keeper *keeper, bool remove)
{
	if (keeper->has_thread) {
		eventfd_write(keeper->stop_fd, 1);
		pthread_join(keeper->thread, NULL);
		facts_take(&keeper->facts);
	}
	remove_socket(keeper->socket_path);
	close(keeper->listener);
	close(keeper->stop_fd);
	close(keeper->news_fd);
	facts_close(&keeper->facts);
	workloads_free(&keeper->workloads);
	if (remove) {
		objects_clear(&keeper->objects);
		/* This wakes the readers that wait for a change. */
		utimensat(AT_FDCWD, keeper->workloads_dir, NULL, 0);
	}
	objects_close(&keeper->objects);
	pthread_mutex_destroy(&keeper->lock);
	free(keeper->workloads_dir);
	free(keeper->socket_path);
	free(keeper);
}

int table_keeper_remove(const struct table_keeper_options *options, char **error)
{
	struct table_keeper *keeper = NULL;
	int err = 0;

	if (file_exists("%s/" PINS_DIR, options->bpffs))
		keeper = new_keeper(options, &err, error);
	if (keeper)
		table_keeper_stop(keeper, true);
	return err;
}

void table_keeper_erase_files(const struct table_keeper_options *options)
{
	char *dir = xasprintf("%s/" KCG_TABLE_WORKLOADS, options->dir);

	/* Pins mean that the files are in use again, by another daemon. */
	if (!file_exists("%s/" PINS_DIR, options->bpffs))
		workloads_erase(dir);
	free(dir);
}

int table_keeper_check(struct table_keeper *keeper, struct table_keeper_counts *counts,
		       char **error)
{
	const struct shared_state *state = keeper->objects.state;
	eventfd_t news;
	int err, run_err;

	eventfd_read(keeper->news_fd, &news);
	pthread_mutex_lock(&keeper->lock);
	*counts = (struct table_keeper_counts){
		.ring_full = state->nr_ring_full,
		.no_slot = state->nr_no_slot,
		.races = state->nr_races + keeper->facts.nr_overtaken,
		.gaps = keeper->facts.nr_gaps,
		.skipped = keeper->upkeep.nr_skipped,
		.mendings = keeper->upkeep.nr_mendings,
	};
	err = keeper->workloads.err;
	run_err = keeper->objects.err;
	pthread_mutex_unlock(&keeper->lock);
	/* Only programs write to the table, so it has missed a change and could give wrong answers. */
	if (run_err)
		return set_error(error, -EBADMSG, "the kernel refused to run a BPF program: %s",
				 strerror(-run_err));
	/* Without its pins, the table would fall behind as soon as this daemon is gone. */
	if (err == -EBADMSG || (access(keeper->socket_path, F_OK) && errno == ENOENT) ||
	    !objects_are_pinned(&keeper->objects))
		return set_error(
			error, -EBADMSG,
			"the BPF table has lost its pins or its files; leave %s and %s alone",
			keeper->objects.pins, keeper->workloads_dir);
	return err;
}

int table_keeper_fd(const struct table_keeper *keeper)
{
	return keeper->news_fd;
}

void table_keeper_set_layout(struct table_keeper *keeper, const char *root, enum kcg_layout layout)
{
	pthread_mutex_lock(&keeper->lock);
	if (store_layout(keeper, root, layout))
		upkeep_mend(&keeper->upkeep, &keeper->facts);
	pthread_mutex_unlock(&keeper->lock);
}

void table_keeper_mark_stray(uint32_t hierarchy, uint64_t id, void *context)
{
	struct table_keeper *keeper = context;

	pthread_mutex_lock(&keeper->lock);
	facts_mark_stray(&keeper->facts, id << KCGMAP_HIERARCHY_BITS | hierarchy);
	keeper->has_new_stray = true;
	pthread_mutex_unlock(&keeper->lock);
}

void table_keeper_name(struct table_keeper *keeper, const struct kcgmap_workload *description)
{
	pthread_mutex_lock(&keeper->lock);
	workloads_name(&keeper->workloads, description);
	pthread_mutex_unlock(&keeper->lock);
}

void table_keeper_flush(struct table_keeper *keeper, struct dict *others)
{
	pthread_mutex_lock(&keeper->lock);
	*others = keeper->facts.others;
	keeper->facts.others = (struct dict){};
	if (keeper->has_new_stray)
		upkeep_doubt_host(&keeper->upkeep, &keeper->facts);
	keeper->has_new_stray = false;
	workloads_flush(&keeper->workloads);
	pthread_mutex_unlock(&keeper->lock);
}
