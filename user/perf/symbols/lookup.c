// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "perf/data/decode.h"
#include "perf/symbols/lookup.h"

static int open_vmlinux(struct kept_file *kernel, const struct symbol_sources *sources)
{
	int err = local_open(&kernel->twin, sources->vmlinux, sources->inlines);
	const char *build_id = kernel->twin.info.build_id;

	kernel->has_searched = true;
	if (err) {
		log_msg("cannot read --vmlinux %s: %s", sources->vmlinux,
			err == -ENOEXEC ? "it is not an uncompressed ELF file" : strerror(-err));
	} else if (*build_id && *kernel->build_id && strcmp(build_id, kernel->build_id)) {
		log_msg("--vmlinux %s has build id %s, but the recorded kernel has %s",
			sources->vmlinux, build_id, kernel->build_id);
		err = -EINVAL;
	}
	return err;
}

/* Names for a kernel whose functions weren't kept: perf's copy of them, or the running kernel's. */
static void find_kallsyms(struct symbols *symbols, const char *build_id)
{
	char *copy = xasprintf("%s/.build-id/%.2s/%s/kallsyms", symbols->sources->buildid_dir,
			       build_id, build_id + 2);
	char running[MAX_BUILD_ID_DIGITS + 1];

	kernel_build_id(running);
	if (kallsyms_read(&symbols->kallsyms, copy) && !strcmp(running, build_id))
		kallsyms_read(&symbols->kallsyms, "/proc/kallsyms");
	free(copy);
}

int symbols_open(struct symbols *symbols)
{
	const struct symbol_sources *sources = symbols->sources;
	int err = sources->kallsyms ? kallsyms_read(&symbols->kallsyms, sources->kallsyms) : 0;

	if (sources->kallsyms && (err || !symbols->kallsyms.tables.count)) {
		log_msg("cannot read --kallsyms %s: %s", sources->kallsyms,
			err ? strerror(-err) :
			      "it has no function with an address; copy /proc/kallsyms as root");
		return -EINVAL;
	}
	for (struct kept_file *file = symbols->kept.files; file && !err; file = file->next) {
		if (strcmp(file->path, KERNEL_PATH))
			continue;
		if (sources->vmlinux)
			err = open_vmlinux(file, sources);
		else if (!sources->kallsyms && file->table.lack == LACK_NOT_KEPT && *file->build_id)
			find_kallsyms(symbols, file->build_id);
	}
	return err;
}

void symbols_close(struct symbols *symbols)
{
	kallsyms_free(&symbols->kallsyms);
	kept_free(&symbols->kept);
	parser_stop();
}

static const char *name_at(const struct symtab *table, uint64_t address)
{
	const struct function *function = table ? symtab_find(table, address) : NULL;

	return function && *symtab_name(table, function) ? symtab_name(table, function) : NULL;
}

/* The kernel is at another place after each boot. @anchor is where a file has the mapping's anchor. */
static uint64_t move_to(const struct kept_mapping *mapping, uint64_t address, uint64_t anchor)
{
	return mapping->offset && anchor ? address - mapping->offset + anchor : address;
}

static const char *name_from_kallsyms(const struct kallsyms *kallsyms,
				      const struct kept_mapping *mapping, uint64_t address)
{
	if (mapping->anchor)
		address = move_to(mapping, address,
				  strcmp(mapping->anchor, "_stext") ? kallsyms->text :
								      kallsyms->stext);
	return name_at(kallsyms_table(kallsyms, mapping->file->path, mapping->start), address);
}

/* Return: whether there is a twin, with *@linked being the address in its terms. */
static bool find_in_twin(const struct symbols *symbols, const struct kept_mapping *mapping,
			 uint64_t address, uint64_t *linked)
{
	struct kept_file *file = mapping->file;
	bool was_seen = *file->build_id || file->table.lack != LACK_NOT_KEPT;
	const struct twin_search search = { symbols->sources, file->path,
					    was_seen ? file->build_id : NULL, file->go_build_id };
	uint64_t start = mapping->address;

	if (mapping->in_kernel && !mapping->anchor)
		return false;
	if (!file->has_searched && (*file->build_id || kept_is_only(&symbols->kept, file)))
		local_find(&file->twin, &search);
	file->has_searched = true;
	if (!file->twin.is_open)
		return false;
	if (mapping->anchor) {
		if (!file->twin_anchor)
			file->twin_anchor = parse_symbol(file->twin.file.fd, mapping->anchor);
		*linked = move_to(mapping, address, file->twin_anchor);
		return mapping->offset && file->twin_anchor;
	}
	if (!mapping->has_address && !elf_code_address(&file->twin.info, mapping->offset,
						       mapping->end - mapping->start, &start))
		return false;
	*linked = address - mapping->start + start;
	return true;
}

static void visit_inlines(struct local_file *twin, uint64_t linked, naming_visitor *visit,
			  void *data)
{
	struct symtab inlined = { 0 };

	local_inlines(twin, linked, &inlined);
	for (size_t i = 0; i < inlined.count; i++)
		visit(data,
		      &(struct naming){ .name = symtab_name(&inlined, &inlined.functions[i]) });
	symtab_clear(&inlined, LACK_UNLISTED);
}

void symbols_lookup(struct symbols *symbols, const struct kept_mapping *mapping, uint64_t address,
		    naming_visitor *visit, void *data)
{
	const struct symbol_sources *sources = symbols->sources;
	struct kept_file *file = mapping->file;
	bool prefers_twin = mapping->anchor && sources->vmlinux;
	uint64_t linked = address - mapping->start + mapping->address;
	const struct symtab *kept = mapping->has_address ? &file->table : NULL;
	const struct function *function = kept ? symtab_find(kept, linked) : NULL;
	const char *name = name_at(kept, linked);

	if ((sources->inlines || prefers_twin || (!name && file->table.lack != LACK_UNLISTED)) &&
	    find_in_twin(symbols, mapping, address, &linked)) {
		visit_inlines(&file->twin, linked, visit, data);
		if (!name || prefers_twin)
			name = name_at(&file->twin.table, linked) ?: name;
	}
	if (mapping->in_kernel)
		name = name_from_kallsyms(&symbols->kallsyms, mapping, address) ?: name;
	visit(data, &(struct naming){ name, file->table.lack, function ? function->start : 0 });
}
