// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The label file's reader, and what a report does with what it accepts. */
#include <stdlib.h>
#include <string.h>

#include "model/tally.h"
#include "perf/labels.h"
#include "perf/symbols/kept.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_bytes(struct labels *labels, const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	char *cause = NULL;
	bool accepted = !labels_read(labels, file, &cause);

	fclose(file);
	free(cause);
	return accepted;
}

static struct row *add(struct tally *tally, const struct labels *labels,
		       const struct kcgmap_workload *origin)
{
	return tally_add(tally, &(struct subject){ origin, labels->node, NULL },
			 &(struct weight){ 1, 1 });
}

static void use(const struct labels *labels)
{
	struct columns columns = { 0 };
	struct tally tally = { .columns = &columns };

	columns_parse(&columns, "container,qos,owner,top-owner,node,label:app", NULL);
	for (size_t i = 0; i < labels->workloads.count; i++) {
		const struct kcgmap_workload **slot = dict_at(&labels->workloads, i),
					     *origin = *slot;

		json_decref(row_to_json(add(&tally, labels, origin), &columns));
		if (origin->cgroup && origin_pod_cgroup_len(origin) > strlen(origin->cgroup))
			abort();
	}
	for (int id = 0; id < 64; id++) {
		add(&tally, labels, labels_cgroup(labels, id) ?: &origin_idle);
		add(&tally, labels, labels_thread(labels, id, labels->start_ns) ?: &origin_idle);
	}
	free(tally_sorted(&tally));
	tally_clear(&tally);
	columns_free(&columns);
}

static void use_symbols(const struct kept *kept)
{
	for (int id = -1; id < 64; id++) {
		const struct kept_mapping *mapping = kept_find(kept, id, 1, 1);

		if (mapping)
			symtab_find(&mapping->file->table, mapping->address);
		kept_stack(kept, id, 1);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kept kept = { .data = &(struct data_file){ 0 } };
	struct labels whole = { .read_other = kept_read, .other = &kept }, part = { 0 };

	if (size && read_bytes(&whole, data, size)) {
		const uint8_t *newline = memchr(data, '\n', size);
		size_t header = newline ? (size_t)(newline - data) : size;

		use(&whole);
		use_symbols(&kept);
		/* A file that is cut anywhere after its header must stay readable. */
		if (data[0] == '{' && !read_bytes(&part, data, header + (size - header) * 2 / 3))
			abort();
	}
	kept_free(&kept);
	labels_free(&whole);
	labels_free(&part);
	return 0;
}
