/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Lookups for other kernel code. They take no lock and are safe in any context,
 * NMI included. The results are those of uapi/kcgmap.h, or -EINVAL for a thread
 * id out of range. Thread ids are the host's: task->pid. A cgroup in no pod gives
 * -EOPNOTSUPP if the node's pods don't show in its hierarchy.
 *
 * Where the kernel allows it, perf_event and tracing BPF programs have
 *
 *   s64 bpf_kcgmap_lookup(s32 tid);
 *   s64 bpf_kcgmap_lookup_cgroup(u32 hierarchy, u64 id);
 */
#ifndef KCGMAP_KERNEL_H
#define KCGMAP_KERNEL_H

#include <linux/types.h>

s64 kcgmap_lookup_tid(pid_t tid);
s64 kcgmap_lookup_cgroup_id(u32 hierarchy, u64 id);

#endif /* KCGMAP_KERNEL_H */
