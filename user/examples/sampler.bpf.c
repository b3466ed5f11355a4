// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kernel's half of sampler.c: count samples by workload. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* These return what kcgmap_lookup() and kcgmap_lookup_cgroup() do. */
extern __s64 bpf_kcgmap_lookup(__s32 tid) __ksym;
extern __s64 bpf_kcgmap_lookup_cgroup(__u32 hierarchy, __u64 id) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, __s64);
	__type(value, __u64);
} samples SEC(".maps");

static void count(__s64 workload)
{
	__u64 zero = 0, *total = bpf_map_lookup_elem(&samples, &workload);

	if (!total) {
		bpf_map_update_elem(&samples, &workload, &zero, BPF_NOEXIST);
		total = bpf_map_lookup_elem(&samples, &workload);
	}
	if (total)
		__sync_fetch_and_add(total, 1);
}

SEC("perf_event")
int by_thread(void *context)
{
	__s32 tid = (__s32)bpf_get_current_pid_tgid();

	/* Thread 0 is the idle CPU. */
	if (tid)
		count(bpf_kcgmap_lookup(tid));
	return 0;
}

SEC("perf_event")
int by_cgroup(void *context)
{
	if (bpf_get_current_pid_tgid())
		count(bpf_kcgmap_lookup_cgroup(0, bpf_get_current_cgroup_id()));
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
