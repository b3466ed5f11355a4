// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "perf/symbols/jit.h"
#include "perf/symbols/reach.h"
#include "shared/clock.h"

#define RUNNING UINT64_MAX
#define LIVELY_NS (5 * NS_PER_SEC)
#define MAX_ANCESTORS 8
/* The kernel's PF_FORKNOEXEC. */
#define FLAG_NO_EXEC 0x40

struct jit {
	struct jit *earlier; /* with the same pid */
	int32_t pid;
	int32_t own_pid; /* in its pid namespace */
	int32_t parent; /* if it still runs that one's program; otherwise 0 */
	uid_t uid;
	int64_t started_ns;
	uint64_t ended_ns;
	int tmp_fd;
	int map_fd;
	uint64_t lively_until_ns;
	struct jit_log log;
	bool has_map;
	struct jit_map map;
};

bool is_jit_path(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon",     "[heap]",	 "[stack",
		"/SYSV",  "/dev/zero", "/anon_hugepage", "/memfd:doublemapper",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return false;
}

/* The last number on the line of /proc/PID/status that starts with @key, or -1. */
static long status_number(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	if (!line)
		return -1;
	return atol(memrchr(line, '\t', strchrnul(line + 1, '\n') - line));
}

/* A number of /proc/PID/stat, as proc(5) counts them. @name_end is where the second field ends. */
static long long stat_number(const char *name_end, int number)
{
	const char *field = name_end;

	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field ? atoll(field) : 0;
}

static bool read_stat(struct jit *jit)
{
	char *stat = file_read("/proc/%d/stat", jit->pid);
	/* The name may hold anything. */
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	bool known = name_end;

	if (known) {
		int32_t parent = stat_number(name_end, 4);

		/* One that has made itself a daemon has lost the parent that it is a copy of. */
		if (stat_number(name_end, 9) & FLAG_NO_EXEC && getsid(parent) == getsid(jit->pid))
			jit->parent = parent;
		jit->started_ns = stat_number(name_end, 22) * (NS_PER_SEC / sysconf(_SC_CLK_TCK)) -
				  (clock_ns(CLOCK_BOOTTIME) - clock_ns(CLOCK_MONOTONIC));
	}
	free(stat);
	return known;
}

static struct jit *add_jit(struct jits *jits, int32_t pid)
{
	struct jit **latest = dict_get(&jits->by_pid, &pid, sizeof(pid), sizeof(*latest));
	struct jit *jit = xmalloc(sizeof(*jit));

	*jit = (struct jit){ .earlier = *latest,
			     .pid = pid,
			     .started_ns = jits->start_ns,
			     .ended_ns = RUNNING,
			     .tmp_fd = -1,
			     .map_fd = -1 };
	return *latest = jit;
}

static struct jit *latest_jit(const struct jits *jits, int32_t pid)
{
	struct jit **latest = dict_find(&jits->by_pid, &pid, sizeof(pid));

	return latest ? *latest : NULL;
}

static struct jit *running_jit(const struct jits *jits, int32_t pid)
{
	struct jit *jit = latest_jit(jits, pid);

	return jit && jit->ended_ns == RUNNING ? jit : NULL;
}

/*
 * A map that is older than the process is that of an earlier one with the same pid, and one of
 * another user is not the process's at all. The process may have dropped its rights since we looked.
 */
static bool is_its_map(const struct jit *jit, int fd)
{
	struct stat st;

	return !fstat(fd, &st) && is_later(&st.st_mtim, jit->started_ns - FILE_TICK_NS) &&
	       (!st.st_uid || st.st_uid == jit->uid || st.st_uid == geteuid() ||
		(!jit->uid && jit->own_pid && jit->own_pid != jit->pid));
}

static void try_map(struct jit *jit, int folder, const char *prefix, int32_t pid)
{
	char *name = xasprintf("%sperf-%d.map", prefix, pid);
	int fd = open_regular(openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));

	free(name);
	if (fd < 0)
		return;
	if (!is_its_map(jit, fd)) {
		close(fd);
		return;
	}
	if (jit->map_fd >= 0)
		close(jit->map_fd);
	jit->map_fd = fd;
}

static void look_at_map(struct jits *jits, struct jit *jit)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (jit->map_fd < 0 && jit->tmp_fd >= 0)
		try_map(jit, jit->tmp_fd, "", jit->own_pid);
	if (jit->map_fd < 0)
		jit->log.looked_ns = now_ns;
	else if (jit_log_update(&jit->log, jit->map_fd, jits->saved))
		jits->lively_until_ns = jit->lively_until_ns = jit->log.looked_ns + LIVELY_NS;
}

/* The process may have put a new map in the place of the one that we have, or deleted it. */
static void look_thoroughly(struct jits *jits, struct jit *jit)
{
	look_at_map(jits, jit);
	if (jit->tmp_fd >= 0)
		try_map(jit, jit->tmp_fd, "", jit->own_pid);
	/* perf also takes a copy in its own /tmp, under the pid that it sees. */
	if (jit->map_fd < 0)
		try_map(jit, AT_FDCWD, "/tmp/", jit->pid);
	look_at_map(jits, jit);
}

