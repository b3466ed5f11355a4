// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The position in the sequence is a pid, with the header at 0. So each read
 * goes on where the last one stopped, at no cost, however processes come and go.
 */
#include <linux/pid_namespace.h>
#include <linux/radix-tree.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "format.h"
#include "proc.h"
#include "task.h"

#define PIDS_PER_RCU_SECTION 256

/* The answer for the live process that @pid names, or 0 if there is none. @pid may be NULL. */
static s64 process_answer(struct pid *pid)
{
	struct task_struct *leader = pid_task(pid, PIDTYPE_TGID);
	s64 word, answer;

	if (!leader)
		return 0;
	word = kcg_tid_word(pid_nr(pid));
	answer = kcg_word_answer(word);
	/* Checked after the word is read, which otherwise might be a later thread's. */
	if (!atomic_read(&leader->signal->live) || kcg_task_is_unborn(leader, word))
		return 0;
	return answer;
}

/*
 * Advance @pos to the next pid that has a row. Return: its answer, or 0 at the end.
 * Most pids are threads', so this steps along the IDR's leaves, as idr_for_each()
 * does, where idr_get_next() would come down from the root for each.
 */
static s64 find_row(struct pid_namespace *ns, loff_t *pos)
{
	struct radix_tree_iter iter;
	unsigned int seen = 0;
	void __rcu **slot;
	s64 answer = 0;

	rcu_read_lock();
	radix_tree_for_each_slot(slot, &ns->idr.idr_rt, &iter, *pos) {
		struct pid *pid = radix_tree_deref_slot(slot);

		if (radix_tree_deref_retry(pid)) {
			slot = radix_tree_iter_retry(&iter);
			continue;
		}
		answer = process_answer(pid);
		if (answer) {
			*pos = iter.index;
			break;
		}
		if (++seen % PIDS_PER_RCU_SECTION == 0) {
			slot = radix_tree_iter_resume(slot, &iter);
			rcu_read_unlock();
			cond_resched();
			rcu_read_lock();
		}
	}
	rcu_read_unlock();
	return answer;
}

static void *row_at(struct kcg_reader *reader, loff_t *pos)
{
	reader->answer = find_row(reader->pid_ns, pos);
	reader->pid = *pos;
	if (reader->answer == -ENODEV)
		return ERR_PTR(-ENODEV);
	return reader->answer ? reader : NULL;
}

static void *text_start(struct seq_file *m, loff_t *pos)
{
	struct kcg_reader *reader = m->private;

	if (!reader->view)
		reader->view = kvmalloc(sizeof(*reader->view), GFP_KERNEL_ACCOUNT);
	if (!reader->view)
		return ERR_PTR(-ENOMEM);
	return *pos ? row_at(reader, pos) : SEQ_START_TOKEN;
}

static void *text_next(struct seq_file *m, void *v, loff_t *pos)
{
	++*pos;
	return row_at(m->private, pos);
}

static void text_stop(struct seq_file *m, void *v)
{
}

static int text_show(struct seq_file *m, void *v)
{
	struct kcg_reader *reader = m->private;

	if (v == SEQ_START_TOKEN)
		seq_puts(m, KCGMAP_TEXT_HEADER);
	else if (reader->answer < 0 || kcg_workload_view(reader->answer, reader->view))
		kcg_format_row(m, reader->pid, NULL);
	else
		kcg_format_row(m, reader->pid, reader->view);
	return 0;
}

const struct seq_operations kcg_text_ops = {
	.start = text_start,
	.next = text_next,
	.stop = text_stop,
	.show = text_show,
};
