// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One thread's answer, from /proc/TID. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/procfs/procfs.h"
#include "shared/clock.h"

#define PF_EXITING 0x4
#define FLAGS_FIELD 9
#define START_FIELD 22
#define BTIME "\nbtime "
#define DELETED " (deleted)"

struct thread {
	char *cgroups;
	bool exiting;
	uint64_t start_ticks;
};

static int parse_stat(char *text, struct thread *thread)
{
	/* The second field is the thread's name, which may hold anything. */
	char *rest = strrchr(text, ')');
	uint64_t flags = 0;

	for (int number = 2; rest; number++) {
		const char *field = strsep(&rest, " ");

		if (number == FLAGS_FIELD && !kcg_parse_u64(field, &flags))
			break;
		thread->exiting = flags & PF_EXITING;
		if (number == START_FIELD && kcg_parse_u64(field, &thread->start_ticks))
			return 0;
	}
	return -EOPNOTSUPP;
}

/* The open directory stays with this thread: if its id is used again, the reads fail. */
static int read_thread(pid_t tid, struct thread *thread)
{
	char path[32], *stat = NULL;
	int dir, err;

	snprintf(path, sizeof(path), "/proc/%d", tid);
	dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return -errno;
	err = kcg_read_file(dir, "cgroup", &thread->cgroups);
	err = err ?: kcg_read_file(dir, "stat", &stat);
	err = err ?: parse_stat(stat, thread);
	free(stat);
	close(dir);
	return err;
}

/*
 * /proc shows a thread's start in the reader's time namespace only since Linux
 * 5.11, which did the same for btime. That is in seconds, so it can't tell of a small offset.
 */
static void find_shift(struct kcg_clocks *clocks)
{
	int64_t offset = clocks->boottime_offset, boot;
	const char *btime;
	char *text;

	clocks->min_shift = offset < 0 ? offset : 0;
	clocks->max_shift = offset > 0 ? offset : 0;
	if (llabs(offset) < 4 * KCG_NS_PER_SECOND || kcg_read_file(AT_FDCWD, "/proc/stat", &text))
		return;
	boot = ((int64_t)clock_ns(CLOCK_REALTIME) - (int64_t)clock_ns(CLOCK_BOOTTIME)) /
	       KCG_NS_PER_SECOND;
	btime = strstr(text, BTIME);
	if (btime) {
		bool shifted = llabs(strtoll(btime + strlen(BTIME), NULL, 10) - boot) <= 1;

		clocks->min_shift = clocks->max_shift = shifted ? offset : 0;
	}
	free(text);
}

void kcg_clocks_init(struct kcg_clocks *clocks)
{
	int64_t boottime;

	clocks->monotonic_offset = kcg_time_offset("monotonic");
	clocks->boottime_offset = kcg_time_offset("boottime");
	boottime = (int64_t)clock_ns(CLOCK_BOOTTIME) - clocks->boottime_offset;
	clocks->opened = (int64_t)clock_ns(CLOCK_MONOTONIC) - clocks->monotonic_offset;
	clocks->suspended = boottime > clocks->opened ? boottime - clocks->opened : 0;
	find_shift(clocks);
}

/*
 * Was it this thread that had the id at @ns? Its start is known to a clock tick
 * and by CLOCK_BOOTTIME, which runs on while the machine is suspended.
 */
static int check_start(const struct kcg_clocks *clocks, uint64_t start_ticks, uint64_t ns)
{
	int64_t tick = KCG_NS_PER_SECOND / sysconf(_SC_CLK_TCK);
	int64_t first = (int64_t)start_ticks * tick - clocks->max_shift;
	int64_t last = (int64_t)(start_ticks + 1) * tick - clocks->min_shift;
	int64_t now = (int64_t)clock_ns(CLOCK_MONOTONIC) - clocks->monotonic_offset;
	int64_t suspended = (int64_t)clock_ns(CLOCK_BOOTTIME) - clocks->boottime_offset - now;
	int64_t latest = last - clocks->suspended;

	if (latest < clocks->opened)
		latest = last < clocks->opened ? last : clocks->opened;
	if (ns > INT64_MAX || (int64_t)ns >= latest)
		return 0;
	return (int64_t)ns < first - suspended ? -ESTALE : -EOPNOTSUPP;
}

