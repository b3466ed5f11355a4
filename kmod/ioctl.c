// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "export.h"
#include "proc.h"
#include "task.h"

union ioctl_arg {
	struct {
		__u32 size;
		__u32 flags;
	};
	struct kcgmap_ioc_info info;
	struct kcgmap_ioc_lookup lookup;
	struct kcgmap_ioc_describe describe;
	struct kcgmap_ioc_eventfd eventfd;
};

static int ioctl_info(struct kcg_reader *reader, union ioctl_arg *arg)
{
	arg->info.features = 0;
	if (reader->pid_ns == &init_pid_ns)
		arg->info.features |= KCGMAP_INFO_HOST_TIDS;
	if (kcg_has_kfuncs())
		arg->info.features |= KCGMAP_INFO_KFUNCS;
	strscpy_pad(arg->info.version, KCGMAP_VERSION, sizeof(arg->info.version));
	return 0;
}

/* The word of the live thread that is @nr in @ns, or 0. */
static kcg_word_t word_in_namespace(struct pid_namespace *ns, pid_t nr)
{
	struct task_struct *task;
	kcg_word_t word = 0;
	struct pid *pid;

	rcu_read_lock();
	pid = find_pid_ns(nr, ns);
	if (pid) {
		word = kcg_tid_word(pid_nr(pid));
		/* Checked after the word is read, which otherwise might be a later thread's. */
		task = pid_task(pid, PIDTYPE_PID);
		if (!task || kcg_task_is_unborn(task, word))
			word = 0;
	}
	rcu_read_unlock();
	return word;
}

/* The word of thread @tid of @reader's pid namespace, with 0 <= @tid < KCG_NR_TIDS. */
kcg_word_t kcg_reader_word(const struct kcg_reader *reader, pid_t tid)
{
	if (reader->pid_ns == &init_pid_ns)
		return kcg_tid_word(array_index_nospec(tid, KCG_NR_TIDS));
	return word_in_namespace(reader->pid_ns, tid);
}

static int ioctl_lookup(struct kcg_reader *reader, union ioctl_arg *arg)
{
	s64 tid = arg->lookup.tid;
	kcg_word_t word;

	if (tid <= 0 || tid >= KCG_NR_TIDS)
		return -EINVAL;
	word = kcg_reader_word(reader, tid);
	arg->lookup.answer = kcg_word_answer(word);
	arg->lookup.since_ns = kcg_word_ns(word);
	return 0;
}

static int put_view(const struct kcg_view *view, struct kcgmap_ioc_describe *arg)
{
	const struct kcg_fields *fields = &view->fields;
	char __user *buf = u64_to_user_ptr(arg->buf);
	u32 capacity = arg->buf_len;
	unsigned int i;

	kcg_view_describe(view, arg);
	if (arg->buf_len > capacity)
		return -ERANGE;

	for (i = 0; i < __KCGMAP_STR_COUNT; i++) {
		const char *s = fields->strings[i] ?: "";
		size_t size = strlen(s) + 1;

		if (copy_to_user(buf, s, size))
			return -EFAULT;
		buf += size;
	}
	return copy_to_user(buf, fields->labels ?: "", fields->labels_len) ? -EFAULT : 0;
}

static int ioctl_describe(struct kcg_reader *reader, union ioctl_arg *arg)
{
	struct kcg_view *view;
	int err;

	if (arg->describe.workload <= 0)
		return -EINVAL;
	view = kvmalloc(sizeof(*view), GFP_KERNEL_ACCOUNT);
	if (!view)
		return -ENOMEM;
	err = kcg_workload_view(arg->describe.workload, view) ?: put_view(view, &arg->describe);
	kvfree(view);
	return err;
}

static int ioctl_eventfd(struct kcg_reader *reader, union ioctl_arg *arg)
{
	if (arg->eventfd.fd < -1 || arg->eventfd.fd > INT_MAX)
		return -EBADF;
	if (arg->eventfd.fd >= 0)
		return kcg_watch(&reader->watcher, arg->eventfd.fd);
	kcg_unwatch(&reader->watcher, false);
	return 0;
}

static const struct command {
	unsigned int cmd;
	u32 size; /* so far every structure has had only one */
	bool replies;
	int (*handler)(struct kcg_reader *reader, union ioctl_arg *arg);
} commands[] = {
	{ KCGMAP_IOC_INFO, sizeof(struct kcgmap_ioc_info), true, ioctl_info },
	{ KCGMAP_IOC_LOOKUP, sizeof(struct kcgmap_ioc_lookup), true, ioctl_lookup },
	{ KCGMAP_IOC_DESCRIBE, sizeof(struct kcgmap_ioc_describe), true, ioctl_describe },
	{ KCGMAP_IOC_EVENTFD, sizeof(struct kcgmap_ioc_eventfd), false, ioctl_eventfd },
};

static int run_command(const struct command *command, struct kcg_reader *reader, void __user *user)
{
	size_t known = min_t(size_t, command->size, sizeof(union ioctl_arg));
	union ioctl_arg arg;
	u32 size;
	int err;

	if (get_user(size, (u32 __user *)user))
		return -EFAULT;
	if (size < known)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(&arg, known, user, size);
	if (err)
		return err;
	if (arg.flags)
		return -EINVAL;
	arg.size = known;
	err = command->handler(reader, &arg);
	if (command->replies && (!err || err == -ERANGE) && copy_to_user(user, &arg, known))
		return -EFAULT;
	return err;
}

long kcg_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct kcg_reader *reader = kcg_reader_of(file);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(commands); i++) {
		if (commands[i].cmd != cmd)
			continue;
		return reader->text_only ? -EPERM :
					   run_command(&commands[i], reader, (void __user *)arg);
	}
	return -ENOTTY;
}
