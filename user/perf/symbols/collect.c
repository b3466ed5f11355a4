// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/labels.h"
#include "perf/symbols/collect.h"
#include "perf/symbols/jit.h"
#include "perf/symbols/kernel.h"
#include "perf/symbols/reach.h"
#include "perf/symbols/spaces.h"
#include "perf/symbols/unwind.h"
#include "shared/util.h"

#define SAMPLES_PER_PULSE 4096

/**
 * struct target - a file that has samples, which becomes a "file" record
 * @id: in the records
 * @first: the first mapping that led to it
 * @path: for people
 * @contents: NULL for the kernel's code and for a file that is missing
 * @lack: why it is missing
 * @build_id: what the recording says of a missing file
 * @twin: a file here with that build id, for unwinding
 * @twin_cfi: its tables
 * @addresses: the linked addresses that were sampled, as keys
 * @wants_all: we can't tell which those are
 */
struct target {
	size_t id;
	const struct mapping *first;
	char *path;
	struct contents *contents;
	enum lack lack;
	const char *build_id;
	struct local_file twin;
	Dwarf_CFI *twin_cfi;
	struct dict addresses;
	bool wants_all;
};

/* One process's samples in one mapping, which become a "mapping" record. */
struct span {
	const struct mapping *mapping;
	int32_t pid;
	uint64_t from_ns;
	uint64_t to_ns;
	struct target *target;
	bool has_address;
	uint64_t address; /* what the mapping's start was linked for */
};

struct collector {
	struct collection *collection;
	struct data_file file;
	uint64_t nr_samples;
	struct dict
		inodes; /* from a path to the inode that ran under it, or UINT64_MAX for several */
	struct spaces spaces;
	uint64_t first_ns; /* of perf's first record that has a time */
	struct dict targets;
	struct dict spans;
	struct dict stacks; /* from a tid and callers to a "stack" record, as a json_t * */
	struct kallsyms kallsyms;
	bool has_kallsyms;
	bool unwinds;
	/* The sample at hand. */
	int32_t pid;
	uint64_t time_ns;
	bool was_in_kernel; /* its previous address */
};

static void emit(const struct collector *collector, json_t *record)
{
	collector->collection->take(collector->collection->data, record);
	json_decref(record);
}

static void pulse(struct collector *collector)
{
	if (!(++collector->nr_samples % SAMPLES_PER_PULSE))
		emit(collector, NULL);
}

static void note_time(struct collector *collector, uint64_t time_ns)
{
	if (time_ns && time_ns < collector->first_ns)
		collector->first_ns = time_ns;
}

static void add_mapping(void *data, const struct mapping *mapping)
{
	struct collector *collector = data;
	uint64_t *inode = dict_get_text(&collector->inodes, mapping->path, sizeof(*inode));

	/* Containers of one image see a file on different devices, but with one inode number. */
	if (mapping->inode)
		*inode = *inode && *inode != mapping->inode ? UINT64_MAX : mapping->inode;
	spaces_map(&collector->spaces, mapping);
}

static void add_beginning(void *data, int32_t pid, int32_t parent, uint64_t time_ns)
{
	struct collector *collector = data;

	note_time(collector, time_ns);
	spaces_begin(&collector->spaces, pid, parent, time_ns);
	if (collector->collection->store)
		store_begin(collector->collection->store, pid, parent, time_ns);
}

static void time_sample(void *data, const struct raw_sample *sample)
{
	struct collector *collector = data;

	pulse(collector);
	collector->unwinds |= sample->regs_mask;
	note_time(collector, sample->time_ns);
	if (sample->time_ns > collector->collection->last_ns)
		collector->collection->last_ns = sample->time_ns;
}

/* Of a child that perf found running, its own mappings say more than its parent's would. */
static void add_heard_beginning(void *data, int32_t pid, int32_t parent, uint64_t time_ns)
{
	struct collector *collector = data;

	if (!parent || time_ns >= collector->first_ns ||
	    !spaces_found_running(&collector->spaces, pid))
		spaces_begin(&collector->spaces, pid, parent, time_ns);
}

static void read_spaces(struct collector *collector)
{
	const struct decoder heard = { add_mapping, add_heard_beginning, NULL, collector };
	const struct mapping all_kernel = { KERNEL_PID, .end = UINT64_MAX, .path = KERNEL_PATH };

	decode_file(&(struct decoder){ add_mapping, add_beginning, time_sample, collector },
		    &collector->file);
	if (collector->collection->listener)
		listener_replay(collector->collection->listener, &heard, collector->first_ns);
	/* perf says nothing of the kernel where its addresses are hidden. */
	if (!spaces_found_running(&collector->spaces, KERNEL_PID))
		spaces_map(&collector->spaces, &all_kernel);
	spaces_sort(&collector->spaces);
}

