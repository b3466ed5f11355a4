// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perf/symbols/debuginfod.h"
#include "perf/symbols/local.h"
#include "perf/symbols/reach.h"

static int open_path(const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	return open_regular(fd < 0 ? -errno : fd);
}

/* This takes over @fd, which may be a negative errno. */
static int open_elf(struct local_file *file, int fd, bool inlines)
{
	*file = (struct local_file){ .file.fd = fd };
	if (fd < 0)
		return fd;
	file->is_open = parse_outline(fd, &file->info) == LACK_UNLISTED;
	file->has_inlines = inlines && file->info.has_dwarf;
	if (!file->is_open)
		close(fd);
	return file->is_open ? 0 : -ENOEXEC;
}

static void read_functions(struct local_file *file, const char *root)
{
	char *alt_path;
	int fd;

	parse_functions(file->file.fd, &file->table);
	symtab_sort(&file->table);
	if (!file->has_inlines || !*file->info.altlink)
		return;
	/* Fedora's links lead up from the debugging file, and Debian's are whole paths. */
	alt_path = xasprintf("%s/usr/lib/debug/%s", root,
			     strstr(file->info.altlink, ".dwz/") ?: file->info.altlink);
	fd = open_path(alt_path);
	if (fd >= 0) {
		parse_alt(&file->file, fd);
		close(fd);
	}
	free(alt_path);
}

int local_open(struct local_file *file, const char *path, bool inlines)
{
	int err = open_elf(file, open_path(path), inlines);

	if (!err)
		read_functions(file, "");
	return err;
}

static int worth(const struct local_file *file)
{
	return file->is_open + !!file->info.has_symtab + 2 * file->has_inlines;
}

static bool is_twin(const struct twin_search *search, const struct elf_info *info)
{
	if (!search->build_id)
		return true;
	return !strcmp(info->build_id, search->build_id) &&
	       (*search->build_id || !search->go_build_id || !*search->go_build_id ||
		!strcmp(info->go_build_id, search->go_build_id));
}

/* Keep the better of @best and @file, and close the other. */
static void choose(struct local_file *best, struct local_file *file)
{
	if (worth(file) > worth(best)) {
		local_close(best);
		*best = *file;
	} else {
		local_close(file);
	}
}

static void consider_fd(struct local_file *best, const struct twin_search *search, int fd)
{
	struct local_file file;

	if (!open_elf(&file, fd, search->sources->inlines) && is_twin(search, &file.info))
		choose(best, &file);
	else
		local_close(&file);
}

/* This frees @path. */
static void consider(struct local_file *best, const struct twin_search *search, char *path)
{
	consider_fd(best, search, open_path(path));
	free(path);
}

/* perf's cache has a folder for each build id, with the file and perhaps its debugging symbols. */
static void consider_copies(struct local_file *best, const struct twin_search *search,
			    const char *name)
{
	const struct symbol_sources *sources = search->sources;
	const char *id = search->build_id ?: "";

	if (*id && sources->symfs)
		consider(best, search,
			 xasprintf("%s/.debug/.build-id/%.2s/%s/%s", sources->symfs, id, id + 2,
				   name));
	if (*id && sources->buildid_dir)
		consider(best, search,
			 xasprintf("%s/.build-id/%.2s/%s/%s", sources->buildid_dir, id, id + 2,
				   name));
}

void local_find_runnable(struct local_file *file, const struct twin_search *search)
{
	const char *symfs = search->sources->symfs, *path = search->path;

	if (*path == '/' && (symfs || (search->build_id && *search->build_id)))
		consider(file, search, xasprintf("%s%s", symfs ?: "", path));
	consider_copies(file, search, *path == '/' ? "elf" : "vdso");
}

/* @own is the outline of the stripped file, if that is here; otherwise it has only the build id. */
static void consider_debug_files(struct local_file *best, const struct twin_search *search,
				 const struct elf_info *own)
{
	unsigned int index = 0;
	struct local_file file;
	char *place;

	while ((place = elf_debug_path(own->build_id, search->path, own->debuglink, &index))) {
		char *path = xasprintf("%s%s", search->sources->symfs ?: "", place);

		if (!open_elf(&file, open_path(path), search->sources->inlines) &&
		    elf_is_debug_file(own, file.file.fd, &file.info))
			choose(best, &file);
		else
			local_close(&file);
		free(path);
		free(place);
	}
}

void local_find(struct local_file *file, const struct twin_search *search)
{
	const struct symbol_sources *sources = search->sources;
	const char *slash = strrchr(search->path, '/'), *id = search->build_id ?: "";
	struct elf_info own;

	local_find_runnable(file, search);
	own = file->info;
	if (*id)
		snprintf(own.build_id, sizeof(own.build_id), "%s", id);
	if (*id && slash && !*own.debuglink)
		snprintf(own.debuglink, sizeof(own.debuglink), "%s.debug", slash + 1);
	consider_copies(file, search, "debug");
	consider_debug_files(file, search, &own);
	if (*id && sources->may_download &&
	    (!file->info.has_symtab || file->has_inlines != sources->inlines))
		consider_fd(file, search, debuginfod_open(id));
	if (file->is_open)
		read_functions(file, sources->symfs ?: "");
}

void local_close(struct local_file *file)
{
	if (!file->is_open)
		return;
	symtab_clear(&file->table, LACK_UNLISTED);
	close(file->file.fd);
}

void local_inlines(struct local_file *file, uint64_t address, struct symtab *table)
{
	if (file->has_inlines)
		file->has_inlines = parse_inlines(&file->file, address, table);
}
