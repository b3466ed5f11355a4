// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "base/text.h"
#include "perf/labels.h"
#include "perf/symbols/findings.h"
#include "shared/util.h"

static void emit(const struct collection *collection, json_t *record)
{
	collection->take(collection->data, record);
	json_decref(record);
}

const struct kallsyms *findings_kallsyms(struct findings *findings)
{
	if (!findings->has_kallsyms)
		kallsyms_read(&findings->kallsyms, "/proc/kallsyms");
	findings->has_kallsyms = true;
	return &findings->kallsyms;
}

static int compare_addresses(const void *left, const void *right)
{
	return KCG_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t *sort_addresses(const struct dict *addresses)
{
	uint64_t *sorted = xcalloc(addresses->count, sizeof(*sorted));

	for (size_t i = 0; i < addresses->count; i++)
		memcpy(&sorted[i], addresses->entries[i]->key, sizeof(*sorted));
	qsort(sorted, addresses->count, sizeof(*sorted), compare_addresses);
	return sorted;
}

/* A module that was loaded again may be another build, even at the address that perf found it at. */
static bool was_reloaded(struct findings *findings, struct store *store,
			 const struct mapping *mapping, const struct symtab *table)
{
	const struct dict *late = store_late_modules(store);

	for (size_t i = 0; !mapping->time_ns && i < late->count; i++)
		if (dict_find_text(&findings->kallsyms.tables, late->entries[i]->key) == table)
			return true;
	return false;
}

static void add_kernel_functions(struct findings *findings, struct store *store,
				 const struct mapping *mapping, struct symtab *table)
{
	const struct kallsyms *kallsyms = findings_kallsyms(findings);
	const struct symtab *all = kallsyms_table(kallsyms, mapping->path, mapping->start);

	if (!all || was_reloaded(findings, store, mapping, all)) {
		table->lack = kallsyms->tables.count ? LACK_GONE : LACK_HIDDEN;
		return;
	}
	table->lack = all->lack;
	for (size_t i = 0; i < table->nr_wanted; i++) {
		const struct function *function = symtab_find(all, table->wanted[i]);

		if (function)
			symtab_add(table, function->start, function->size,
				   symtab_name(all, function), 0);
	}
}

static void add_lines(const struct dict *lines, struct symtab *table)
{
	for (size_t i = 0; i < lines->count; i++) {
		const struct jit_line *line;

		memcpy(&line, lines->entries[i]->key, sizeof(line));
		symtab_add(table, line->start, line->end - line->start, line->name, 0);
	}
}

static json_t *list_functions(struct symtab *table)
{
	json_t *list = json_array();

	symtab_sort(table);
	for (size_t i = 0; i < table->count; i++) {
		const struct function *function = &table->functions[i];

		json_array_append_new(list, json_pack("[oIo]", json_u64(function->start),
						      (json_int_t)function->size,
						      text_json(symtab_name(table, function))));
	}
	return list;
}

static json_t *file_record(struct findings *findings, struct store *store,
			   const struct target *target)
{
	uint64_t *wanted = sort_addresses(&target->addresses);
	struct symtab table = { .lack = target->lack,
				.wanted = wanted,
				.nr_wanted = target->wants_all ? 0 : target->addresses.count };
	const struct elf_info *info = target->contents ? &target->contents->own.info : NULL;
	const char *build_id = info ? info->build_id : target->build_id;
	const struct mapping *mapping = target->first;
	char running[MAX_BUILD_ID_DIGITS + 1] = "";
	json_t *record;

	/* Wanting no address would mean all. No function holds the 0 that @wanted has then. */
	if (info && !table.nr_wanted && !target->wants_all)
		table.nr_wanted = 1;
	if (info)
		contents_functions(target->contents, &table);
	else if (mapping->is_function)
		symtab_add(&table, mapping->start, mapping->end - mapping->start, mapping->path, 0);
	else if (mapping->pid == KERNEL_PID && store)
		add_kernel_functions(findings, store, mapping, &table);
	else
		add_lines(&target->lines, &table);
	if (store && mapping == findings->spaces.kernel) {
		kernel_build_id(running);
		build_id = running;
	}
	record = json_pack("{ss sI so ss? ss so}", "type", "file", "id", (json_int_t)target->id,
			   "path", text_json(target->path), "build_id", *build_id ? build_id : NULL,
			   "lack", lack_names[table.lack], "functions", list_functions(&table));
	if (info && *info->go_build_id)
		json_object_set_new(record, "go_build_id", text_json(info->go_build_id));
	symtab_clear(&table, LACK_UNLISTED);
	free(wanted);
	return record;
}

static json_t *mapping_record(const struct findings *findings, const struct span *span)
{
	const struct mapping *mapping = span->mapping;
	json_t *record = json_pack("{ss si so so so so so so sI}", "type", "mapping", "pid",
				   span->pid, "from_ns", json_u64(span->from_ns), "to_ns",
				   json_u64(span->to_ns), "start", json_u64(span->start), "end",
				   json_u64(span->end), "offset",
				   json_u64(span->is_overlay ? 0 : mapping->offset), "address",
				   span->has_address ? json_u64(span->address) : json_null(),
				   "file", (json_int_t)span->target->id);

	if (mapping == findings->spaces.kernel)
		json_object_set_new(record, "anchor",
				    text_json(mapping->path + strlen(KERNEL_PATH)));
	return record;
}

static json_t *list_numbers(const void *numbers, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		uint64_t number;

		memcpy(&number, (const char *)numbers + i * sizeof(number), sizeof(number));
		json_array_append_new(list, json_u64(number));
	}
	return list;
}

