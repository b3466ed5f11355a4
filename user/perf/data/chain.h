/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The addresses of a sample. The recorder and the report must find the very same ones. */
#ifndef KCG_DATA_CHAIN_H
#define KCG_DATA_CHAIN_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* Newer than some of the kernel headers that we build with. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A sample's own address, whose side @cpumode gives, and its stack as the kernel wrote it. */
struct chain {
	uint8_t cpumode;
	uint64_t ip;
	const uint64_t *entries;
	uint64_t count;
	bool is_kernel_only; /* the user's side is left to unwinding */
	bool shows_zeroes; /* they are frames, as in perf's own reports, and not skipped */
};

/* @address is 0 for code that belongs to neither this kernel nor the process, such as a guest's. */
typedef void address_visitor(void *data, uint64_t address, bool kernel);

static inline uint64_t chain_context(uint8_t cpumode)
{
	if (cpumode == PERF_RECORD_MISC_KERNEL)
		return PERF_CONTEXT_KERNEL;
	return cpumode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER : PERF_CONTEXT_GUEST;
}

/*
 * Visit the sample's own address, which --user-callchains or --kernel-callchains may have left out
 * of the stack, and then its callers.
 */
static inline void chain_walk(const struct chain *chain, address_visitor *visit, void *data)
{
	uint64_t own = chain_context(chain->cpumode), context = own;
	bool innermost = true;

	visit(data, own == PERF_CONTEXT_GUEST ? 0 : chain->ip, own == PERF_CONTEXT_KERNEL);
	for (uint64_t i = 0; i < chain->count; i++) {
		uint64_t entry = chain->entries[i];

		if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
			context = entry == CONTEXT_USER_DEFERRED ? (uint64_t)PERF_CONTEXT_USER :
								   entry;
			innermost = true;
			continue;
		}
		/* A return address may lie past the end of the caller; the byte before it can't. */
		if ((entry || chain->shows_zeroes) && (!innermost || context != own)) {
			if (context == PERF_CONTEXT_USER && !chain->is_kernel_only)
				visit(data, entry - (entry && !innermost), false);
			else if (context == PERF_CONTEXT_KERNEL)
				visit(data, entry, true);
		}
		innermost = false;
	}
}

/* Whether the kernel has followed frame pointers in user space for this sample. */
static inline bool chain_has_user_side(const struct chain *chain)
{
	for (uint64_t i = 0; i < chain->count; i++)
		if (chain->entries[i] == (uint64_t)PERF_CONTEXT_USER)
			return true;
	return false;
}

/* With --call-graph fp,defer, the user's side follows in a later record. */
static inline bool chain_is_deferred(const struct chain *chain)
{
	return chain->count >= 2 && chain->entries[chain->count - 2] == CONTEXT_USER_DEFERRED;
}

/* Whether the user's side of this event's stacks has to be worked out from other data. */
static inline bool needs_unwinding(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
	       ((attr->sample_type & PERF_SAMPLE_STACK_USER) ||
		(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK));
}

#endif /* KCG_DATA_CHAIN_H */
