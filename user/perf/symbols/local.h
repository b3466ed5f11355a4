/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Files on the machine that reports. They add what a recording can't carry: the names of a stripped
 * file, from its unstripped twin, and inlined functions. A twin has the same build id.
 */
#ifndef KCG_SYMBOLS_LOCAL_H
#define KCG_SYMBOLS_LOCAL_H

#include <elfutils/libdw.h>

#include "perf/symbols/elf.h"

/* What the user has said about symbols. Any string may be NULL. */
struct symbol_sources {
	const char *symfs;
	const char *kallsyms;
	const char *vmlinux;
	const char *buildid_dir;
	bool inlines;
};

/* All zeroes is none. */
struct local_file {
	int fd;
	Elf *elf;
	Dwarf *dwarf; /* only if inlined functions are wanted */
	struct elf_info info;
	struct symtab table;
};

/* Return: 0, or a negative errno if @path isn't an ELF file that we can read. */
int local_open(struct local_file *file, const char *path, bool inlines);

/*
 * Look for the twin of the file that was at @path. Without a @build_id, only the user can vouch for
 * one, by putting it under --symfs: "" is a file that had none, and NULL one that was never seen.
 */
void local_find(struct local_file *file, const struct symbol_sources *sources, const char *path,
		const char *build_id);

/* The same for a twin that has the code and its tables for unwinding. Its functions aren't read. */
void local_find_runnable(struct local_file *file, const struct symbol_sources *sources,
			 const char *path, const char *build_id);
void local_close(struct local_file *file);

/* Visit the functions that were inlined at the linked @address, innermost first. */
void local_inlines(const struct local_file *file, uint64_t address,
		   void (*visit)(void *data, const char *name), void *data);

#endif /* KCG_SYMBOLS_LOCAL_H */
