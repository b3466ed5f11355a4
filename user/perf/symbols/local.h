/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Files on the machine that reports. They add what a recording can't carry: the names of a stripped
 * file, from its unstripped twin, and inlined functions. A twin has the same build id. A pod chooses
 * the path at which we look for one, so twins go to the confined parser too.
 */
#ifndef KCG_SYMBOLS_LOCAL_H
#define KCG_SYMBOLS_LOCAL_H

#include "perf/symbols/outline.h"

/* What the user has said about symbols. Any string may be NULL. */
struct symbol_sources {
	const char *symfs;
	const char *kallsyms;
	const char *vmlinux;
	const char *buildid_dir;
	bool inlines;
	bool may_download; /* from the servers of $DEBUGINFOD_URLS */
};

/**
 * struct local_file - all zeroes is none
 * @is_open: there is one
 * @has_inlines: inlined functions are wanted, and it has them
 * @file: its descriptor
 * @info: its outline
 * @table: its functions
 */
struct local_file {
	bool is_open;
	bool has_inlines;
	struct parsed_file file;
	struct elf_info info;
	struct symtab table;
};

/**
 * struct twin_search - the file whose twin is wanted
 * @sources: where to look
 * @path: where it was
 * @build_id: "" if it had none, and NULL if it was never seen. Only the user can then vouch for a
 *	      twin, by putting it under --symfs.
 * @go_build_id: if it is neither NULL nor "", a twin without a @build_id must have this one
 */
struct twin_search {
	const struct symbol_sources *sources;
	const char *path;
	const char *build_id;
	const char *go_build_id;
};

/* Return: 0, or a negative errno if @path isn't an ELF file that we can read. */
int local_open(struct local_file *file, const char *path, bool inlines);

/* Look for the twin that knows most. */
void local_find(struct local_file *file, const struct twin_search *search);

/* Look for a twin that has the code and its tables for unwinding. Its functions aren't read. */
void local_find_runnable(struct local_file *file, const struct twin_search *search);
void local_close(struct local_file *file);

/* Add the functions that were inlined at the linked @address to @table, innermost first. */
void local_inlines(struct local_file *file, uint64_t address, struct symtab *table);

#endif /* KCG_SYMBOLS_LOCAL_H */
