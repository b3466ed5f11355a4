// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "base/str.h"
#include "perf/data/decode.h"
#include "perf/labels.h"
#include "perf/symbols/kept.h"
#include "shared/util.h"

struct process {
	struct kept_mapping *mappings;
	size_t count;
	size_t nr_fallback; /* those come first, since the last that fits counts */
};

/* Each of these returns the name of a member that is missing or wrong, or NULL. */
static const char *read_start(struct kept *kept, const json_t *record)
{
	uint64_t size;

	if (!labels_u64(json_object_get(record, "data_size"), &size))
		return "data_size";
	kept->is_reading_ours = kept->is_fallback || size == (uint64_t)kept->data->st.st_size;
	kept->has_ours |= kept->is_reading_ours;
	dict_clear(&kept->ids, NULL);
	return NULL;
}

static bool read_functions(struct symtab *table, const json_t *list)
{
	const json_t *function;
	size_t i;

	json_array_foreach(list, i, function) {
		const char *name = json_string_value(json_array_get(function, 2));
		uint64_t start;

		if (!name || !labels_u64(json_array_get(function, 0), &start))
			return false;
		symtab_add(table, start, json_integer_value(json_array_get(function, 1)), name, 0);
	}
	symtab_sort(table);
	return json_is_array(list);
}

static const char *read_file(struct kept *kept, const json_t *record)
{
	json_int_t id = json_integer_value(json_object_get(record, "id"));
	const char *build_id = member_text(record, "build_id") ?: "";
	const char *path = json_string_value(json_object_get(record, "path"));
	struct kept_file *file;

	if (!id || !path)
		return id ? "path" : "id";
	if (build_id[strspn(build_id, "0123456789abcdef")] || strlen(build_id) % 2)
		return "build_id";
	file = xmalloc(sizeof(*file));
	*file = (struct kept_file){ kept->files, xstrdup(path), .build_id = xstrdup(build_id) };
	file->go_build_id = xstrdup(member_text(record, "go_build_id"));
	kept->files = file;
	*(struct kept_file **)dict_get(&kept->ids, &id, sizeof(id), sizeof(file)) = file;
	for (int i = 0; i < NR_LACKS; i++)
		if (same_text(member_text(record, "lack"), lack_names[i]))
			file->table.lack = i;
	return read_functions(&file->table, json_object_get(record, "functions")) ? NULL :
										    "functions";
}

static const char *read_mapping(struct kept *kept, const json_t *record)
{
	json_int_t id = json_integer_value(json_object_get(record, "file"));
	int32_t pid = json_integer_value(json_object_get(record, "pid"));
	struct kept_file **file = dict_find(&kept->ids, &id, sizeof(id));
	struct kept_mapping mapping = { .in_kernel = pid == KERNEL_PID };
	const struct {
		const char *key;
		uint64_t *value;
	} numbers[] = {
		{ "from_ns", &mapping.from_ns }, { "to_ns", &mapping.to_ns },
		{ "start", &mapping.start },	 { "end", &mapping.end },
		{ "offset", &mapping.offset },
	};
	struct process *process;
	size_t place;

	if (!file || !pid)
		return file ? "pid" : "file";
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!labels_u64(json_object_get(record, numbers[i].key), numbers[i].value))
			return numbers[i].key;
	mapping.file = *file;
	mapping.has_address = labels_u64(json_object_get(record, "address"), &mapping.address);
	mapping.anchor = xstrdup(json_string_value(json_object_get(record, "anchor")));
	process = dict_get(&kept->processes, &pid, sizeof(pid), sizeof(*process));
	if (!kcg_grow(&process->mappings, process->count, sizeof(mapping)))
		out_of_memory();
	place = kept->is_fallback ? process->nr_fallback++ : process->count;
	memmove(&process->mappings[place + 1], &process->mappings[place],
		(process->count++ - place) * sizeof(mapping));
	process->mappings[place] = mapping;
	return NULL;
}

static const char *read_stack(struct kept *kept, const json_t *record)
{
	const json_t *callers = json_object_get(record, "callers"), *value;
	uint64_t key[] = { json_integer_value(json_object_get(record, "tid")), 0 };
	size_t count = json_array_size(callers), i;
	struct kept_stack *stack = xmalloc(sizeof(*stack) + count * sizeof(*stack->callers));

	stack->next = kept->stacks;
	stack->count = count;
	stack->cut = CUT_NONE;
	for (int cut = CUT_NONE + 1; cut < NR_CUTS; cut++)
		if (same_text(member_text(record, "cut"), cut_names[cut]))
			stack->cut = cut;
	kept->stacks = stack;
	json_array_foreach(callers, i, value)
		if (!labels_u64(value, &stack->callers[i]))
			return "callers";
	json_array_foreach(json_object_get(record, "times_ns"), i, value) {
		struct kept_stack **known;

		if (!labels_u64(value, &key[1]))
			return "times_ns";
		known = dict_get(&kept->samples, key, sizeof(key), sizeof(stack));
		*known = *known ?: stack;
	}
	return NULL;
}

const char *kept_read(void *data, const json_t *record)
{
	const char *type = member_text(record, "type");
	struct kept *kept = data;

	if (same_text(type, "symbols"))
		return read_start(kept, record);
	if (kept->is_reading_ours && same_text(type, "file"))
		return read_file(kept, record);
	if (kept->is_reading_ours && same_text(type, "mapping"))
		return read_mapping(kept, record);
	if (kept->is_reading_ours && same_text(type, "stack"))
		return read_stack(kept, record);
	return NULL;
}

static void release_process(void *value)
{
	struct process *process = value;

	for (size_t i = 0; i < process->count; i++)
		free(process->mappings[i].anchor);
	free(process->mappings);
}

void kept_free(struct kept *kept)
{
	struct kept_stack *stack;
	struct kept_file *file;

	while ((stack = kept->stacks)) {
		kept->stacks = stack->next;
		free(stack);
	}
	while ((file = kept->files)) {
		kept->files = file->next;
		local_close(&file->twin);
		symtab_clear(&file->table, LACK_UNLISTED);
		free(file->build_id);
		free(file->go_build_id);
		free(file->path);
		free(file);
	}
	dict_clear(&kept->ids, NULL);
	dict_clear(&kept->samples, NULL);
	dict_clear(&kept->processes, release_process);
}

const struct kept_mapping *kept_find(const struct kept *kept, int32_t pid, uint64_t time_ns,
				     uint64_t address)
{
	const struct process *process = dict_find(&kept->processes, &pid, sizeof(pid));

	for (size_t i = process ? process->count : 0; i--;) {
		const struct kept_mapping *mapping = &process->mappings[i];

		if (address >= mapping->start && address < mapping->end &&
		    time_ns >= mapping->from_ns && time_ns <= mapping->to_ns)
			return mapping;
	}
	return NULL;
}

const struct kept_stack *kept_stack(const struct kept *kept, int32_t tid, uint64_t time_ns)
{
	const uint64_t key[] = { tid, time_ns };
	struct kept_stack **stack = dict_find(&kept->samples, key, sizeof(key));

	return stack ? *stack : NULL;
}

bool kept_is_only(const struct kept *kept, const struct kept_file *file)
{
	for (const struct kept_file *other = kept->files; other; other = other->next)
		if (other != file && !strcmp(other->path, file->path))
			return false;
	return true;
}
