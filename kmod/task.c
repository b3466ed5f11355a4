// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Whoever changes what a thread's answer should be, by moving it or by raising
 * the epoch, tracks the thread afterwards. Every store happens under the word's
 * lock, having checked there that the css_set and the epoch are still those it
 * was worked out from. So however writers race, the last store is right.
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

/* Set once all probes are in: with only some, a word could go wrong and its thread exit. */
static bool tracking __read_mostly;
/* Threads started after this are sure to meet the fork probe. */
static u64 probes_since __read_mostly = U64_MAX;

static DEFINE_MUTEX(sweep_lock);

/* The tracking of some threads within one RCU section. Neighbours mostly share an answer. */
struct pass {
	enum kcg_context context;
	struct css_set *cset;
	unsigned long epoch;
	s64 answer;
};

static void resolve(struct pass *pass, struct task_struct *task, enum kcg_context context)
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

/* Is @task still in fork, with @word that of an earlier thread with its id? */
bool kcg_task_is_unborn(const struct task_struct *task, s64 word)
{
	return kcg_word_ns(word) < task->start_time && task->start_time > READ_ONCE(probes_since);
}

static bool should_update(const struct task_struct *task, pid_t tid, s64 answer)
{
	s64 word = kcg_table.tids[tid];

	/*
	 * An exiting thread is no longer moved, and its id may be another's by
	 * now. Only at load, while there is no word to harm, is it worth one.
	 */
	if (READ_ONCE(task->pid) != tid || (READ_ONCE(task->flags) & PF_EXITING && word))
		return false;
	/* Keeping the time keeps the earlier samples valid. */
	return answer != -ESRCH && answer != kcg_word_answer(word) &&
	       !kcg_task_is_unborn(task, word);
}

static void track(struct pass *pass, struct task_struct *task, bool forked)
{
	pid_t tid = READ_ONCE(task->pid);
	raw_spinlock_t *lock = &word_locks[tid % NR_WORD_LOCKS].lock;
	unsigned long flags;

	if (unlikely(!READ_ONCE(tracking)))
		return;
	resolve(pass, task, pass->context);

	raw_spin_lock_irqsave(lock, flags);
	/* Pairs with next_epoch(): a walk that misses a new thread has had its epoch seen here. */
	smp_mb__after_spinlock();
	/* The recheck: a move that came since has had its turn at the word, or waits for it. */
	resolve(pass, task, pass->context == KCG_IN_SWEEP ? KCG_IN_FORK : pass->context);
	if (forked || should_update(task, tid, pass->answer)) {
		u64 since = forked ? task->start_time : ktime_get_ns();

		/* Pairs with kcg_tid_word() and with readers of the mapping. */
		smp_store_release(&kcg_table.tids[tid], kcg_make_word(pass->answer, since));
	}
	raw_spin_unlock_irqrestore(lock, flags);

	if (unlikely(pass->answer == -EAGAIN))
		kcg_sweep_later();
}

static void track_one(struct task_struct *task, enum kcg_context context, bool forked)
{
	struct pass pass = { .context = context };

	rcu_read_lock();
	track(&pass, task, forked);
	rcu_read_unlock();
}

void kcg_task_forked(struct task_struct *task)
{
	track_one(task, KCG_IN_FORK, true);
}

void kcg_task_took_leader_id(struct task_struct *task)
{
	track_one(task, KCG_IN_FORK, false);
}

void kcg_task_moved(struct task_struct *task, bool threadgroup)
{
	struct pass pass = { .context = KCG_IN_CGROUP_OP };
	struct task_struct *thread;

	rcu_read_lock();
	if (threadgroup) {
		for_each_thread(task, thread)
			track(&pass, thread, false);
	} else {
		track(&pass, task, false);
	}
	rcu_read_unlock();
}

/* A cgroup's own list of threads is under css_set_lock, which isn't ours to take. */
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
			track(&pass, thread, false);
	rcu_read_unlock();
}

/* Track a batch of threads from id @nr on. Return: the id to go on from, or 0. */
static int sweep_from(int nr)
{
	struct pass pass = { .context = KCG_IN_SWEEP };
	unsigned int n;

	lockdep_assert_held(&sweep_lock);
	for (n = 0; n < SWEEP_BATCH; n++, nr++) {
		struct pid *pid = kcg_find_ge_pid(&nr, &init_pid_ns);
		struct task_struct *task;

		if (!pid)
			return 0;
		task = pid_task(pid, PIDTYPE_PID);
		if (task)
			track(&pass, task, false);
	}
	return nr;
}

/* Track every thread: at load, after a node's setting changed, and for those left unknown. */
void kcg_sweep(void)
{
	int nr = 1;

	mutex_lock(&sweep_lock);
	while (nr) {
		rcu_read_lock();
		nr = sweep_from(nr);
		rcu_read_unlock();
		cond_resched();
	}
	mutex_unlock(&sweep_lock);
}

static void sweep_worker(struct work_struct *work)
{
	kcg_sweep();
}

static DECLARE_DELAYED_WORK(sweep_work, sweep_worker);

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
	/* What a probe let pass has happened by the time the sweep looks. */
	tracepoint_synchronize_unregister();
	WRITE_ONCE(probes_since, ktime_get_ns());
	rcu_read_lock();
	kcg_resolve_roots();
	rcu_read_unlock();
	kcg_sweep();
	kcg_table.header->load_ns = ktime_get_ns();
}

void kcg_task_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
}
