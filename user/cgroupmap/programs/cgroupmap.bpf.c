// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Gives each new cgroup its parent's entry in the map, before a thread can be
 * in it. So once a pod's own cgroup is in the map, user space is never too late.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kcgmap_bpf.h"
#include "sync/bpf/programs/kernel.h"

/* How many cgroups found no room in the map. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} overflows SEC(".maps");

/* Return: 0, which is no cgroup's id, for a cgroup of v1. */
static __always_inline __u64 id_in_v2(struct cgroup *cgrp)
{
	return BPF_CORE_READ(cgrp, root, hierarchy_id) ? 0 : BPF_CORE_READ(cgrp, kn, id);
}

/* The cgroup tracepoints come under cgroup_mutex, so the kernel never skips these programs. */
SEC("raw_tp/cgroup_mkdir")
int on_mkdir(__u64 *args)
{
	struct cgroup *cgrp = (void *)args[0];
	__u64 id = id_in_v2(cgrp), parent = BPF_CORE_READ(cgrp, self.parent, cgroup, kn, id);
	__u64 *pod = id ? bpf_map_lookup_elem(&kcgmap_cgroups, &parent) : 0, *count;
	__u32 zero = 0;

	if (!pod || !bpf_map_update_elem(&kcgmap_cgroups, &id, pod, BPF_ANY))
		return 0;
	count = bpf_map_lookup_elem(&overflows, &zero);
	if (count)
		__sync_fetch_and_add(count, 1);
	return 0;
}

SEC("raw_tp/cgroup_rmdir")
int on_rmdir(__u64 *args)
{
	__u64 id = id_in_v2((void *)args[0]);

	if (id)
		bpf_map_delete_elem(&kcgmap_cgroups, &id);
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
