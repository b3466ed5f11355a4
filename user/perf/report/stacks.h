/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Turning a sample's addresses into frames. */
#ifndef KCG_REPORT_STACKS_H
#define KCG_REPORT_STACKS_H

#include "perf/data/decode.h"
#include "perf/report/frames.h"

#define MAX_DEPTH 1024

/**
 * struct stack_reader - the caller sets the first four members and zeroes the rest
 * @frames: where frames are kept
 * @symbols: those of the recording
 * @stack: where the frames go, from the innermost outwards
 * @room: how many are wanted at most
 * @depth: how many the sample at hand has
 * @sample: that sample
 * @unwound: its callers, if they come from unwinding
 * @known: from a mapping and an address to the frames there
 */
struct stack_reader {
	struct frames *frames;
	struct symbols *symbols;
	const struct frame **stack;
	size_t room;

	size_t depth;
	const struct raw_sample *sample;
	const struct kept_stack *unwound;
	struct dict known;
};

/* Afterwards there is at least one frame. */
void stack_read(struct stack_reader *reader, const struct raw_sample *sample);

/* The frame of the function that holds the user's @address in the sample at hand. */
const struct frame *stack_frame(struct stack_reader *reader, uint64_t address);
void stack_reader_free(struct stack_reader *reader);

#endif /* KCG_REPORT_STACKS_H */
