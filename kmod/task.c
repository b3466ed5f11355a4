// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * To track a thread is to work out its answer and store that in its word.
 * Whoever changes what the answer should be, by moving the thread or by raising
 * the epoch, tracks it afterwards. A writer stores under the word's lock, and
 * first checks there that the css_set and the epoch are still those that its
 * answer came from. So however writers race, the last store is right.
 */
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "resolve.h"
#include "task.h"

#define NR_WORD_LOCKS 256
#define SWEEP_BATCH 64
/* Also the least time between sweeps, however often someone provokes one. */
#define SWEEP_DELAY (HZ / 2)

/* Forks that run at once get neighbouring ids, and so different cache lines. */
static struct {
	raw_spinlock_t lock;
} ____cacheline_aligned_in_smp word_locks[NR_WORD_LOCKS];

/*
 * No word is written until all probes are attached. With only some of them a
 * move could be missed, and if the thread then exited, nothing would mend its word.
 */
static bool tracking __read_mostly;
/* Threads started after this are sure to meet the fork probe. */
static u64 probes_since __read_mostly = U64_MAX;

/*
 * A pass tracks one or more threads within one RCU section. It remembers the last
 * answer, since one thread after another usually has the same css_set.
 */
struct pass {
	enum kcg_context context;
	struct css_set *cset;
	unsigned long epoch;
	s64 answer;
};

static void resolve_thread(struct pass *pass, struct task_struct *task, enum kcg_context context)
{
	/* Pairs with next_epoch(). */
	unsigned long epoch = smp_load_acquire(&kcg_epoch);
	struct css_set *cset = task_css_set(task);

	if (cset == pass->cset && epoch == pass->epoch)
		return;
	pass->cset = cset;
	pass->epoch = epoch;
	pass->answer = kcg_resolve(cset, context);
}

/*
 * A new thread can be found and moved a little before the fork probe has run for
 * it. Until then it is "unborn", and @word is that of an earlier thread with its id.
 */
bool kcg_task_is_unborn(const struct task_struct *task, kcg_word_t word)
{
	return kcg_word_ns(word) < task->start_time && task->start_time > READ_ONCE(probes_since);
}

static bool word_needs_update(const struct task_struct *task, pid_t tid, s64 answer)
{
	kcg_word_t word = kcg_table.tids[tid];

	/*
	 * The kernel no longer moves an exiting thread, and may already have given
	 * its id to a new one, whose word must not be overwritten. The exception
	 * is a word of 0, which the sweep at load meets: it belongs to nobody.
	 */
	if (READ_ONCE(task->pid) != tid || (READ_ONCE(task->flags) & PF_EXITING && word))
		return false;
	/* Storing the same answer again would give it a later time, and void earlier samples. */
	return answer != KCG_CGROUP_GONE && answer != kcg_word_target(word) &&
	       !kcg_task_is_unborn(task, word);
}

/* From when on @answer holds for a thread that isn't new. */
static u64 time_of_change(pid_t tid, s64 answer)
{
	kcg_word_t word = kcg_table.tids[tid];

	/* A thread of a held workload that is in no pod only changes its slot, and keeps its tick. */
	if (!answer && !kcg_word_answer(word))
		return kcg_word_ns(word) - 1;
	return ktime_get_ns();
}

static void sweep_worker(struct work_struct *work)
{
	kcg_sweep();
}

static DECLARE_DELAYED_WORK(sweep_work, sweep_worker);

static void track_thread(struct pass *pass, struct task_struct *task, bool forked)
{
	pid_t tid = READ_ONCE(task->pid);
	raw_spinlock_t *lock = &word_locks[tid % NR_WORD_LOCKS].lock;
	unsigned long flags;

	if (unlikely(!READ_ONCE(tracking)))
		return;
	resolve_thread(pass, task, pass->context);

	raw_spin_lock_irqsave(lock, flags);
	/* Pairs with next_epoch(): either its caller finds this thread, or we see its epoch. */
	smp_mb__after_spinlock();
	/*
	 * The recheck. If the thread has been moved since, the mover may already
	 * have stored the new answer, which ours must not replace. If it is moved
	 * after this, the mover waits for the lock and stores last. A sweep may
	 * not call cgroup_path() under a raw lock, so here it acts as a fork does.
	 */
	resolve_thread(pass, task, pass->context == KCG_IN_SWEEP ? KCG_IN_FORK : pass->context);
	if (forked || word_needs_update(task, tid, pass->answer)) {
		u64 since = forked ? task->start_time : time_of_change(tid, pass->answer);

		/* Pairs with kcg_tid_word() and with readers of the mapping. */
		smp_store_release(&kcg_table.tids[tid], kcg_make_word(pass->answer, since));
	}
	raw_spin_unlock_irqrestore(lock, flags);

	/* Only a node's first pod can cause this from a probe, so there is no need for a delay. */
	if (unlikely(READ_ONCE(kcg_answers_outdated)) && pass->context != KCG_IN_SWEEP)
		mod_delayed_work(system_long_wq, &sweep_work, 0);
	else if (unlikely(pass->answer == -EAGAIN))
		kcg_sweep_later();
}