static bool is_deleted(const char *path)
{
	size_t len = strlen(path);

	return len >= strlen(DELETED) && !strcmp(path + len - strlen(DELETED), DELETED);
}

/* Give each hierarchy of the view its line's path. Return: false if the two disagree. */
static bool match_lines(const struct kcg_cgroup_view *view, const struct kcg_membership *lines,
			size_t count, const char **paths)
{
	for (size_t i = 0; i < count; i++) {
		const struct kcg_hierarchy *h = kcg_cgroup_view_find(view, lines[i].hierarchy);

		if (!h || strcmp(h->controllers, lines[i].controllers))
			return false;
		paths[h - view->hierarchies] = lines[i].path;
	}
	return count == view->count;
}

static int find_paths(struct kcg_procfs *p, char *text, const char **paths)
{
	struct kcg_membership lines[KCG_MAX_HIERARCHIES];
	size_t count = 0;
	int err;

	while (count < KCG_MAX_HIERARCHIES && kcg_next_membership(&text, &lines[count]))
		count++;
	if (p->view.cgroup_ns == kcg_namespace("cgroup") &&
	    match_lines(&p->view, lines, count, paths))
		return 0;
	err = kcg_reload_view(p);
	return err ?: match_lines(&p->view, lines, count, paths) ? 0 : -EAGAIN;
}

static enum kcg_rank rank_of(const struct kcg_procfs *p, int64_t answer)
{
	if (answer <= 0)
		return answer ? KCG_RANK_UNKNOWN : KCG_RANK_NO_POD;
	return kcg_store_find(p, answer)->rank;
}

static int64_t combine(struct kcg_procfs *p, const char *const *paths, bool exiting)
{
	enum kcg_rank best_rank = KCG_RANK_NO_POD;
	int64_t best = 0;

	for (size_t i = 0; i < p->view.count && best_rank != KCG_RANK_CONTAINER; i++) {
		const struct kcg_hierarchy *h = &p->view.hierarchies[i];
		char host[PATH_MAX];
		enum kcg_rank rank;
		int64_t answer;

		/* The kernel shows an exiting thread at the root of every v1 hierarchy. */
		if (exiting && (h->id || is_deleted(paths[i])))
			return -ESRCH;
		if (!kcg_host_path(h, paths[i], host))
			return -EOPNOTSUPP;
		answer = kcg_store_add(p, h, host);
		rank = rank_of(p, answer);
		if (rank > best_rank) {
			best_rank = rank;
			best = answer;
		}
	}
	return best;
}

static int64_t read_answer(struct kcg_procfs *p, pid_t tid, uint64_t ns)
{
	const char *paths[KCG_MAX_HIERARCHIES];
	struct thread thread = {};
	int64_t answer = p->own_pids ? read_thread(tid, &thread) : -EOPNOTSUPP;

	if (!answer && ns != KCG_LATEST)
		answer = check_start(&p->clocks, thread.start_ticks, ns);
	answer = answer ?: find_paths(p, thread.cgroups, paths);
	answer = answer ?: combine(p, paths, thread.exiting);
	if (answer >= 0 &&
	    kcg_has_moved(p, &(struct kcg_whereabouts){ tid, thread.start_ticks, paths, answer },
			  ns))
		answer = -ESTALE;
	free(thread.cgroups);
	/* With hidepid, another user's threads exist but don't show. */
	if (answer == -ENOENT)
		return sched_getscheduler(tid) < 0 ? -ESRCH : -EOPNOTSUPP;
	if (answer == -EACCES || answer == -EPERM || answer == -ENAMETOOLONG)
		return -EOPNOTSUPP;
	return answer;
}

int64_t kcg_thread_answer(struct kcg_procfs *p, pid_t tid, uint64_t ns)
{
	int64_t answer = read_answer(p, tid, ns);

	if (kcg_may_be_decided(p, answer))
		answer = kcg_scan(p) ?: read_answer(p, tid, ns);
	return answer;
}
