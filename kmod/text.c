// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The position in the sequence is a pid, with the header at 0. So each read
 * goes on where the last one stopped, at no cost, however processes come and go.
 * The rows of single threads lie far beyond the end of that text, and bypass seq_file.
 */
#include <linux/pid_namespace.h>
#include <linux/radix-tree.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "proc.h"
#include "row.h"
#include "task.h"

/* The answer for the live process that @pid names, or 0 if there is none. @pid may be NULL. */
static s64 process_answer(struct pid *pid)
{
	struct task_struct *leader;
	kcg_word_t word;
	s64 answer;

	/* Most pids are threads', and this spares them the call. */
	if (!pid || hlist_empty(&pid->tasks[PIDTYPE_TGID]))
		return 0;
	leader = pid_task(pid, PIDTYPE_TGID);
	if (!leader)
		return 0;
	word = kcg_tid_word(pid_nr(pid));
	answer = kcg_word_answer(word);
	/* Checked after the word is read, which otherwise might be a later thread's. */
	if (!atomic_read(&leader->signal->live) || kcg_task_is_unborn(leader, word))
		return 0;
	return answer;
}

/* Go on to the next leaf of the IDR. Nothing points into it now, so RCU may be left. */
static void __rcu **next_leaf(struct kcg_reader *reader)
{
	if (need_resched()) {
		rcu_read_unlock();
		cond_resched();
		rcu_read_lock();
	}
	return radix_tree_next_chunk(&reader->pid_ns->idr.idr_rt, &reader->iter, 0);
}

/*
 * Advance @pos to the next pid that has a row, starting at @slot of the pid
 * namespace's IDR, or if that is NULL at the iterator's next leaf. This steps
 * along the leaves, as idr_for_each() does, where idr_get_next() would come down
 * from the root for each pid.
 */
static void *find_row(struct kcg_reader *reader, void __rcu **slot, loff_t *pos)
{
	struct radix_tree_iter *iter = &reader->iter;

	while (slot || (slot = next_leaf(reader))) {
		struct pid *pid = radix_tree_deref_slot(slot);
		s64 answer;

		if (radix_tree_deref_retry(pid)) {
			slot = radix_tree_iter_retry(iter);
			continue;
		}
		answer = process_answer(pid);
		if (answer) {
			*pos = iter->index;
			reader->idr_slot = slot;
			reader->answer = answer;
			return answer == -ENODEV ? ERR_PTR(-ENODEV) : reader;
		}
		slot = radix_tree_next_slot(slot, iter, 0);
	}
	return NULL;
}

static bool has_view(struct kcg_reader *reader)
{
	if (!reader->view)
		reader->view = kvmalloc(sizeof(*reader->view), GFP_KERNEL_ACCOUNT);
	return reader->view;
}

/* The RCU section lasts until text_stop(), which seq_file calls even after an error here. */
static void *text_start(struct seq_file *m, loff_t *pos) __acquires(RCU)
{
	struct kcg_reader *reader = m->private;
	bool ready = has_view(reader);

	rcu_read_lock();
	if (!ready)
		return ERR_PTR(-ENOMEM);
	radix_tree_iter_init(&reader->iter, *pos ?: 1);
	return *pos ? find_row(reader, NULL, pos) : SEQ_START_TOKEN;
}

static void *text_next(struct seq_file *m, void *v, loff_t *pos)
{
	struct kcg_reader *reader = m->private;

	++*pos;
	if (v == SEQ_START_TOKEN)
		return find_row(reader, NULL, pos);
	return find_row(reader, radix_tree_next_slot(reader->idr_slot, &reader->iter, 0), pos);
}

static void text_stop(struct seq_file *m, void *v) __releases(RCU)
{
	rcu_read_unlock();
}

/* Under RCU. */
static void write_row(struct seq_file *m, pid_t pid, s64 answer, struct kcg_view *view)
{
	seq_put_decimal_ull(m, "", pid);
	if (!answer)
		seq_puts(m, "\t-\t-\t-\t-\t-\t-\t-\t0\t-\n");
	else if (!kcg_row_write_ready(m, answer))
		kcg_row_write(m, kcg_workload_view(answer, view) ? NULL : view);
}

static int text_show(struct seq_file *m, void *v)
{
	struct kcg_reader *reader = m->private;

	if (v == SEQ_START_TOKEN)
		seq_puts(m, KCGMAP_TEXT_HEADER);
	else
		write_row(m, reader->iter.index, reader->answer, reader->view);
	return 0;
}

const struct seq_operations kcg_text_ops = {
	.start = text_start,
	.next = text_next,
	.stop = text_stop,
	.show = text_show,
};

/* Escaping makes a value up to four times as long. */
static_assert(4 * sizeof(struct kcg_view) < KCGMAP_ROW_SIZE);

/* Copy the row of @tid from its byte @skip on. Under the seq_file's lock. */
static ssize_t read_single_row(struct kcg_reader *reader, pid_t tid, size_t skip,
			       struct iov_iter *to)
{
	s64 answer = kcg_word_answer(kcg_reader_word(reader, tid));
	struct seq_file *row = &reader->single;

	if (answer == -ESRCH || answer == -ESTALE)
		return 0;
	if (!row->buf)
		row->buf = kvmalloc(KCGMAP_ROW_SIZE, GFP_KERNEL_ACCOUNT);
	if (!row->buf || !has_view(reader))
		return -ENOMEM;
	row->size = KCGMAP_ROW_SIZE;
	row->count = 0;
	rcu_read_lock();
	write_row(row, tid, answer, reader->view);
	rcu_read_unlock();
	if (skip >= row->count || !iov_iter_count(to))
		return 0;
	return (ssize_t)copy_to_iter(row->buf + skip, row->count - skip, to) ?: -EFAULT;
}

ssize_t kcg_text_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct seq_file *m = iocb->ki_filp->private_data;
	u64 offset = iocb->ki_pos - KCGMAP_ROW_OFFSET(0);
	ssize_t len;

	if (iocb->ki_pos < KCGMAP_ROW_OFFSET(0))
		return seq_read_iter(iocb, to);
	if (iocb->ki_pos >= KCGMAP_ROW_OFFSET(KCG_NR_TIDS))
		return 0;
	mutex_lock(&m->lock);
	len = read_single_row(m->private, offset / KCGMAP_ROW_SIZE, offset % KCGMAP_ROW_SIZE, to);
	mutex_unlock(&m->lock);
	if (len > 0)
		iocb->ki_pos += len;
	return len;
}

/* seq_lseek() would make the whole text, to find that a single row's offset is past its end. */
loff_t kcg_text_lseek(struct file *file, loff_t offset, int whence)
{
	loff_t target = whence == SEEK_CUR ? file->f_pos + offset : offset;

	if ((whence != SEEK_SET && whence != SEEK_CUR) || target < KCGMAP_ROW_OFFSET(0))
		return seq_lseek(file, offset, whence);
	return vfs_setpos(file, target, MAX_LFS_FILESIZE);
}
