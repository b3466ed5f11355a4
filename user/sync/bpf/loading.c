// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "sync/bpf/loading.h"

void prepare_bpf_loading(void)
{
	if (!getenv("KCGMAP_BPF_LOG"))
		libbpf_set_print(NULL);
	/* Linux 5.10 counts maps as locked memory. */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
}
