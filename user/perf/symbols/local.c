// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perf/symbols/local.h"
#include "perf/symbols/reach.h"

/* Deeper nesting than this is taken for damage. */
#define MAX_NESTING 256

static int open_elf(struct local_file *file, const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	*file = (struct local_file){ .fd = open_regular(fd < 0 ? -errno : fd) };
	if (file->fd < 0)
		return file->fd;
	file->elf = elf_open(file->fd, &file->info);
	if (!file->elf)
		close(file->fd);
	return file->elf ? 0 : -ENOEXEC;
}

static void open_dwarf(struct local_file *file, bool inlines)
{
	file->dwarf = inlines ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
}

int local_open(struct local_file *file, const char *path, bool inlines)
{
	int err = open_elf(file, path);

	if (!err) {
		elf_read_functions(file->elf, &file->table);
		open_dwarf(file, inlines);
	}
	return err;
}

static int worth(const struct local_file *file)
{
	return !!file->elf + file->info.has_symtab + 2 * !!file->dwarf;
}

/* This frees @path. */
static void consider(struct local_file *best, char *path, const char *build_id, bool inlines)
{
	struct local_file file;

	if (!open_elf(&file, path) && (!build_id || !strcmp(file.info.build_id, build_id))) {
		open_dwarf(&file, inlines);
		if (worth(&file) > worth(best)) {
			struct local_file worse = *best;

			*best = file;
			file = worse;
		}
	}
	local_close(&file);
	free(path);
}

/* perf's cache has a folder for each build id, with the file and perhaps its debugging symbols. */
static void consider_copies(struct local_file *best, const struct symbol_sources *sources,
			    const char *name, const char *build_id, bool inlines)
{
	if (*build_id && sources->symfs)
		consider(best,
			 xasprintf("%s/.debug/.build-id/%.2s/%s/%s", sources->symfs, build_id,
				   build_id + 2, name),
			 build_id, inlines);
	if (*build_id && sources->buildid_dir)
		consider(best,
			 xasprintf("%s/.build-id/%.2s/%s/%s", sources->buildid_dir, build_id,
				   build_id + 2, name),
			 build_id, inlines);
}

static void find_runnable(struct local_file *file, const struct symbol_sources *sources,
			  const char *path, const char *build_id, bool inlines)
{
	if (*path == '/' && (sources->symfs || (build_id && *build_id)))
		consider(file, xasprintf("%s%s", sources->symfs ?: "", path), build_id, inlines);
	consider_copies(file, sources, *path == '/' ? "elf" : "vdso", build_id ?: "", inlines);
}

void local_find_runnable(struct local_file *file, const struct symbol_sources *sources,
			 const char *path, const char *build_id)
{
	find_runnable(file, sources, path, build_id, false);
}

void local_find(struct local_file *file, const struct symbol_sources *sources, const char *path,
		const char *build_id)
{
	const char *root = sources->symfs ?: "", *slash = strrchr(path, '/');
	bool inlines = sources->inlines;
	char *debuglink, *place;

	find_runnable(file, sources, path, build_id, inlines);
	build_id = build_id ?: "";
	consider_copies(file, sources, "debug", build_id, inlines);
	debuglink = slash ? xasprintf("%s.debug", slash + 1) : NULL;
	for (unsigned int i = 0; (place = elf_debug_path(build_id, path, debuglink, i)); i++) {
		consider(file, xasprintf("%s%s", root, place), build_id, inlines);
		free(place);
	}
	free(debuglink);
	if (file->elf)
		elf_read_functions(file->elf, &file->table);
}

void local_close(struct local_file *file)
{
	if (!file->elf)
		return;
	symtab_clear(&file->table, LACK_UNLISTED);
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	close(file->fd);
}

/* clang and Go write no index of the units' addresses. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_CU *next = NULL;

	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	while (!dwarf_get_units(dwarf, next, &next, NULL, NULL, unit, NULL))
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

struct search {
	uint64_t address;
	void (*visit)(void *data, const char *name);
	void *data;
};

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)) ?:
		       dwarf_diename(die);
}

/* Return: whether a scope below @parent holds the address. */
static bool search_scopes(const struct search *search, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if (dwarf_haspc(&die, search->address) > 0) {
			search_scopes(search, &die, depth + 1);
			if (tag == DW_TAG_inlined_subroutine && function_name(&die))
				search->visit(search->data, function_name(&die));
			return true;
		}
		/* These have no addresses of their own, but may have functions in them. */
		if ((tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
		     tag == DW_TAG_class_type) &&
		    search_scopes(search, &die, depth + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

void local_inlines(const struct local_file *file, uint64_t address,
		   void (*visit)(void *data, const char *name), void *data)
{
	Dwarf_Die unit;

	if (file->dwarf && find_unit(file->dwarf, address, &unit))
		search_scopes(&(struct search){ address, visit, data }, &unit, 0);
}
