// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "perf/data/decode.h"

/* These are newer than some of the kernel headers that we build with. */
#define MISC_MMAP_BUILD_ID (1 << 14)
#define SAMPLE_WEIGHT_STRUCT (1 << 24)
#define FORMAT_LOST (1 << 4)
#define BRANCH_COUNTERS (1 << 19)

/* The part of a record that is yet to be read. Past its end there are zeroes. */
struct cursor {
	const uint64_t *word;
	size_t left;
	bool is_past_end;
};

/* Many words hold two numbers. */
union pair {
	uint64_t word;
	int32_t half[2];
};

static const uint64_t *skip(struct cursor *cursor, uint64_t count)
{
	const uint64_t *first = cursor->word;

	if (count > cursor->left) {
		count = cursor->left;
		cursor->is_past_end = true;
	}
	cursor->word += count;
	cursor->left -= count;
	return first;
}

static uint64_t next(struct cursor *cursor)
{
	const uint64_t *word = skip(cursor, 1);

	return cursor->is_past_end ? 0 : *word;
}

static union pair next_pair(struct cursor *cursor)
{
	return (union pair){ .word = next(cursor) };
}

static const char *next_text(const struct cursor *cursor)
{
	const char *text = (const char *)cursor->word;

	return memchr(text, '\0', cursor->left * sizeof(*cursor->word)) ? text : NULL;
}

/* Each flag that is set stands for one word. */
static unsigned int words(uint64_t flags)
{
	unsigned int count = 0;

	for (; flags; flags &= flags - 1)
		count++;
	return count;
}

static struct cursor body_of(const struct perf_event_header *record)
{
	return (struct cursor){ (const void *)(record + 1), record->size / sizeof(uint64_t) - 1,
				false };
}

