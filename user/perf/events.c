// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <event-parse.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "perf/events.h"

/* In the field common_flags: a hard interrupt, a soft one, or an NMI. */
#define IN_INTERRUPT (0x08 | 0x10 | 0x40)

#define IN_BYTES .unit = "bytes", .amount = "nr_sector", .scale = 512

/* The first that fits counts. */
static const struct rule rules[] = {
	{ "sched:sched_@(switch|process_@(fork|exec|exit|wait))", .whose = WHOSE_RUNNING },
	{ "sched:sched_stat_*", WHOSE_THREAD, "pid", .unit = "nanoseconds" },
	{ "@(sched:*|oom:*|signal:signal_generate)", WHOSE_THREAD, .owner = "pid" },
	{ "block:block_@(getrq|bio_frontmerge)", WHOSE_SUBMITTER, IN_BYTES, .clue = CLUE_REQUEST },
	{ "block:block_@(rq_*|io_done|bio_complete)", WHOSE_REQUEST, IN_BYTES },
	{ "block:*", WHOSE_SUBMITTER, IN_BYTES },
	{ "block:*", .whose = WHOSE_SUBMITTER },
	{ "writeback:@(balance_dirty_pages|*_dirty_folio|*_dirty_page)", .whose = WHOSE_RUNNING },
	{ "writeback:writeback_single_inode_start", WHOSE_CGROUP, "cgroup_ino",
	  .clue = CLUE_WRITEBACK_START },
	{ "writeback:writeback_single_inode", WHOSE_CGROUP, "cgroup_ino", "pages", "wrote", 1,
	  CLUE_WRITEBACK_END },
	{ "writeback:*", WHOSE_CGROUP, .owner = "cgroup_ino" },
	{ "writeback:*", .whose = WHOSE_SUBMITTER },
	/* A thread queues its own packets, but sends and receives whichever are next. */
	{ "@(net:net_dev_queue|net:netif_rx*|qdisc:qdisc_enqueue)", .whose = WHOSE_RUNNING },
	{ "@(net|napi|qdisc|irq|irq_vectors):*", .whose = WHOSE_NOBODY },
	{ "*", .whose = WHOSE_RUNNING },
};

const char *const helper_events[] = { "block:block_getrq", "block:block_bio_frontmerge",
				      "writeback:writeback_single_inode_start",
				      "writeback:writeback_single_inode", NULL };

static const struct rule *next_rule(const struct rule *rule, const char *name)
{
	while (fnmatch(rule->pattern, name, FNM_EXTMATCH) && rule + 1 < rules + ARRAY_SIZE(rules))
		rule++;
	return rule;
}

const struct rule *rule_of_name(const char *name)
{
	return next_rule(rules, name);
}

static struct meaning meaning_of(struct tep_event *format)
{
	char *name = xasprintf("%s:%s", format->system, format->name);
	struct meaning meaning = { .format = format,
				   .running = tep_find_any_field(format, "common_pid"),
				   .flags = tep_find_any_field(format, "common_flags"),
				   .comm = tep_find_any_field(format, "comm"),
				   .dev = tep_find_any_field(format, "dev"),
				   .sector = tep_find_any_field(format, "sector") };

	for (const struct rule *rule = rules; !meaning.rule; rule++) {
		rule = next_rule(rule, name);
		meaning.owner = tep_find_any_field(format, rule->owner ?: "");
		meaning.amount = tep_find_any_field(format, rule->amount ?: "");
		if (!rule->owner == !meaning.owner && !rule->amount == !meaning.amount)
			meaning.rule = rule;
	}
	free(name);
	return meaning;
}

struct meaning *meanings_of(const struct data_file *file)
{
	struct meaning *meanings = xcalloc(file->nr_events, sizeof(*meanings));

	for (size_t i = 0; i < file->nr_events; i++) {
		const struct perf_event_attr *attr = &file->events[i].attr;
		struct tep_event *format = attr->type == PERF_TYPE_TRACEPOINT && file->formats ?
						   tep_find_event(file->formats, attr->config) :
						   NULL;

		meanings[i] = format ? meaning_of(format) :
				       (struct meaning){ .rule = rule_of_name("") };
	}
	return meanings;
}

static bool has_bytes(const struct raw_sample *sample, uint32_t offset, uint32_t size)
{
	return (uint64_t)offset + size <= sample->fields_size;
}

uint64_t field_number(struct tep_format_field *field, const struct raw_sample *sample)
{
	unsigned long long value;

	if (!field || !has_bytes(sample, field->offset, field->size) ||
	    tep_read_number_field(field, sample->fields, &value))
		return 0;
	return value;
}

void field_comm(struct tep_format_field *field, const struct raw_sample *sample, char comm[16])
{
	uint32_t offset = field ? field->offset : 0, size = field ? field->size : 0;

	/* Newer kernels put a name after the other fields, and its size and offset in this one. */
	if (field && (field->flags & TEP_FIELD_IS_DYNAMIC)) {
		size = field_number(field, sample) >> 16;
		offset = field_number(field, sample) & 0xffff;
	}
	memset(comm, 0, 16);
	if (size && has_bytes(sample, offset, size))
		memcpy(comm, sample->fields + offset, size < 15 ? size : 15);
}

bool is_in_interrupt(const struct meaning *meaning, const struct raw_sample *sample)
{
	return field_number(meaning->flags, sample) & IN_INTERRUPT;
}
