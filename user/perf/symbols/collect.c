// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/symbols/findings.h"
#include "perf/symbols/reach.h"
#include "shared/util.h"

#define SAMPLES_PER_PULSE 1024

struct collector {
	struct collection *collection;
	struct data_file file;
	struct findings found;
	uint64_t nr_samples;
	/* From a path to the inode that ran under it, or UINT64_MAX for several. */
	struct dict inodes;
	uint64_t first_ns; /* of perf's first record that has a time */
	bool unwinds;
	/* The sample at hand. */
	int32_t pid;
	uint64_t time_ns;
	bool was_in_kernel; /* its previous address */
};

static void pulse(struct collector *collector)
{
	if (!(++collector->nr_samples % SAMPLES_PER_PULSE))
		collector->collection->take(collector->collection->data, NULL);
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
	spaces_map(&collector->found.spaces, mapping);
}

static void add_beginning(void *data, int32_t pid, int32_t parent, uint64_t time_ns)
{
	struct collector *collector = data;

	note_time(collector, time_ns);
	spaces_begin(&collector->found.spaces, pid, parent, time_ns);
	if (collector->collection->store)
		store_begin(collector->collection->store, pid, parent, time_ns);
}

static void time_sample(void *data, const struct raw_sample *sample)
{
	struct collector *collector = data;

	pulse(collector);
	collector->unwinds |= sample->regs_mask;
	note_time(collector, sample->time_ns);
	if (sample->time_ns > collector->collection->last_ns && is_real_time(sample->time_ns))
		collector->collection->last_ns = sample->time_ns;
}

/*
 * A fork gives the child a copy of its parent's mappings. Leave out one from before perf started if
 * perf has read that child's own mappings from /proc, since the copy would replace those.
 */
static void add_heard_beginning(void *data, int32_t pid, int32_t parent, uint64_t time_ns)
{
	struct collector *collector = data;

	if (!parent || time_ns >= collector->first_ns ||
	    !spaces_found_running(&collector->found.spaces, pid))
		spaces_begin(&collector->found.spaces, pid, parent, time_ns);
}

/* A module's code reaches as far as its functions do. */
static void add_late_modules(struct collector *collector, const struct dict *late)
{
	for (size_t i = 0; i < late->count; i++) {
		const char *name = late->entries[i]->key;
		const struct symtab *table =
			dict_find_text(&findings_kallsyms(&collector->found)->tables, name);
		const struct function *last;

		if (!table || !table->count)
			continue;
		last = &table->functions[table->count - 1];
		spaces_map(&collector->found.spaces,
			   &(struct mapping){ KERNEL_PID, .time_ns = *(uint64_t *)dict_at(late, i),
					      .start = table->functions->start,
					      .end = last->start + last->size, .path = name });
	}
}

static void read_spaces(struct collector *collector)
{
	const struct decoder heard = { add_mapping, add_heard_beginning, NULL, collector };
	const struct mapping all_kernel = { KERNEL_PID, .end = UINT64_MAX, .path = KERNEL_PATH };

	decode_file(&(struct decoder){ add_mapping, add_beginning, time_sample, collector },
		    &collector->file);
	if (collector->collection->store) {
		store_replay(collector->collection->store, add_mapping, collector);
		add_late_modules(collector, store_late_modules(collector->collection->store));
	}
	if (collector->collection->listener)
		listener_replay(collector->collection->listener, &heard, collector->first_ns);
	/* perf says nothing of the kernel where its addresses are hidden. */
	if (!spaces_found_running(&collector->found.spaces, KERNEL_PID))
		spaces_map(&collector->found.spaces, &all_kernel);
	spaces_sort(&collector->found.spaces);
}