static json_t *stack_record(const struct dict_entry *entry)
{
	const size_t head = offsetof(struct stack_key, callers);
	const struct stack_times *times = (const void *)entry->value;
	struct stack_key key;

	memcpy(&key, entry->key, head);
	return json_pack("{ss si ss* so so}", "type", "stack", "tid", key.tid, "cut",
			 cut_names[key.cut], "callers",
			 list_numbers(entry->key + head, (entry->len - head) / sizeof(uint64_t)),
			 "times_ns", list_numbers(times->times_ns, times->count));
}

/* Where mappings overlap, readers take the last. That must be the one that spaces_find() takes. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = (const void *)(*(struct dict_entry *const *)left)->value;
	const struct span *b = (const void *)(*(struct dict_entry *const *)right)->value;

	if (a->is_overlay != b->is_overlay)
		return a->is_overlay - b->is_overlay;
	return KCG_COMPARE(a->mapping->time_ns, b->mapping->time_ns) ?:
		       KCG_COMPARE(a->mapping->start, b->mapping->start);
}

void findings_emit(struct findings *findings, const struct collection *collection,
		   uint64_t data_size)
{
	struct dict *spans = &findings->spans;

	emit(collection, json_pack("{ss so}", "type", "symbols", "data_size", json_u64(data_size)));
	for (size_t i = 0; i < findings->targets.count; i++)
		emit(collection,
		     file_record(findings, collection->store, dict_at(&findings->targets, i)));
	if (spans->count)
		qsort(spans->entries, spans->count, sizeof(*spans->entries), compare_spans);
	for (size_t i = 0; i < spans->count; i++)
		emit(collection, mapping_record(findings, dict_at(spans, i)));
	for (size_t i = 0; i < findings->stacks.count; i++)
		emit(collection, stack_record(findings->stacks.entries[i]));
}

static void release_target(void *value)
{
	struct target *target = value;

	free(target->path);
	rules_clear(&target->twin_rules);
	local_close(&target->twin);
	dict_clear(&target->addresses, NULL);
	dict_clear(&target->lines, NULL);
}

static void release_times(void *times)
{
	free(((struct stack_times *)times)->times_ns);
}

void findings_free(struct findings *findings)
{
	kallsyms_free(&findings->kallsyms);
	dict_clear(&findings->stacks, release_times);
	dict_clear(&findings->spans, NULL);
	dict_clear(&findings->targets, release_target);
	spaces_free(&findings->spaces);
}
