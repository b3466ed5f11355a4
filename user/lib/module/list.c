// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Workloads and cgroups are listed from the mapping, processes from the text. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "module.h"

#define READ_SIZE 65536
#define WORKLOAD_COLUMN 8

/* An array that grows. After a failure @err is set and further calls do nothing. */
struct vector {
	char *data;
	size_t used, size;
	int err;
};

static bool reserve(struct vector *v, size_t more)
{
	char *data;

	if (v->err || v->size - v->used >= more)
		return !v->err;
	data = realloc(v->data, 2 * (v->used + more));
	if (!data) {
		v->err = -ENOMEM;
		return false;
	}
	v->data = data;
	v->size = 2 * (v->used + more);
	return true;
}

static void append(struct vector *v, const void *element, size_t size)
{
	if (!reserve(v, size))
		return;
	memcpy(v->data + v->used, element, size);
	v->used += size;
}

/* Return the number of elements. On failure free them and return the error. */
static ssize_t finish(const struct kcg_module *m, struct vector *v, size_t size)
{
	if (kcg_module_is_gone(m))
		v->err = -ENODEV;
	if (!v->err)
		return v->used / size;
	free(v->data);
	v->data = NULL;
	return v->err;
}

ssize_t kcg_module_list_workloads(struct kcgmap *map, int64_t **ids)
{
	const struct kcg_module *m = to_module(map);
	struct vector v = { 0 };
	ssize_t count;
	uint32_t i;

	for (i = 0; i < m->header->nr_slots; i++) {
		int64_t id = kcg_load(&map->slots[i]);

		if (id > 0 && id != KCGMAP_SLOT_BUSY)
			append(&v, &id, sizeof(id));
	}
	count = finish(m, &v, sizeof(**ids));
	*ids = (void *)v.data;
	return count;
}

ssize_t kcg_module_list_cgroups(struct kcgmap *map, int hierarchy, struct kcgmap_cgroup **cgroups)
{
	const struct kcg_module *m = to_module(map);
	uint32_t number = kcg_module_hierarchy(m, hierarchy), i;
	struct vector v = { 0 };
	ssize_t count;

	for (i = 0; i < 1U << m->header->cgroup_bits; i++) {
		uint64_t key = kcg_load(&m->cgroups[i].key);
		struct kcgmap_cgroup cgroup = { .id = key >> KCGMAP_HIERARCHY_BITS };
		int64_t word;

		if (!key || (key & ((1U << KCGMAP_HIERARCHY_BITS) - 1)) != number)
			continue;
		word = kcg_entry_word(&m->cgroups[i], key);
		cgroup.workload = kcg_answer(map->slots, word);
		if (word)
			append(&v, &cgroup, sizeof(cgroup));
	}
	count = finish(m, &v, sizeof(**cgroups));
	*cgroups = (void *)v.data;
	return count;
}

static void read_text(struct kcg_module *m, struct vector *text)
{
	pthread_mutex_lock(&m->lock);
	while (reserve(text, READ_SIZE)) {
		ssize_t got = pread(m->fd, text->data + text->used, READ_SIZE, text->used);

		if (got > 0)
			text->used += got;
		else if (!got)
			break;
		else if (errno != EINTR)
			text->err = kcg_module_error(m);
	}
	pthread_mutex_unlock(&m->lock);
	append(text, "", 1);
}

static struct kcgmap_process parse_row(struct kcgmap *map, char *row)
{
	struct kcgmap_process process = { .pid = strtol(row, NULL, 10) };
	int column;

	for (column = 0; column < WORKLOAD_COLUMN; column++)
		strsep(&row, "\t");
	process.workload = row ? strtoll(row, NULL, 10) : 0;
	/* The text doesn't say why it doesn't know. The ioctl numbers pids as the text does. */
	if (!process.workload)
		process.workload = map->ops->lookup_at(map, process.pid, KCG_LATEST);
	return process;
}

ssize_t kcg_module_list_processes(struct kcgmap *map, struct kcgmap_process **processes)
{
	struct kcg_module *m = to_module(map);
	struct vector text = { 0 }, v = { 0 };
	char *rest, *row;
	ssize_t count;

	read_text(m, &text);
	v.err = text.err;
	rest = text.err ? NULL : text.data;
	strsep(&rest, "\n");
	while ((row = strsep(&rest, "\n")) && *row) {
		struct kcgmap_process process = parse_row(map, row);

		if (process.workload)
			append(&v, &process, sizeof(process));
	}
	free(text.data);
	count = finish(m, &v, sizeof(**processes));
	*processes = (void *)v.data;
	return count;
}
