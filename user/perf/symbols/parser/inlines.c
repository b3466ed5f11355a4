// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The functions that were inlined at an address, by a file's DWARF. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>

#include "perf/symbols/parser/read.h"

/* Deeper nesting than this is taken for damage. */
#define MAX_NESTING 256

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
	struct symtab *table;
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
				symtab_add(search->table, search->address, 1, function_name(&die),
					   0);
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

void read_inlines(struct elf_file *file, uint64_t address, struct symtab *table)
{
	Dwarf_Die unit;

	file->dwarf = file->dwarf ?: dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!file->dwarf)
		table->lack = LACK_DAMAGED;
	else if (address && find_unit(file->dwarf, address, &unit))
		search_scopes(&(struct search){ address, table }, &unit, 0);
}

/* dwz moves what several files of a package have in common, such as names, into one more file. */
bool read_alt(struct elf_file *file, int fd)
{
	const void *wanted, *found;
	const char *name;
	ssize_t len = file->dwarf ? dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &wanted) : 0;
	Elf *elf = len > 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;

	if (!elf || dwelf_elf_gnu_build_id(elf, &found) != len || memcmp(wanted, found, len)) {
		elf_end(elf);
		return false;
	}
	dwarf_setalt(file->dwarf, dwarf_begin_elf(elf, DWARF_C_READ, NULL));
	return true;
}
