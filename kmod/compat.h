/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that differs between kernels. The rest is written for the newest. */
#ifndef KCG_COMPAT_H
#define KCG_COMPAT_H

#include <linux/cgroup.h>
#include <linux/eventfd.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>

#include "probed.h"

#ifndef KCG_HAVE_VM_FLAGS_CLEAR
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

#ifndef KCG_HAVE_EVENTFD_SIGNAL_ONE
#define eventfd_signal(ctx) eventfd_signal(ctx, 1)
#endif

/* Under kCFI a probe must have its tracepoint's exact type. */
#ifdef KCG_HAVE_U64_CLONE_FLAGS
#define kcg_clone_flags_t u64
#else
#define kcg_clone_flags_t unsigned long
#endif

#if defined(KCG_HAVE_KFUNCS) && defined(KCG_HAVE_VMLINUX) && defined(CONFIG_DEBUG_INFO_BTF_MODULES)
#define KCG_KFUNCS
#endif

/* find_ge_pid(), which not every kernel exports. Under RCU. */
static inline struct pid *kcg_find_ge_pid(int *nr, struct pid_namespace *ns)
{
	return idr_get_next(&ns->idr, nr);
}

/* The pointer is __rcu only on recent kernels. See resolve.c for when it is stable. */
static inline const char *kcg_cgroup_name(const struct cgroup *cgrp)
{
	return (__force const char *)READ_ONCE(cgrp->kn->name);
}

/*
 * The owner of a cgroup's directory. Kernfs exports no accessor and keeps
 * struct kernfs_iattrs to itself, so this relies on the uid being its first
 * member, which the guest tests check on every supported kernel. It has no
 * attributes until someone other than root makes it or they are changed.
 */
static inline kuid_t kcg_cgroup_owner(const struct cgroup *cgrp)
{
	const kuid_t *uid = (const kuid_t *)READ_ONCE(cgrp->kn->iattr);

	return uid ? *uid : GLOBAL_ROOT_UID;
}

#endif /* KCG_COMPAT_H */