static char *display_path(const struct mapping *mapping)
{
	bool is_kernel = mapping->pid == KERNEL_PID && starts_with(mapping->path, KERNEL_PATH);

	return xstrdup(is_kernel ? KERNEL_PATH : mapping->path);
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

/* Return: whether the target for @key is new. This frees @key, and @target's path if it isn't. */
static bool intern_target(struct collector *collector, char *key, struct target **target)
{
	struct dict_entry *entry = dict_intern(&collector->found.targets, key, strlen(key),
					       sizeof(**target));
	struct target *known = (struct target *)entry->value;
	bool is_new = !known->id;

	free(key);
	if (is_new) {
		*known = **target;
		known->id = entry->index + 1;
	} else {
		free((*target)->path);
	}
	*target = known;
	return is_new;
}

/* A report may still find a missing file on its own machine. */
static void replace_missing(struct collector *collector, struct target *target)
{
	const struct symbol_sources *sources = collector->collection->sources;

	target->build_id = noted_build_id(collector, target->first, target->path);
	if (!sources)
		return;
	target->lack = LACK_NOT_KEPT;
	if (*target->build_id && collector->unwinds && target->first->pid != KERNEL_PID)
		local_find_runnable(&target->twin, &(struct twin_search){ sources, target->path,
									  target->build_id, NULL });
	target->twin_rules.file.fd = target->twin.file.fd;
}

static struct target *file_target(struct collector *collector, const struct mapping *mapping)
{
	struct store *store = collector->collection->store;
	struct target new = { .first = mapping, .lack = LACK_NOT_KEPT }, *target = &new;
	char *key;

	/* What perf found running was there by the time of its first record. */
	if (store && mapping->pid != KERNEL_PID)
		new.contents = store_find(store, mapping, collector->first_ns, &new.lack);
	new.path = display_path(mapping);
	if (new.contents)
		key = xasprintf("%p %s", new.contents, new.path);
	else if (mapping->pid == KERNEL_PID)
		key = xasprintf("%p", mapping);
	else
		key = xasprintf("%d %ju %" PRIu64 " %s %s", new.lack, (uintmax_t)mapping->dev,
				mapping->inode, mapping->build_id, new.path);
	if (intern_target(collector, key, &target) && !target->contents)
		replace_missing(collector, target);
	return target;
}

/* The lines that hold at all times share one target. Any other @line gets one to itself. */
static struct target *jit_target(struct collector *collector, const struct span *span,
				 const struct jit_line *line)
{
	struct target new = { .first = span->mapping, .build_id = "" }, *target = &new;

	new.path = xasprintf("/tmp/perf-%d.map", span->pid);
	if (span->jit)
		new.lack = span->jit->listed.lack;
	else
		new.lack = collector->collection->store ? LACK_NO_JIT_MAP : LACK_NOT_KEPT;
	intern_target(collector, xasprintf("jit %d %p %p", span->pid, span->jit, line), &target);
	return target;
}

static const struct elf_info *target_outline(const struct target *target)
{
	if (target->contents)
		return &target->contents->own.info;
	return target->twin.is_open ? &target->twin.info : NULL;
}

static void start_span(struct collector *collector, struct span *span)
{
	struct store *store = span->pid == KERNEL_PID ? NULL : collector->collection->store;
	const struct mapping *mapping = span->mapping, *head = NULL;
	bool is_anonymous = span->pid != KERNEL_PID && is_jit_path(mapping->path);
	uint64_t linked;

	if (store && is_anonymous)
		head = store_find_moved(store, mapping, collector->first_ns, &linked);
	span->is_generated = is_anonymous && !head;
	if (store)
		span->jit = jits_find(store_jits(store), span->pid, collector->time_ns,
				      span->is_generated);
	span->target = span->is_generated ? jit_target(collector, span, NULL) :
					    file_target(collector, head ?: mapping);
	span->address = head ? linked : mapping->start;
	if (span->pid == KERNEL_PID || is_anonymous)
		span->has_address = true;
	else if (target_outline(span->target))
		span->has_address = elf_code_address(target_outline(span->target), mapping->offset,
						     mapping->end - mapping->start, &span->address);
}

static void note_sample(const struct collector *collector, struct span *span)
{
	if (collector->time_ns < span->from_ns)
		span->from_ns = collector->time_ns;
	if (collector->time_ns > span->to_ns)
		span->to_ns = collector->time_ns;
}

/* As for perf, what follows the kernel's own code is the kernel's too, such as its code for booting. */
static bool is_endless(const struct collector *collector, const struct mapping *mapping)
{
	return collector->collection->sources && mapping == collector->found.spaces.kernel;
}

static struct span *extend_span(struct collector *collector, const struct mapping *mapping)
{
	int32_t pid = mapping->pid == KERNEL_PID ? KERNEL_PID : collector->pid;
	const uintptr_t key[] = { (uintptr_t)mapping, pid };
	struct span *span = dict_get(&collector->found.spans, key, sizeof(key), sizeof(*span));

	if (!span->mapping) {
		*span = (struct span){ mapping, pid, mapping->start,
				       is_endless(collector, mapping) ? UINT64_MAX : mapping->end,
				       .from_ns = UINT64_MAX };
		start_span(collector, span);
	}
	note_sample(collector, span);
	return span;
}

/* Lay @line over the span @under. Lines that hold at all times share one overlay, which grows. */
static struct span *extend_overlay(struct collector *collector, const struct span *under,
				   const struct jit_line *line)
{
	const struct jit_line *only = jit_line_is_timeless(line) ? NULL : line;
	const uintptr_t key[] = { (uintptr_t)only ?: (uintptr_t)under, under->pid, true };
	struct span *span = dict_get(&collector->found.spans, key, sizeof(key), sizeof(*span));

	if (!span->mapping)
		*span = (struct span){ under->mapping,
				       under->pid,
				       line->start,
				       line->end,
				       .is_overlay = true,
				       .from_ns = UINT64_MAX,
				       .target = jit_target(collector, under, only),
				       .has_address = true };
	if (span->start > line->start)
		span->start = line->start;
	if (span->end < line->end)
		span->end = line->end;
	span->address = span->start;
	note_sample(collector, span);
	return span;
}

/* V8's own routines lie in one block of its file. Stripping takes their symbols, but its map has them. */
static bool is_builtin(const struct jit_line *line)
{
	return jit_line_is_timeless(line) &&
	       (starts_with(line->name, "Builtin:") || starts_with(line->name, "BytecodeHandler:"));
}

/* The line of the JIT map that names @address in the sample at hand, if one does. */
static const struct jit_line *find_line(const struct collector *collector, const struct span *span,
					uint64_t address)
{
	const struct contents *contents = span->target->contents;
	const struct jit_line *line;
	bool is_listed;

	if (!span->jit || (contents && (contents->own.info.has_symtab || contents->debug)))
		return NULL;
	line = jit_map_find(span->jit, address, collector->time_ns, &is_listed);
	if (!span->is_generated)
		return line && is_builtin(line) ? line : NULL;
	if (!line && is_listed)
		span->target->lack = LACK_REUSED;
	return line;
}

/* perf's mapping of the kernel ends before the code that booted it, in which one idle task starts. */
static bool is_boot_code(struct collector *collector, uint64_t address)
{
	const struct symtab *table = NULL;

	if (collector->collection->store)
		table = kallsyms_table(findings_kallsyms(&collector->found), KERNEL_PATH, 0);
	return table && symtab_find(table, address);
}

static struct span *find_span(struct collector *collector, uint64_t address, bool kernel)
{
	const struct mapping *mapping = spaces_find(&collector->found.spaces,
						    kernel ? KERNEL_PID : collector->pid,
						    collector->time_ns, address);
	uint64_t exec_ns = 0;
	struct span *span;

	/* While the kernel starts a new program, the call that asked for it is in the old one. */
	if (!mapping && !kernel && collector->was_in_kernel)
		exec_ns = spaces_exec_time(&collector->found.spaces, collector->pid,
					   collector->time_ns);
	if (exec_ns)
		mapping = spaces_find(&collector->found.spaces, collector->pid, exec_ns - 1,
				      address);
	if (!mapping && kernel &&
	    (is_endless(collector, collector->found.spaces.kernel) ||
	     is_boot_code(collector, address)))
		mapping = collector->found.spaces.kernel;
	collector->was_in_kernel = kernel;
	span = mapping ? extend_span(collector, mapping) : NULL;
	if (span && span->end <= address && address < UINT64_MAX)
		span->end = address + 1;
	return span && span->has_address ? span : NULL;
}

static void add_address(void *data, uint64_t address, bool kernel)
{
	struct span *span = find_span(data, address, kernel);
	const struct jit_line *line = span ? find_line(data, span, address) : NULL;

	if (line && !(span->is_generated && jit_line_is_timeless(line)))
		span = extend_overlay(data, span, line);
	if (line) {
		dict_intern(&span->target->lines, &line, sizeof(line), 0);
	} else if (span && !span->is_generated) {
		address += span->address - span->start;
		dict_intern(&span->target->addresses, &address, sizeof(address), 0);
	}
}

static const struct unwind_rule *generated_rule(const struct jit_line *line, uint64_t address)
{
	static const struct unwind_rule plain = { .kind = RULE_GENERATED },
					at_call = { .kind = RULE_TRAMPOLINE },
					at_edge = { .kind = RULE_TRAMPOLINE_EDGE };

	if (!line || !starts_with(line->name, "py::"))
		return &plain;
	return address == line->start || address == line->end - 1 ? &at_edge : &at_call;
}

static const struct unwind_rule *find_rule(void *data, uint64_t address)
{
	const struct span *span = find_span(data, address, false);

	if (!span)
		return NULL;
	if (span->is_generated)
		return generated_rule(find_line(data, span, address), address);
	address += span->address - span->start;
	return span->target->contents ? contents_rule(span->target->contents, address) :
					rules_at(&span->target->twin_rules, address);
}

static void add_callers(struct collector *collector, const struct raw_sample *sample)
{
	struct stack_times *times;
	struct stack_key key;
	enum cut cut;
	size_t count = unwind(sample, find_rule, collector, key.callers, &cut);

	if (!count && !cut)
		return;
	key.tid = sample->tid;
	key.cut = cut;
	times = dict_get(&collector->found.stacks, &key,
			 offsetof(struct stack_key, callers) + count * sizeof(*key.callers),
			 sizeof(*times));
	if (!kcg_grow(&times->times_ns, times->count, sizeof(*times->times_ns)))
		out_of_memory();
	times->times_ns[times->count++] = sample->time_ns;
	for (size_t i = 0; i < count; i++)
		add_address(collector, key.callers[i], false);
}

static void add_whole_mapping(void *data, const struct mapping *mapping)
{
	const struct span *span = extend_span(data, mapping);
	const struct jit_map *jit = span->is_generated ? span->jit : NULL;

	for (size_t i = 0; jit && !span->target->wants_all && i < jit->count; i++) {
		const struct jit_line *line = &jit->lines[i];

		if (jit_line_is_timeless(line))
			dict_intern(&span->target->lines, &line, sizeof(line), 0);
	}
	span->target->wants_all = true;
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
		spaces_each(&collector->found.spaces, sample->pid, sample->time_ns,
			    add_whole_mapping, collector);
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
		findings_emit(&collector.found, collection, collector.file.st.st_size);
	}
	findings_free(&collector.found);
	dict_clear(&collector.inodes, NULL);
	data_close(&collector.file);
	return err;
}