static char *display_path(const struct span *span)
{
	const struct mapping *mapping = span->mapping;

	if (mapping->pid != KERNEL_PID)
		return is_jit_path(mapping->path) ? xasprintf("/tmp/perf-%d.map", span->pid) :
						    xstrdup(mapping->path);
	return xstrdup(starts_with(mapping->path, KERNEL_PATH) ? KERNEL_PATH : mapping->path);
}

/*
 * When perf finishes, it notes one build id for each path, from the first file that it finds there.
 * That says nothing if several files ran under the path, or if it is that of another file, which
 * the node has at a container's path.
 */
static const char *noted_build_id(const struct collector *collector, const struct mapping *mapping,
				  const char *path)
{
	const char *id = dict_find_text(&collector->file.build_ids, path);
	const uint64_t *inode = dict_find_text(&collector->inodes, mapping->path);
	struct stat st;
	int fd;

	if (*mapping->build_id || !id || !collector->collection->sources ||
	    (inode && *inode == UINT64_MAX))
		return mapping->build_id;
	if (!collector->collection->store || !mapping->inode)
		return id;
	fd = open_regular(open(path, O_PATH | O_CLOEXEC));
	if (fd >= 0 && !fstat(fd, &st) && st.st_ino != mapping->inode &&
	    elf_has_build_id(fd, id, MAPPING_ID_DIGITS))
		id = "";
	if (fd >= 0)
		close(fd);
	return id;
}

static struct target *find_target(struct collector *collector, const struct span *span)
{
	const struct mapping *mapping = span->mapping;
	struct store *store = collector->collection->store;
	struct target target = { .first = mapping, .lack = LACK_NOT_KEPT };
	struct dict_entry *entry;
	char *key;

	/* What perf found running was there by the time of its first record. */
	if (store && mapping->pid != KERNEL_PID)
		target.contents = store_find(store, mapping, span->pid,
					     is_jit_path(mapping->path) ? collector->time_ns :
									  collector->first_ns,
					     &target.lack);
	target.path = display_path(span);
	if (target.contents)
		key = xasprintf("%p %s", target.contents, target.path);
	else if (mapping->pid == KERNEL_PID)
		key = xasprintf("%p", mapping);
	else
		key = xasprintf("%d %ju %" PRIu64 " %s %s", target.lack, (uintmax_t)mapping->dev,
				mapping->inode, mapping->build_id, target.path);
	entry = dict_intern(&collector->targets, key, strlen(key), sizeof(target));
	free(key);
	target.id = entry->index + 1;
	if (((struct target *)entry->value)->id) {
		free(target.path);
		return (struct target *)entry->value;
	}
	if (!target.contents) {
		target.build_id = noted_build_id(collector, mapping, target.path);
		if (collector->collection->sources && *target.build_id && collector->unwinds &&
		    mapping->pid != KERNEL_PID)
			local_find_runnable(&target.twin, collector->collection->sources,
					    target.path, target.build_id);
		target.twin_cfi = target.twin.elf ? dwarf_getcfi_elf(target.twin.elf) : NULL;
		if (collector->collection->sources && !is_jit_path(mapping->path))
			target.lack = LACK_NOT_KEPT;
	}
	return memcpy(entry->value, &target, sizeof(target));
}

static struct span *extend_span(struct collector *collector, const struct mapping *mapping)
{
	int32_t pid = mapping->pid == KERNEL_PID ? KERNEL_PID : collector->pid;
	const uintptr_t key[] = { (uintptr_t)mapping, pid };
	struct span *span = dict_get(&collector->spans, key, sizeof(key), sizeof(*span));

	if (!span->mapping) {
		*span = (struct span){ mapping, pid, .from_ns = UINT64_MAX,
				       .address = mapping->start };
		span->target = find_target(collector, span);
		if (pid == KERNEL_PID || is_jit_path(mapping->path))
			span->has_address = true;
		else if (span->target->contents || span->target->twin.elf)
			span->has_address = elf_code_address(
				span->target->contents ? &span->target->contents->info :
							 &span->target->twin.info,
				mapping->offset, mapping->end - mapping->start, &span->address);
	}
	if (collector->time_ns < span->from_ns)
		span->from_ns = collector->time_ns;
	if (collector->time_ns > span->to_ns)
		span->to_ns = collector->time_ns;
	return span;
}

