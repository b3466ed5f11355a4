// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "perf/report/stacks.h"

/* The frames at one address: more than one where functions were inlined. */
struct spot {
	const struct frame **frames;
	size_t count;
};

struct spot_builder {
	struct spot *spot;
	struct frames *frames;
	const struct kept_mapping *mapping;
	uint64_t address;
};

static void add_to_spot(void *data, const struct naming *naming)
{
	const struct spot_builder *builder = data;
	struct spot *spot = builder->spot;

	spot->frames = xreallocarray(spot->frames, spot->count + 1, sizeof(*spot->frames));
	spot->frames[spot->count++] = frame_from_lookup(builder->frames, builder->mapping,
							builder->address, naming);
}

static const struct spot *find_spot(struct stack_reader *reader, uint64_t address, bool kernel)
{
	struct spot_builder builder = { .frames = reader->frames, .address = address };
	uint64_t key[2];

	builder.mapping = kept_find(&reader->symbols->kept,
				    kernel ? KERNEL_PID : reader->sample->pid,
				    reader->sample->time_ns, address);
	key[0] = (uintptr_t)builder.mapping;
	key[1] = builder.mapping ? address : is_kernel_address(address);
	builder.spot = dict_get(&reader->known, key, sizeof(key), sizeof(*builder.spot));
	if (!builder.spot->count && builder.mapping)
		symbols_lookup(reader->symbols, builder.mapping, address, add_to_spot, &builder);
	else if (!builder.spot->count)
		add_to_spot(&builder, &(struct naming){ .lack = reader->symbols->is_partial ?
									LACK_NOT_KEPT :
									LACK_UNMAPPED });
	return builder.spot;
}

static void add_address(void *data, uint64_t address, bool kernel)
{
	struct stack_reader *reader = data;
	const struct spot *spot;

	if (reader->depth == reader->room)
		return;
	spot = find_spot(reader, address, kernel);
	for (size_t i = 0; i < spot->count && reader->depth < reader->room; i++)
		reader->stack[reader->depth++] = spot->frames[i];
}

const struct frame *stack_frame(struct stack_reader *reader, uint64_t address)
{
	const struct spot *spot = find_spot(reader, address, false);

	return spot->frames[spot->count - 1];
}

void stack_read(struct stack_reader *reader, const struct raw_sample *sample)
{
	const struct kept_stack *unwound = NULL;
	struct chain chain = sample->chain;

	chain.shows_zeroes = reader->symbols->kept.is_fallback;
	reader->depth = 0;
	reader->sample = sample;
	chain_walk(&chain, add_address, reader);
	if (sample->chain.is_kernel_only)
		unwound = kept_stack(&reader->symbols->kept, sample->tid, sample->time_ns);
	reader->unwound = unwound;
	for (size_t i = 0; unwound && i < unwound->count; i++)
		add_address(reader, unwound->callers[i], false);
}

static void release_spot(void *spot)
{
	free(((struct spot *)spot)->frames);
}

void stack_reader_free(struct stack_reader *reader)
{
	dict_clear(&reader->known, release_spot);
}
