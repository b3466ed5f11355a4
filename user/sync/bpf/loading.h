/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a process needs before it loads BPF programs. */
#ifndef KCG_BPF_LOADING_H
#define KCG_BPF_LOADING_H

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* Silence libbpf unless KCGMAP_BPF_LOG is set, and lift the limit on locked memory. */
void prepare_bpf_loading(void);

#endif /* KCG_BPF_LOADING_H */
