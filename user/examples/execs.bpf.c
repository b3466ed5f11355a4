// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kernel's half of execs.c: report each exec in the chosen pods. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <kcgmap_bpf.h>

struct event {
	__u64 pod;
	char comm[16];
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} events SEC(".maps");

SEC("raw_tp/sched_process_exec")
int on_exec(void *context)
{
	struct event event = { .pod = kcgmap_current_pod() };

	if (!event.pod)
		return 0;
	bpf_get_current_comm(event.comm, sizeof(event.comm));
	bpf_ringbuf_output(&events, &event, sizeof(event), 0);
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
