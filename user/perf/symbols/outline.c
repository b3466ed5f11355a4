// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perf/symbols/outline.h"

bool elf_has_build_id(int fd, const char *build_id, size_t digits)
{
	struct elf_info info;

	parse_outline(fd, &info);
	return *build_id && !strncmp(info.build_id, build_id, digits);
}

bool elf_code_address(const struct elf_info *info, uint64_t offset, uint64_t size,
		      uint64_t *address)
{
	uint64_t most = 0;

	/* Two segments may share a page of the file, so take the one with the most in common. */
	for (size_t i = 0; i < MAX_CODE_SEGMENTS; i++) {
		const struct code_segment *code = &info->code[i];
		uint64_t from = code->offset > offset ? code->offset : offset;
		uint64_t to = code->offset + code->size;

		if (to > offset + size)
			to = offset + size;
		if (to > from && to - from > most) {
			most = to - from;
			*address = code->address + offset - code->offset;
		}
	}
	return most;
}

bool elf_is_code(const struct elf_info *info, uint64_t address, uint64_t size)
{
	uint64_t page = sysconf(_SC_PAGESIZE);

	for (size_t i = 0; i < MAX_CODE_SEGMENTS; i++) {
		const struct code_segment *code = &info->code[i];

		if (code->size && address + page > code->address &&
		    address + size < code->address + code->size + page)
			return true;
	}
	return false;
}

char *elf_debug_path(const char *build_id, const char *path, const char *debuglink,
		     unsigned int *index)
{
	static const struct {
		const char *before;
		const char *after;
	} folders[] = { { "", "" }, { "", ".debug/" }, { "/usr/lib/debug", "" } };
	const char *slash = strrchr(path, '/');
	size_t i;

	if (!*index && !*build_id)
		++*index;
	i = (*index)++;
	if (!i)
		return xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	if (i > ARRAY_SIZE(folders) || !*debuglink || !slash)
		return NULL;
	return xasprintf("%s%.*s/%s%s", folders[i - 1].before, (int)(slash - path), path,
			 folders[i - 1].after, debuglink);
}

/* A debug link may give the program's own name, so having the same build id isn't enough. */
bool elf_is_debug_file(const struct elf_info *info, int fd, const struct elf_info *debug)
{
	return debug->has_symtab && !strcmp(info->build_id, debug->build_id) &&
	       (*info->build_id || parse_has_crc(fd, info->debuglink_crc));
}