static void next_stamp(uint64_t type, struct cursor *cursor, struct raw_sample *stamp)
{
	union pair ids = { .word = type & PERF_SAMPLE_TID ? next(cursor) : 0 };

	stamp->pid = ids.half[0];
	stamp->tid = ids.half[1];
	stamp->time_ns = type & PERF_SAMPLE_TIME ? next(cursor) : 0;
	skip(cursor, words(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	stamp->cpu = type & PERF_SAMPLE_CPU ? next_pair(cursor).half[0] : 0;
}

/* A sample starts with these members, and other records end with them. */
void decode_stamp(const struct perf_event_attr *attr, const struct perf_event_header *record,
		  struct raw_sample *stamp)
{
	struct cursor cursor = body_of(record);
	uint64_t type = attr->sample_type;

	if (record->type == PERF_RECORD_SAMPLE) {
		skip(&cursor, words(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)));
	} else {
		type &= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
		skip(&cursor, cursor.left - (attr->sample_id_all ? words(type) : 0));
	}
	next_stamp(type, &cursor, stamp);
}

static void next_chain(struct cursor *cursor, struct chain *chain)
{
	uint64_t count = next(cursor);

	chain->entries = skip(cursor, count);
	chain->count = cursor->word - chain->entries;
}

/* A group has its times before all the values, and a lone counter between its value and its id. */
static void next_counters(struct cursor *cursor, uint64_t format, struct raw_sample *sample)
{
	unsigned int times =
		words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	uint32_t count = format & PERF_FORMAT_GROUP ? next(cursor) : 1;

	skip(cursor, format & PERF_FORMAT_GROUP ? times : 0);
	sample->id_index = 1 + (format & PERF_FORMAT_GROUP ? 0 : times);
	sample->counter_words = sample->id_index + words(format & (PERF_FORMAT_ID | FORMAT_LOST));
	sample->counters = skip(cursor, (uint64_t)count * sample->counter_words);
	sample->nr_counters = format & PERF_FORMAT_ID ? count : 0;
}

static void next_branches(const struct perf_event_attr *attr, struct cursor *cursor,
			  struct raw_sample *sample)
{
	const size_t size = sizeof(*sample->calls) / sizeof(uint64_t);
	uint64_t type = attr->branch_sample_type;
	uint32_t count = next(cursor);

	skip(cursor, words(type & PERF_SAMPLE_BRANCH_HW_INDEX));
	if ((type & PERF_SAMPLE_BRANCH_CALL_STACK) && count <= cursor->left / size)
		sample->nr_calls = count;
	sample->calls = (const void *)skip(cursor, (uint64_t)count * size);
	skip(cursor, type & BRANCH_COUNTERS ? count : 0);
}

static void next_user_state(const struct perf_event_attr *attr, struct cursor *cursor,
			    struct raw_sample *sample)
{
	uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? next(cursor) : 0, size, used;

	sample->regs = skip(cursor, abi ? words(attr->sample_regs_user) : 0);
	size = attr->sample_type & PERF_SAMPLE_STACK_USER ? next(cursor) : 0;
	sample->stack = skip(cursor, size / sizeof(uint64_t));
	used = size ? next(cursor) : 0;
	/* A process of another word size has other registers. */
	if (abi == PERF_SAMPLE_REGS_ABI_64 && size)
		sample->regs_mask = attr->sample_regs_user;
	sample->stack_size = used < size ? used : size & ~7ULL;
}

bool decode_sample(const struct data_event *event, const struct perf_event_header *record,
		   struct raw_sample *sample)
{
	const struct perf_event_attr *attr = &event->attr;
	struct cursor cursor = body_of(record);
	uint64_t type = attr->sample_type;

	*sample = (struct raw_sample){ .event = event };
	sample->chain.cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	sample->chain.is_kernel_only = needs_unwinding(attr);
	skip(&cursor, words(type & PERF_SAMPLE_IDENTIFIER));
	sample->chain.ip = type & PERF_SAMPLE_IP ? next(&cursor) : 0;
	next_stamp(type, &cursor, sample);
	sample->period = type & PERF_SAMPLE_PERIOD ? next(&cursor) : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		next_counters(&cursor, attr->read_format, sample);
	if (type & PERF_SAMPLE_CALLCHAIN)
		next_chain(&cursor, &sample->chain);
	/* The size of the fields shares a word with their first four bytes. */
	if (type & PERF_SAMPLE_RAW) {
		sample->fields = (const char *)cursor.word + sizeof(uint32_t);
		sample->fields_size = next_pair(&cursor).half[0];
		skip(&cursor, (sample->fields_size + 3ULL) / sizeof(uint64_t));
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		next_branches(attr, &cursor, sample);
	next_user_state(attr, &cursor, sample);
	skip(&cursor, words(type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT |
				    PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)));
	if ((type & PERF_SAMPLE_REGS_INTR) && next(&cursor))
		skip(&cursor, words(attr->sample_regs_intr));
	skip(&cursor, words(type & PERF_SAMPLE_PHYS_ADDR));
	sample->cgroup = type & PERF_SAMPLE_CGROUP ? next(&cursor) : 0;
	return !cursor.is_past_end;
}

void format_build_id(char *digits, const void *bytes, size_t len)
{
	*digits = '\0';
	for (size_t i = 0; i < len; i++)
		sprintf(digits + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
}

static void next_identity(struct cursor *cursor, bool has_build_id, struct mapping *mapping)
{
	struct cursor identity = *cursor;
	const uint8_t *bytes = (const void *)skip(cursor, 3);
	union pair dev;

	if (!cursor->left)
		return;
	if (has_build_id) {
		/* Its size, three reserved bytes, and the id. */
		if (bytes[0] <= MAPPING_ID_DIGITS / 2)
			format_build_id(mapping->build_id, bytes + 4, bytes[0]);
		return;
	}
	dev = next_pair(&identity);
	mapping->dev = makedev(dev.half[0], dev.half[1]);
	mapping->inode = next(&identity);
}

static void decode_mapping(const struct decoder *decoder, const struct perf_event_attr *attr,
			   const struct perf_event_header *record, struct cursor *cursor,
			   uint64_t time_ns)
{
	uint8_t cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mapping mapping = { .pid = next_pair(cursor).half[0], .time_ns = time_ns };

	if (cpumode == PERF_RECORD_MISC_KERNEL)
		mapping.pid = KERNEL_PID;
	/* Processes outside the recorder's pid namespace all have pid 0. */
	else if (cpumode != PERF_RECORD_MISC_USER || mapping.pid <= 0 ||
		 (record->misc & PERF_RECORD_MISC_MMAP_DATA))
		return;
	mapping.start = next(cursor);
	mapping.end = mapping.start + next(cursor);
	mapping.offset = next(cursor);
	if (record->type == PERF_RECORD_MMAP2) {
		/* Once one event has asked for a build id, most kernels flag the others' records too. */
		next_identity(cursor,
			      (record->misc & MISC_MMAP_BUILD_ID) && (attr->build_id || !time_ns),
			      &mapping);
		skip(cursor, 1); /* protection and flags */
	}
	mapping.path = next_text(cursor);
	if (mapping.path)
		decoder->map(decoder->data, &mapping);
}

static void decode_function(const struct decoder *decoder, struct cursor *cursor, uint64_t time_ns)
{
	struct mapping mapping = { .pid = KERNEL_PID, .is_function = true, .time_ns = time_ns };

	mapping.start = next(cursor);
	mapping.end = mapping.start + (uint32_t)next_pair(cursor).half[0];
	mapping.path = next_text(cursor);
	if (mapping.path)
		decoder->map(decoder->data, &mapping);
}

static void decode_task(const struct decoder *decoder, const struct perf_event_header *record,
			struct cursor *cursor, uint64_t time_ns)
{
	union pair ids = next_pair(cursor);

	/* perf makes up records without a time for the processes that it finds running. */
	if (!time_ns || ids.half[0] <= 0)
		return;
	if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		decoder->begin(decoder->data, ids.half[0], 0, time_ns);
	/* A new thread has its process as its parent. */
	else if (record->type == PERF_RECORD_FORK && ids.half[0] != ids.half[1])
		decoder->begin(decoder->data, ids.half[0], ids.half[1], time_ns);
}

void decode_record(const struct decoder *decoder, const struct perf_event_attr *attr,
		   const struct perf_event_header *record)
{
	struct cursor cursor = body_of(record);
	struct raw_sample stamp;
	uint64_t time_ns;

	decode_stamp(attr, record, &stamp);
	time_ns = stamp.time_ns;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (decoder->map)
			decode_mapping(decoder, attr, record, &cursor, time_ns);
		break;
	case PERF_RECORD_KSYMBOL:
		if (decoder->map)
			decode_function(decoder, &cursor, time_ns);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		if (decoder->begin)
			decode_task(decoder, record, &cursor, time_ns);
		break;
	}
}

struct file_decoder {
	const struct decoder *decoder;
	const struct data_file *file;
};

static void decode_from_file(void *data, const struct perf_event_header *record)
{
	const struct file_decoder *from = data;
	const struct data_event *event = data_event_of(from->file, record);
	struct raw_sample sample;

	if (record->type != PERF_RECORD_SAMPLE)
		decode_record(from->decoder, &event->attr, record);
	else if (event && from->decoder->sample && decode_sample(event, record, &sample))
		from->decoder->sample(from->decoder->data, &sample);
}

int decode_file(const struct decoder *decoder, const struct data_file *file)
{
	return data_walk(file, decode_from_file, &(struct file_decoder){ decoder, file });
}