/* As for perf, what follows the kernel's own code is the kernel's too, such as its code for booting. */
static bool is_endless(const struct collector *collector, const struct mapping *mapping)
{
	return collector->collection->sources && mapping == collector->spaces.kernel;
}

static struct span *find_span(struct collector *collector, uint64_t address, bool kernel)
{
	const struct mapping *mapping = spaces_find(&collector->spaces,
						    kernel ? KERNEL_PID : collector->pid,
						    collector->time_ns, address);
	uint64_t exec_ns = 0;
	struct span *span;

	/* While the kernel starts a new program, the call that asked for it is in the old one. */
	if (!mapping && !kernel && collector->was_in_kernel)
		exec_ns = spaces_exec_time(&collector->spaces, collector->pid, collector->time_ns);
	if (exec_ns)
		mapping = spaces_find(&collector->spaces, collector->pid, exec_ns - 1, address);
	if (!mapping && kernel && is_endless(collector, collector->spaces.kernel))
		mapping = collector->spaces.kernel;
	collector->was_in_kernel = kernel;
	span = mapping ? extend_span(collector, mapping) : NULL;
	return span && span->has_address ? span : NULL;
}

static void add_address(void *data, uint64_t address, bool kernel)
{
	struct span *span = find_span(data, address, kernel);

	if (!span)
		return;
	address += span->address - span->mapping->start;
	dict_intern(&span->target->addresses, &address, sizeof(address), 0);
}

static bool find_rules(void *data, uint64_t address, struct unwind_rules *rules)
{
	const struct span *span = find_span(data, address, false);
	struct contents *contents = span ? span->target->contents : NULL;

	if (contents ? !contents_read_cfi(contents) : !span || !span->target->twin.elf)
		return false;
	*rules = (struct unwind_rules){ contents ? contents->cfi : span->target->twin_cfi,
					address - span->mapping->start + span->address };
	return true;
}

static void add_callers(struct collector *collector, const struct raw_sample *sample)
{
	uint64_t key[1 + MAX_CALLERS] = { sample->tid }, *callers = key + 1;
	size_t count = unwind(sample, find_rules, collector, callers);
	json_t **record;

	if (!count)
		return;
	record = dict_get(&collector->stacks, key, (1 + count) * sizeof(*key), sizeof(*record));
	if (!*record) {
		*record = json_pack("{ss si s[] s[]}", "type", "stack", "tid", sample->tid,
				    "callers", "times_ns");
		for (size_t i = 0; i < count; i++)
			json_array_append_new(json_object_get(*record, "callers"),
					      json_u64(callers[i]));
	}
	json_array_append_new(json_object_get(*record, "times_ns"), json_u64(sample->time_ns));
	for (size_t i = 0; i < count; i++)
		add_address(collector, callers[i], false);
}

static void add_whole_mapping(void *data, const struct mapping *mapping)
{
	extend_span(data, mapping)->target->wants_all = true;
}

static void add_sample(void *data, const struct raw_sample *sample)
{
	struct collector *collector = data;

	pulse(collector);
	collector->was_in_kernel = false;
	collector->pid = sample->pid;
	collector->time_ns = sample->time_ns;
	chain_walk(&sample->chain, add_address, collector);
	if (sample->pid > 0 && sample->chain.is_kernel_only)
		add_callers(collector, sample);
	if (sample->pid > 0 && chain_is_deferred(&sample->chain))
		spaces_each(&collector->spaces, sample->pid, sample->time_ns, add_whole_mapping,
			    collector);
}

static json_t *list_functions(const struct target *target, const struct symtab *table)
{
	bool *sampled = xcalloc(table->count + 1, sizeof(*sampled));
	json_t *list = json_array();

	for (size_t i = 0; i < target->addresses.count; i++) {
		const struct function *function;
		uint64_t address;

		memcpy(&address, target->addresses.entries[i]->key, sizeof(address));
		function = symtab_find(table, address);
		if (function)
			sampled[function - table->functions] = true;
	}
	for (size_t i = 0; i < table->count; i++) {
		const struct function *function = &table->functions[i];

		if (sampled[i] || target->wants_all)
			json_array_append_new(list,
					      json_pack("[oIo]", json_u64(function->start),
							(json_int_t)function->size,
							text_json(symtab_name(table, function))));
	}
	free(sampled);
	return list;
}

static void emit_file(const struct collector *collector, const struct target *target,
		      const char *build_id, const struct symtab *table)
{
	emit(collector,
	     json_pack("{ss sI so ss? ss so}", "type", "file", "id", (json_int_t)target->id, "path",
		       text_json(target->path), "build_id", *build_id ? build_id : NULL, "lack",
		       lack_names[table->lack], "functions", list_functions(target, table)));
}