void jits_watch(struct jits *jits, int32_t pid)
{
	char *status = running_jit(jits, pid) ? NULL : file_read("/proc/%d/status", pid);
	struct jit *jit;

	if (!status)
		return;
	jit = add_jit(jits, pid);
	jit->own_pid = status_number(status, "\nNSpid:\t");
	jit->uid = status_number(status, "\nUid:\t");
	if (read_stat(jit))
		jit->tmp_fd = open_in_root(pid, "/tmp");
	free(status);
	look_at_map(jits, jit);
}

void jits_begin(struct jits *jits, int32_t pid, int32_t parent, uint64_t time_ns)
{
	struct jit *jit;

	if (parent && running_jit(jits, parent))
		jits_watch(jits, pid);
	jit = running_jit(jits, pid);
	/* The news may be older than the process that has the pid now. */
	if (!jit || (int64_t)time_ns + FILE_TICK_NS < jit->started_ns)
		return;
	jit->parent = parent;
	if (!parent)
		jit_log_expire(&jit->log, time_ns);
}

static void close_files(struct jit *jit)
{
	if (jit->map_fd >= 0)
		close(jit->map_fd);
	if (jit->tmp_fd >= 0)
		close(jit->tmp_fd);
	jit->map_fd = jit->tmp_fd = -1;
}

static void end_jit(struct jits *jits, struct jit *jit)
{
	look_thoroughly(jits, jit);
	close_files(jit);
	jit->ended_ns = clock_ns(CLOCK_MONOTONIC);
}

bool jits_look(struct jits *jits)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = 0; now_ns < jits->lively_until_ns && i < jits->by_pid.count; i++) {
		struct jit *jit = *(struct jit **)dict_at(&jits->by_pid, i);

		if (now_ns < jit->lively_until_ns &&
		    now_ns - jit->log.looked_ns >= JIT_LOOK_MS * NS_PER_MS / 2)
			look_at_map(jits, jit);
	}
	return now_ns < jits->lively_until_ns;
}

void jits_sweep(struct jits *jits)
{
	for (size_t i = 0; i < jits->by_pid.count; i++) {
		struct jit *jit = *(struct jit **)dict_at(&jits->by_pid, i);

		if (jit->ended_ns != RUNNING)
			continue;
		if (process_exists(jit->pid))
			look_at_map(jits, jit);
		else
			end_jit(jits, jit);
	}
}

static struct jit *find_jit(const struct jits *jits, int32_t pid, uint64_t time_ns)
{
	struct jit *jit = latest_jit(jits, pid);

	while (jit && ((int64_t)time_ns < jit->started_ns || time_ns > jit->ended_ns))
		jit = jit->earlier;
	return jit;
}

static const struct jit_map *read_map(struct jits *jits, struct jit *jit, int nr_ancestors)
{
	/* The time of a start is rounded down to a tick. */
	uint64_t fork_ns = jit->started_ns + FILE_TICK_NS;
	struct jit *parent = nr_ancestors && jit->parent ? find_jit(jits, jit->parent, fork_ns) :
							   NULL;
	const struct jit_map *inherited;

	if (jit->has_map)
		return &jit->map;
	jit->has_map = true;
	if (jit->ended_ns == RUNNING)
		look_thoroughly(jits, jit);
	inherited = parent ? read_map(jits, parent, nr_ancestors - 1) : NULL;
	jit_log_parse(&jit->log, &jit->map.listed);
	jit_map_build(&jit->map, &jit->log, inherited, fork_ns, jits->saved);
	return &jit->map;
}

const struct jit_map *jits_find(struct jits *jits, int32_t pid, uint64_t time_ns, bool may_be_new)
{
	struct jit *jit = find_jit(jits, pid, time_ns);

	if (!jit && may_be_new) {
		jits_watch(jits, pid);
		jit = find_jit(jits, pid, time_ns);
	}
	/* A process that we never saw can have left a map only in our own /tmp. */
	if (!jit && may_be_new && !process_exists(pid)) {
		jit = add_jit(jits, pid);
		end_jit(jits, jit);
	}
	return jit ? read_map(jits, jit, MAX_ANCESTORS) : NULL;
}

static bool has_any(void *latest)
{
	return *(struct jit **)latest;
}

void jits_forget(struct jits *jits, uint64_t time_ns)
{
	for (size_t i = 0; i < jits->by_pid.count; i++) {
		struct jit **link = dict_at(&jits->by_pid, i), *jit;

		while ((jit = *link)) {
			jit_map_clear(&jit->map, jits->saved);
			jit->has_map = false;
			if (jit->ended_ns > time_ns) {
				link = &jit->earlier;
				continue;
			}
			*link = jit->earlier;
			close_files(jit);
			jit_log_clear(&jit->log, jits->saved);
			free(jit);
		}
	}
	dict_retain(&jits->by_pid, has_any);
}
