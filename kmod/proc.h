/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* /proc/kcgmap: proc.c opens and maps it, text.c reads it, ioctl.c does the rest. */
#ifndef KCG_PROC_H
#define KCG_PROC_H

#include <linux/radix-tree.h>
#include <linux/seq_file.h>

#include "notify.h"
#include "view.h"

/* An open file: the private data of its seq_file. */
struct kcg_reader {
	struct pid_namespace *pid_ns;
	bool text_only;
	struct kcg_watcher watcher;

	/* The row being read, under the seq_file's lock. */
	struct radix_tree_iter iter; /* its index is the pid */
	void __rcu **idr_slot; /* valid only until the RCU section ends */
	s64 answer;
	struct kcg_view *view;
	struct seq_file single; /* only a buffer: one thread's row leaves the text's alone */
};

static inline struct kcg_reader *kcg_reader_of(const struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

extern const struct seq_operations kcg_text_ops;
ssize_t kcg_text_read(struct kiocb *iocb, struct iov_iter *to);
loff_t kcg_text_lseek(struct file *file, loff_t offset, int whence);

kcg_word_t kcg_reader_word(const struct kcg_reader *reader, pid_t tid);
long kcg_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

int kcg_proc_init(void);
void kcg_proc_exit(void);

#endif /* KCG_PROC_H */