static void emit_kernel_file(struct collector *collector, const struct target *target)
{
	const struct mapping *mapping = target->first;
	struct symtab own = { .lack = target->lack };
	char build_id[MAX_BUILD_ID_DIGITS + 1];
	const struct symtab *table = NULL;

	strcpy(build_id, target->build_id);
	if (mapping->is_function) {
		symtab_add(&own, mapping->start, mapping->end - mapping->start, mapping->path, 0);
	} else if (collector->collection->store) {
		if (!collector->has_kallsyms)
			kallsyms_read(&collector->kallsyms, "/proc/kallsyms");
		collector->has_kallsyms = true;
		table = kallsyms_table(&collector->kallsyms, mapping->path, mapping->start);
		own.lack = collector->kallsyms.tables.count ? LACK_GONE : LACK_HIDDEN;
		if (mapping == collector->spaces.kernel)
			kernel_build_id(build_id);
	}
	emit_file(collector, target, build_id, table ?: &own);
	symtab_clear(&own, LACK_UNLISTED);
}

static void emit_target(struct collector *collector, const struct target *target)
{
	if (target->contents) {
		emit_file(collector, target, target->contents->info.build_id,
			  contents_get(target->contents));
		contents_put(target->contents);
	} else if (target->first->pid == KERNEL_PID) {
		emit_kernel_file(collector, target);
	} else {
		emit_file(collector, target, target->build_id,
			  &(struct symtab){ .lack = target->lack });
	}
}

static void emit_span(const struct collector *collector, const struct span *span)
{
	const struct mapping *mapping = span->mapping;
	json_t *record =
		json_pack("{ss si so so so so so so sI}", "type", "mapping", "pid", span->pid,
			  "from_ns", json_u64(span->from_ns), "to_ns", json_u64(span->to_ns),
			  "start", json_u64(mapping->start), "end",
			  json_u64(is_endless(collector, mapping) ? UINT64_MAX : mapping->end),
			  "offset", json_u64(mapping->offset), "address",
			  span->has_address ? json_u64(span->address) : json_null(), "file",
			  (json_int_t)span->target->id);

	if (mapping == collector->spaces.kernel)
		json_object_set_new(record, "anchor",
				    text_json(mapping->path + strlen(KERNEL_PATH)));
	emit(collector, record);
}

/* Where mappings overlap, readers take the last. That must be the one that spaces_find() takes. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = (const void *)(*(struct dict_entry *const *)left)->value;
	const struct span *b = (const void *)(*(struct dict_entry *const *)right)->value;

	return KCG_COMPARE(a->mapping->time_ns, b->mapping->time_ns) ?:
		       KCG_COMPARE(a->mapping->start, b->mapping->start);
}

static void emit_all(struct collector *collector)
{
	emit(collector, json_pack("{ss so}", "type", "symbols", "data_size",
				  json_u64(collector->file.st.st_size)));
	for (size_t i = 0; i < collector->targets.count; i++)
		emit_target(collector, dict_at(&collector->targets, i));
	if (collector->spans.count)
		qsort(collector->spans.entries, collector->spans.count,
		      sizeof(*collector->spans.entries), compare_spans);
	for (size_t i = 0; i < collector->spans.count; i++)
		emit_span(collector, dict_at(&collector->spans, i));
	for (size_t i = 0; i < collector->stacks.count; i++)
		emit(collector, *(json_t **)dict_at(&collector->stacks, i));
}

static void release_target(void *value)
{
	struct target *target = value;

	free(target->path);
	dwarf_cfi_end(target->twin_cfi);
	local_close(&target->twin);
	dict_clear(&target->addresses, NULL);
}

int collect_symbols(struct collection *collection, const char *path)
{
	struct collector collector = { .collection = collection, .first_ns = UINT64_MAX };
	int err = data_open(&collector.file, path);

	/* The file isn't in the order of time, so the mappings take a pass of their own. */
	if (!err) {
		read_spaces(&collector);
		decode_file(&(struct decoder){ .sample = add_sample, .data = &collector },
			    &collector.file);
		emit_all(&collector);
	}
	kallsyms_free(&collector.kallsyms);
	dict_clear(&collector.stacks, NULL);
	dict_clear(&collector.inodes, NULL);
	dict_clear(&collector.spans, NULL);
	dict_clear(&collector.targets, release_target);
	spaces_free(&collector.spaces);
	data_close(&collector.file);
	return err;
}