static void track_one_thread(struct task_struct *task, enum kcg_context context, bool forked)
{
	struct pass pass = { .context = context };

	rcu_read_lock();
	track_thread(&pass, task, forked);
	rcu_read_unlock();
}

void kcg_task_forked(struct task_struct *task)
{
	track_one_thread(task, KCG_IN_FORK, true);
}

void kcg_task_took_leader_id(struct task_struct *task)
{
	track_one_thread(task, KCG_IN_FORK, false);
}

void kcg_task_moved(struct task_struct *task, bool threadgroup)
{
	struct pass pass = { .context = KCG_IN_CGROUP_OP };
	struct task_struct *thread;

	rcu_read_lock();
	if (threadgroup) {
		for_each_thread(task, thread)
			track_thread(&pass, thread, false);
	} else {
		track_thread(&pass, task, false);
	}
	rcu_read_unlock();
}

/* This walks all threads: a cgroup's own list is under css_set_lock, which isn't exported. */
void kcg_tasks_renamed(struct cgroup *cgrp)
{
	struct pass pass = { .context = KCG_IN_CGROUP_OP };
	unsigned int ssid = __ffs(cgrp->root->subsys_mask);
	struct task_struct *process, *thread;

	if (!cgroup_is_populated(cgrp))
		return;
	rcu_read_lock();
	for_each_process_thread(process, thread)
		if (cgroup_is_descendant(task_css(thread, ssid)->cgroup, cgrp))
			track_thread(&pass, thread, false);
	rcu_read_unlock();
}

/* Track a batch of threads from id @nr on. Return: the id to go on from, or 0. */
static int sweep_from(int nr)
{
	struct pass pass = { .context = KCG_IN_SWEEP };
	unsigned int n;

	lockdep_assert_held(&kcg_sweep_lock);
	for (n = 0; n < SWEEP_BATCH; n++, nr++) {
		struct pid *pid = kcg_find_ge_pid(&nr, &init_pid_ns);
		struct task_struct *task;

		if (!pid)
			return 0;
		task = pid_task(pid, PIDTYPE_PID);
		if (task)
			track_thread(&pass, task, false);
	}
	return nr;
}

static void sweep_all(void)
{
	int nr = 1;

	while (nr) {
		rcu_read_lock();
		nr = sweep_from(nr);
		rcu_read_unlock();
		cond_resched();
	}
}

/* Track every thread: at load, when answers are outdated, and for those left unknown. */
void kcg_sweep(void)
{
	mutex_lock(&kcg_sweep_lock);
	/* The sweep may itself find the first pod, after it has passed undecided containers. */
	do {
		kcg_expire_answers();
		sweep_all();
	} while (READ_ONCE(kcg_answers_outdated));
	mutex_unlock(&kcg_sweep_lock);
}

void kcg_sweep_later(void)
{
	queue_delayed_work(system_long_wq, &sweep_work, SWEEP_DELAY);
}

void kcg_task_init(void)
{
	unsigned int i;

	for (i = 0; i < NR_WORD_LOCKS; i++)
		raw_spin_lock_init(&word_locks[i].lock);
}

/* Cover the threads that were there before the probes. */
void kcg_task_start(void)
{
	WRITE_ONCE(tracking, true);
	/* Wait for the probes that saw it unset, so that the sweep finds what they skipped. */
	tracepoint_synchronize_unregister();
	WRITE_ONCE(probes_since, ktime_get_ns());
	kcg_resolve_roots();
	kcg_sweep();
	kcg_table.header->load_ns = ktime_get_ns();
}

void kcg_task_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
}
