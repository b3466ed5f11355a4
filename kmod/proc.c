// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The file shows in every container's /proc, so its mode is 0444 and open
 * decides. Procfs doesn't pin the module, so the file has no poll method and its
 * mappings have no vm_ops of ours: the kernel would use both after an unload.
 */
#include <linux/cred.h>
#include <linux/kmemleak.h>
#include <linux/moduleparam.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>

#include "compat.h"
#include "mapping.h"
#include "proc.h"

static unsigned int reader_gid = -1;
module_param_named(gid, reader_gid, uint, 0644);
MODULE_PARM_DESC(gid, "Group that may use /proc/kcgmap without a capability (default: none)");

static struct proc_dir_entry *entry;

static bool in_reader_group(void)
{
	kgid_t gid = make_kgid(&init_user_ns, READ_ONCE(reader_gid));

	return gid_valid(gid) && in_egroup_p(gid);
}

/* The mapping shows every thread of the host, so it takes more than the text does. */
static bool may_see_host(void)
{
	return (in_reader_group() && task_active_pid_ns(current) == &init_pid_ns) ||
	       ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

static int kcg_open(struct inode *inode, struct file *file)
{
	bool text_only = !may_see_host();
	struct kcg_reader *reader;

	if (file->f_mode & FMODE_WRITE)
		return -EACCES;
	if (text_only && !uid_eq(current_euid(), GLOBAL_ROOT_UID) && !in_reader_group())
		return -EACCES;
	reader = __seq_open_private(file, &kcg_text_ops, sizeof(*reader));
	if (!reader)
		return -ENOMEM;
	reader->pid_ns = get_pid_ns(task_active_pid_ns(current));
	reader->text_only = text_only;
	return 0;
}

static int kcg_release(struct inode *inode, struct file *file)
{
	struct kcg_reader *reader = kcg_reader_of(file);

	/* Unloading releases every open file, perhaps before readers have been told of it. */
	if (!reader->text_only)
		kcg_unwatch(&reader->watcher, kcg_table_is_frozen());
	put_pid_ns(reader->pid_ns);
	kvfree(reader->view);
	kvfree(reader->single.buf);
	return seq_release_private(inode, file);
}

static int kcg_mmap(struct file *file, struct vm_area_struct *vma)
{
	return kcg_reader_of(file)->text_only ? -EPERM : kcg_mapping_mmap(vma);
}

static const struct proc_ops kcg_proc_ops = {
	.proc_open = kcg_open,
	.proc_read_iter = kcg_text_read,
	.proc_lseek = kcg_text_lseek,
	.proc_release = kcg_release,
	.proc_ioctl = kcg_ioctl,
#ifdef CONFIG_COMPAT
	.proc_compat_ioctl = compat_ptr_ioctl,
#endif
	.proc_mmap = kcg_mmap,
};

/*
 * A descriptor that outlives the module can be opened again through /proc/PID/fd.
 * Many kernels then read the entry's operations before they check that it still
 * exists, which oopses if those were in the module's memory. They call none of
 * them. So procfs gets a copy, of about 100 bytes, that is never freed.
 */
int kcg_proc_init(void)
{
	struct proc_ops *lasting_ops = kmemdup(&kcg_proc_ops, sizeof(kcg_proc_ops), GFP_KERNEL);

	if (!lasting_ops)
		return -ENOMEM;
	entry = proc_create("kcgmap", 0444, NULL, lasting_ops);
	if (!entry) {
		kfree(lasting_ops);
		return -ENOMEM;
	}
	kmemleak_not_leak(lasting_ops);
	return 0;
}

/* Waits for calls in progress and releases the files that are still open. */
void kcg_proc_exit(void)
{
	proc_remove(entry);
}
