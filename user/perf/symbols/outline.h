/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What follows from an ELF file's outline: where its code lies, and where its debugging symbols do. */
#ifndef KCG_SYMBOLS_OUTLINE_H
#define KCG_SYMBOLS_OUTLINE_H

#include "perf/symbols/parser/parser.h"

/* Whether @fd is an ELF file with a build id that starts with the @digits of @build_id. */
bool elf_has_build_id(int fd, const char *build_id, size_t digits);

/* Which linked address a mapping of @size bytes from @offset starts at, if it holds code. */
bool elf_code_address(const struct elf_info *info, uint64_t offset, uint64_t size,
		      uint64_t *address);

/* Whether the @size bytes from the linked @address lie in the pages of one executable segment. */
bool elf_is_code(const struct elf_info *info, uint64_t address, uint64_t size);

/*
 * The next place where the file @path may have its debugging symbols, for the caller to free; NULL
 * after the last. *@index starts at 0. @build_id and @debuglink may be empty.
 */
char *elf_debug_path(const char *build_id, const char *path, const char *debuglink,
		     unsigned int *index);

/* Whether the file @fd, with the outline @debug, has the debugging symbols of the one with @info. */
bool elf_is_debug_file(const struct elf_info *info, int fd, const struct elf_info *debug);

#endif /* KCG_SYMBOLS_OUTLINE_H */
