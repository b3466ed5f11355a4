// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * /proc shows only where a thread is now. Two things can still show that it was
 * elsewhere when it was sampled: its cgroup is younger than the sample, or this
 * handle has seen it with another answer.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/procfs/procfs.h"

/* Threads share these by their ids, so a later one may take an earlier one's place. */
#define NR_SIGHTINGS 32768

struct kcg_sighting {
	pid_t tid;
	bool knows_age; /* @since_ns is no earlier than the making of the thread's cgroups */
	uint64_t start_ticks;
	int64_t answer;
	uint64_t since_ns; /* the answer doesn't hold for earlier samples */
};

static uint64_t timespec_ns(struct timespec t)
{
	return t.tv_sec * NS_PER_SEC + t.tv_nsec;
}

/*
 * Return: when the cgroup at @path was made, by the monotonic clock, or 0 if that
 * can't be told. The kernel dates a cgroup's directory when it is first looked up,
 * which is before any thread can be moved there. If it drops the inode and makes it
 * again, the date is too late, which refuses a sample but never misplaces one.
 */
static uint64_t made_at(const struct kcg_procfs *p, const struct kcg_hierarchy *h, const char *path)
{
	char host[PATH_MAX], dir[PATH_MAX];
	uint64_t made, age, now;
	struct stat st;

	if (!kcg_host_path(h, path, host) || !strcmp(host, "/") ||
	    !kcg_mounted_path(h, host, dir) || stat(dir, &st))
		return 0;
	/* Listing the directory may renew the first, and a change to it the second. */
	made = timespec_ns(st.st_atim);
	if (timespec_ns(st.st_ctim) < made)
		made = timespec_ns(st.st_ctim);
	now = kcg_host_now(p);
	age = clock_ns(CLOCK_REALTIME) - made;
	return age < now ? now - age : 0;
}

bool kcg_has_moved(struct kcg_procfs *p, const struct kcg_whereabouts *thread, uint64_t ns)
{
	struct kcg_sighting only_now = {}, *seen;

	p->sightings = p->sightings ?: calloc(NR_SIGHTINGS, sizeof(*seen));
	seen = p->sightings ? &p->sightings[thread->tid % NR_SIGHTINGS] : &only_now;
	if (seen->tid != thread->tid || seen->start_ticks != thread->start_ticks)
		*seen = (struct kcg_sighting){ .tid = thread->tid,
					       .start_ticks = thread->start_ticks };
	else if (seen->answer != thread->answer)
		seen->since_ns = kcg_host_now(p);
	seen->answer = thread->answer;
	if (ns == KCG_LATEST)
		return false;

	for (size_t i = 0; !seen->knows_age && i < p->view.count; i++) {
		uint64_t made = made_at(p, &p->view.hierarchies[i], thread->paths[i]);

		if (made > seen->since_ns)
			seen->since_ns = made;
	}
	seen->knows_age = true;
	return ns < seen->since_ns;
}
