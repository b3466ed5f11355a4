/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One answer for a sample, from those for its thread and for its cgroup. */
#ifndef KCG_TOP_ANSWER_H
#define KCG_TOP_ANSWER_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The cgroup answers for a thread that has moved since, or had given up its id.
 * But perf's hierarchy may be blind to pods, so its "no pod" counts only once it
 * has shown one, which *@shows_pods remembers, and never for a thread that the
 * module has yet to place.
 */
static inline int64_t choose_answer(int64_t by_thread, int64_t by_cgroup, bool *shows_pods)
{
	*shows_pods |= by_cgroup > 0;
	if (by_thread >= 0)
		return by_thread;
	if (!by_cgroup && (!*shows_pods || by_thread == -ENOSPC || by_thread == -EAGAIN))
		return by_thread;
	return by_cgroup;
}

#endif /* KCG_TOP_ANSWER_H */
