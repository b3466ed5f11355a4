/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel's records about address spaces and samples, from a data file or from a ring. */
#ifndef KCG_DATA_DECODE_H
#define KCG_DATA_DECODE_H

#include <sys/types.h>

#include "perf/data/chain.h"
#include "perf/data/file.h"

/* The kernel's code is mapped in an address space of its own, under this pid. */
#define KERNEL_PID (-1)
#define KERNEL_PATH "[kernel.kallsyms]"

/* The kernel reports build ids of up to 20 bytes. */
#define MAPPING_ID_DIGITS 40

/**
 * struct mapping - executable memory that a process has mapped
 * @pid: the process
 * @is_function: it is one function that the kernel generated, such as a BPF program, named @path
 * @is_unseen: it was found in /proc where perf doesn't look, as the process's first thread had ended
 * @time_ns: when; 0 if it was there already when somebody looked into /proc
 * @start: its first address
 * @end: the address after its last
 * @offset: of @start in the file
 * @dev: the file's device, as the kernel has it, which isn't always what stat() says
 * @inode: likewise
 * @build_id: in hexadecimal, if perf asked for it in place of those two; otherwise empty
 * @path: as the process saw it, or a word such as "[vdso]"
 */
struct mapping {
	int32_t pid;
	bool is_function;
	bool is_unseen;
	uint64_t time_ns;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	dev_t dev;
	uint64_t inode;
	char build_id[MAPPING_ID_DIGITS + 1];
	const char *path;
};

/**
 * struct raw_sample - a sample as the kernel wrote it
 * @event: what was sampled
 * @pid: the running process
 * @tid: and thread
 * @comm: that thread's name, from data_replay() alone
 * @cpu: where it ran
 * @cgroup: the thread's cgroup in perf's hierarchy, or 0 if that wasn't recorded
 * @time_ns: when
 * @period: how much of the event it stands for
 * @fields: those of a tracepoint, which are not aligned
 * @fields_size: their bytes
 * @counters: the values that a sample of a group has read
 * @nr_counters: how many
 * @counter_words: the words from one value to the next
 * @id_index: the words from a value to its event's id
 * @chain: its address and stack
 * @regs_mask: for --call-graph dwarf, a bit for each of the user's registers in @regs; otherwise 0
 * @regs: their values
 * @stack: a copy of the top of the user's stack
 * @stack_size: its bytes
 * @calls: for --call-graph lbr, the calls that haven't returned, the latest first
 * @nr_calls: how many
 */
struct raw_sample {
	const struct data_event *event;
	int32_t pid;
	int32_t tid;
	const char *comm;
	uint32_t cpu;
	uint64_t cgroup;
	uint64_t time_ns;
	uint64_t period;
	const char *fields;
	uint32_t fields_size;
	const uint64_t *counters;
	uint32_t nr_counters;
	uint16_t counter_words;
	uint16_t id_index;
	struct chain chain;
	uint64_t regs_mask;
	const uint64_t *regs;
	const void *stack;
	uint64_t stack_size;
	const struct perf_branch_entry *calls;
	uint64_t nr_calls;
};

/* What perf made up itself has no time, and the sums of --off-cpu have one in the far future. */
static inline bool is_real_time(uint64_t time_ns)
{
	return time_ns && time_ns <= INT64_MAX;
}

/* Any of these may be NULL. @begin is a new address space: a copy of @parent's, or empty for 0. */
struct decoder {
	void (*map)(void *data, const struct mapping *mapping);
	void (*begin)(void *data, int32_t pid, int32_t parent, uint64_t time_ns);
	void (*sample)(void *data, const struct raw_sample *sample);
	void *data;
};

/* Tell @decoder of @record, which the event @attr wrote. Samples and malformed records are skipped. */
void decode_record(const struct decoder *decoder, const struct perf_event_attr *attr,
		   const struct perf_event_header *record);

/* The same for each record of @file, samples too, in the file's order. Return: as data_walk(). */
int decode_file(const struct decoder *decoder, const struct data_file *file);

/* Return: whether @record, which @event wrote, is a whole sample. */
bool decode_sample(const struct data_event *event, const struct perf_event_header *record,
		   struct raw_sample *sample);

/* Set only the pid, tid, time and CPU of @stamp, from any of the kernel's records. */
void decode_stamp(const struct perf_event_attr *attr, const struct perf_event_header *record,
		  struct raw_sample *stamp);

/* Write @len bytes as hexadecimal digits, and a NUL. */
void format_build_id(char *digits, const void *bytes, size_t len);

#endif /* KCG_DATA_DECODE_H */
