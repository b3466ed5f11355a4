// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The same program with and without the filter of "kcgmap cgroupmap", for filter.c. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "kcgmap_bpf.h"

__u64 last_pod;

SEC("raw_tp/sys_enter")
int unfiltered(void *context)
{
	last_pod = 1;
	return 0;
}

SEC("raw_tp/sys_enter")
int filtered(void *context)
{
	last_pod = kcgmap_current_pod();
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
