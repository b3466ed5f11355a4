// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Descriptions from the module. */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/module/module.h"
#include "shared/workload.h"

#define FIRST_BUFFER_SIZE 4096

static const char *next_string(const char **p)
{
	const char *s = *p;

	*p += strlen(s) + 1;
	return s;
}

static void read_strings(const char **p, int count, struct kcgmap_workload *w)
{
	for (int i = 0; i < count; i++) {
		const char *s = next_string(p);

		for (int field = 0; field < NR_FIELDS && *s; field++)
			if (kcg_fields[field].string == i)
				kcg_set_field(w, field, s);
	}
}

static const struct kcgmap_workload *parse(const struct kcgmap_ioc_describe *arg, const char *p)
{
	struct kcgmap_label *labels = calloc(arg->nr_labels + 1, sizeof(*labels));
	const struct kcgmap_workload *copy;
	struct kcgmap_workload w = {
		.id = arg->workload,
		.creator_uid = arg->creator_uid,
		.created_ns = arg->created_ns,
		.ended_ns = arg->ended_ns,
		.qos = kcg_qos_name(arg->qos),
		.labels = labels,
	};

	if (!labels)
		return NULL;
	if (arg->state & KCGMAP_STATE_VERIFIED)
		w.flags |= KCGMAP_WORKLOAD_VERIFIED;
	if (arg->state & KCGMAP_STATE_LABELS_CUT)
		w.flags |= KCGMAP_WORKLOAD_LABELS_CUT;
	if (arg->state & KCGMAP_STATE_LABELS_KNOWN)
		w.flags |= KCGMAP_WORKLOAD_LABELS_KNOWN;
	if (arg->ended_ns)
		w.flags |= KCGMAP_WORKLOAD_ENDED;
	read_strings(&p, arg->nr_strings, &w);
	for (; w.nr_labels < arg->nr_labels; w.nr_labels++) {
		labels[w.nr_labels].key = next_string(&p);
		labels[w.nr_labels].value = next_string(&p);
	}
	copy = kcg_workload_new(&w);
	free(labels);
	return copy;
}

int kcg_module_fetch(struct kcg_backend *b, int64_t id, const struct kcgmap_workload **workload)
{
	const struct kcg_module *m = to_module(b);
	struct kcgmap_ioc_describe arg = {
		.size = sizeof(arg),
		.workload = id,
		.buf_len = FIRST_BUFFER_SIZE,
	};
	int err;

	do {
		char *buf = malloc(arg.buf_len);

		if (!buf)
			return -ENOMEM;
		arg.buf = (uintptr_t)buf;
		if (ioctl(m->fd, KCGMAP_IOC_DESCRIBE, &arg)) {
			err = kcg_module_error(m);
		} else {
			*workload = parse(&arg, buf);
			err = *workload ? 0 : -ENOMEM;
		}
		free(buf);
	} while (err == -ERANGE);
	return err;
}

/* Besides the cache there is the farewell, for what changed too late for anyone to ask. */
void kcg_module_each_described(struct kcg_backend *b, kcg_visit_fn *visit, void *context)
{
	const struct kcgmap_header *header = b->table.header;
	const char *next = (const char *)header + header->farewell_offset;
	const char *end = next + header->farewell_size;

	kcg_table_each_described(b, visit, context);
	while (kcg_table_is_gone(&b->table) && next + sizeof(struct kcgmap_ioc_describe) <= end) {
		const struct kcgmap_ioc_describe *record = (const void *)next;
		const struct kcgmap_workload *w = record->size ?
							  parse(record, next + record->size) :
							  NULL;

		if (!w)
			break;
		visit(w, context);
		kcg_workload_put(w);
		next += (record->size + record->buf_len + 7) & ~7U;
	}
}
