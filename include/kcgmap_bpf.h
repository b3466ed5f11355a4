/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * kcgmap for BPF programs. Include it after vmlinux.h or linux/bpf.h, and after
 * bpf/bpf_helpers.h.
 *
 * To trace only some pods, run "kcgmap cgroupmap FILTER PIN" and begin each
 * program with
 *
 *   if (!kcgmap_current_pod())
 *           return 0;
 *
 * Before it loads the programs, the loader gives them the pinned map:
 *
 *   bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "kcgmap_cgroups"),
 *                     bpf_obj_get(PIN));
 *
 * That works with and without the module.
 */
#ifndef KCGMAP_BPF_H
#define KCGMAP_BPF_H

/* From the v2 id of each cgroup of the chosen pods to the id of the pod's own cgroup. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, __u64);
} kcgmap_cgroups SEC(".maps");

/*
 * Return: 0 if the running thread isn't in a chosen pod. Else the id of the pod's
 * own cgroup, which "kcgmap lookup cgroup:ID" and "kcgmap annotate" can name.
 */
static __always_inline __u64 kcgmap_current_pod(void)
{
	__u64 cgroup = bpf_get_current_cgroup_id();
	const __u64 *pod = (const __u64 *)bpf_map_lookup_elem(&kcgmap_cgroups, &cgroup);

	return pod ? *pod : 0;
}

/*
 * The module's kfuncs, for kernels that allow them. They return what kcgmap_lookup()
 * and kcgmap_lookup_cgroup() do. Only a program that calls one needs the module.
 */
extern __s64 bpf_kcgmap_lookup(__s32 tid) __ksym;
extern __s64 bpf_kcgmap_lookup_cgroup(__u32 hierarchy, __u64 id) __ksym;

#endif /* KCGMAP_BPF_H */
