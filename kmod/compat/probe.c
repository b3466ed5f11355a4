// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Compiled once with no PROBE_ macro, which must work, and once with each.
 * Vendors backport, so version numbers wouldn't tell.
 */
#if !defined(CONFIG_64BIT)
#error "it needs a 64-bit kernel"
#elif !defined(CONFIG_CGROUPS)
#error "it needs CONFIG_CGROUPS"
#elif !defined(CONFIG_TRACEPOINTS)
#error "it needs CONFIG_TRACEPOINTS"
#elif !defined(CONFIG_PROC_FS)
#error "it needs CONFIG_PROC_FS"
#elif !defined(CONFIG_NET)
#error "it needs CONFIG_NET"
#elif !defined(CONFIG_EVENTFD)
#error "it needs CONFIG_EVENTFD"
#endif

#include <linux/capability.h>
#include <linux/types.h>

#ifndef CAP_PERFMON
#error "it needs Linux 5.10 or later"
#endif

#ifdef PROBE_VM_FLAGS_CLEAR
#include <linux/mm.h>
void *probe = vm_flags_clear;
#endif

#ifdef PROBE_EVENTFD_SIGNAL_ONE
#include <linux/eventfd.h>
static_assert(__same_type(eventfd_signal, void(struct eventfd_ctx *)));
#endif

#ifdef PROBE_U64_CLONE_FLAGS
#include <linux/sched.h>
#include <trace/events/task.h>
static_assert(__same_type(trace_task_newtask, void(struct task_struct *, u64)));
#endif

#ifdef PROBE_KFUNCS
#include <linux/btf.h>
#include <linux/btf_ids.h>
#ifndef BTF_KFUNCS_START
#error "no kfuncs"
#endif
#endif
