/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The distinct frames of a profile. They own their strings, and outlive the recordings. */
#ifndef KCG_REPORT_FRAMES_H
#define KCG_REPORT_FRAMES_H

#include "perf/symbols/lookup.h"

/* A stretch of a file as one process had it mapped. The numbers are 0 unless frames have addresses. */
struct code {
	uint32_t id; /* its index in frames.code */
	char *file;
	char *build_id;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
};

/**
 * struct frame - a function, or an address in one. Strings are escaped already.
 * @id: its index in frames.all
 * @name: the function's, or failing that the file's in brackets, with its start if that is known
 * @code: where it lies
 * @address: within @code, or 0
 * @in_kernel: it is the kernel's
 * @is_nameless: the function isn't known
 * @is_root: stacks start in this function, or just outside it
 * @lack: why it is nameless
 */
struct frame {
	uint32_t id;
	char *name;
	const struct code *code;
	uint64_t address;
	bool in_kernel;
	bool is_nameless;
	bool is_root;
	enum lack lack;
};

/* All zeroes is an empty one. With @by_address, each address of a function is a frame of its own. */
struct frames {
	bool by_address;
	struct dict all;
	struct dict code;
};

/* The frame for what symbols_lookup() found. @mapping is NULL if nothing is known to be there. */
const struct frame *frame_from_lookup(struct frames *frames, const struct kept_mapping *mapping,
				      uint64_t address, const struct naming *naming);

/* The frame that is like one from a saved profile. @saved and its code stay the caller's. */
const struct frame *frame_from_saved(struct frames *frames, const struct frame *saved);

void frames_free(struct frames *frames);

#define UNKNOWN_SYMBOL "[unknown]"

/* On 64-bit machines the kernel has the upper half of the addresses. */
static inline bool is_kernel_address(uint64_t address)
{
	return address > INT64_MAX;
}

#endif /* KCG_REPORT_FRAMES_H */
