// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "perf/symbols/contents.h"
#include "perf/symbols/outline.h"
#include "perf/symbols/reach.h"

/* The start of an ELF file has its layout and build ids, and the end its sections' sizes. */
static uint64_t checksum(int fd, off_t size)
{
	unsigned char bytes[4096];
	off_t places[] = { 0, size > (off_t)sizeof(bytes) ? size - (off_t)sizeof(bytes) : 0 };
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		ssize_t len = pread(fd, bytes, sizeof(bytes), places[i]);

		sum = sum << 32 | crc32(0, bytes, len > 0 ? len : 0);
	}
	return sum;
}

void take_fingerprint(struct fingerprint *fingerprint, int fd, const struct stat *st)
{
	*fingerprint = (struct fingerprint){ st->st_ino, st->st_size, st->st_mtim, st->st_ctim,
					     checksum(fd, st->st_size) };
}

static bool same_time(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec == b->tv_sec && a->tv_nsec == b->tv_nsec;
}

bool contents_are_intact(const struct contents *contents, int fd)
{
	const struct fingerprint *known = &contents->fingerprint;
	struct stat st;

	return !fstat(fd, &st) && (uint64_t)st.st_size == known->size &&
	       same_time(&st.st_mtim, &known->mtime) &&
	       (same_time(&st.st_ctim, &known->ctime) ||
		checksum(fd, st.st_size) == known->checksum);
}

void contents_init(struct contents *contents, int fd, const struct fingerprint *fingerprint)
{
	contents->fingerprint = *fingerprint;
	contents->own.size = fingerprint->size;
	contents->own.fd = fd;
}

static struct elf_copy *open_debug_file(const struct elf_info *info, int32_t pid, const char *path)
{
	unsigned int index = 0;
	struct elf_copy debug;
	struct stat st;
	char *place;

	while ((place = elf_debug_path(info->build_id, path, info->debuglink, &index))) {
		debug = (struct elf_copy){ .fd = open_regular(open_in_root(pid, place)) };
		free(place);
		if (debug.fd < 0)
			continue;
		parse_outline(debug.fd, &debug.info);
		if (elf_is_debug_file(info, debug.fd, &debug.info) && !fstat(debug.fd, &st)) {
			debug.size = st.st_size;
			return memcpy(xmalloc(sizeof(debug)), &debug, sizeof(debug));
		}
		close(debug.fd);
	}
	return NULL;
}

void contents_outline(struct contents *contents, int32_t pid, const char *path)
{
	if (contents->has_outline)
		return;
	contents->has_outline = true;
	contents->lack = parse_outline(contents->own.fd, &contents->own.info);
	/* The build id of what has overwritten it would lead a report to that file's names. */
	if (!contents_are_intact(contents, contents->own.fd)) {
		contents->own.info = (struct elf_info){ 0 };
		contents->lack = LACK_CHANGED;
	}
	if (!contents->own.info.has_symtab)
		contents->debug = open_debug_file(&contents->own.info, pid, path);
}

/* The part's bytes that the file really has. The outline is the parser's word, and may be any. */
static uint64_t part_size(const struct elf_copy *copy, size_t index)
{
	const struct file_part *part = &copy->info.parts[index];

	if (part->offset >= copy->size || part->size > MAX_TABLE_BYTES)
		return 0;
	return part->size < copy->size - part->offset ? part->size : copy->size - part->offset;
}

static size_t copy_size(const struct elf_copy *copy)
{
	size_t size = 0;

	for (size_t i = 0; i < MAX_PARTS; i++)
		size += part_size(copy, i);
	return size;
}

/* Move the parts between @bytes and @copy's descriptor. Return: whether all of them moved. */
static bool move_parts(const struct elf_copy *copy, char *bytes, bool to_file)
{
	for (size_t i = 0; i < MAX_PARTS; i++) {
		off_t offset = copy->info.parts[i].offset;
		ssize_t size = part_size(copy, i);

		if (size && size != (to_file ? pwrite(copy->fd, bytes, size, offset) :
					       pread(copy->fd, bytes, size, offset)))
			return false;
		bytes += size;
	}
	return true;
}

/* Return: why it isn't saved, or LACK_UNLISTED. */
static enum lack save_copy(struct elf_copy *copy, struct savings *savings)
{
	size_t size = copy_size(copy);
	char *bytes = size <= MAX_SAVED_BYTES ? xmalloc(size) : NULL;
	enum lack lack = LACK_TOO_BIG;

	if (bytes && !move_parts(copy, bytes, false)) {
		lack = LACK_UNREADABLE;
	} else if (bytes && (savings->bytes + size <= MAX_SAVED_BYTES ||
			     dict_find(&savings->copies, bytes, size))) {
		copy->bytes = dict_intern(&savings->copies, bytes, size, sizeof(size_t));
		savings->bytes += (*(size_t *)copy->bytes->value)++ ? 0 : size;
		lack = LACK_UNLISTED;
	}
	free(bytes);
	return lack;
}

static void drop_copy(const struct elf_copy *copy, struct savings *savings)
{
	if (copy && copy->bytes && !--*(size_t *)copy->bytes->value)
		savings->bytes -= copy->bytes->len;
}

static bool is_used(void *nr_files)
{
	return *(size_t *)nr_files;
}

void savings_trim(struct savings *savings)
{
	dict_retain(&savings->copies, is_used);
}

static void close_copy(struct elf_copy *copy)
{
	if (copy && copy->fd >= 0) {
		close(copy->fd);
		copy->fd = -1;
	}
}

void contents_save(struct contents *contents, struct savings *savings)
{
	if (contents->is_saved)
		return;
	if (contents->lack == LACK_UNLISTED)
		contents->lack = save_copy(&contents->own, savings);
	if (contents->lack == LACK_UNLISTED && contents->debug)
		contents->lack = save_copy(contents->debug, savings);
	/* Asked afterwards, so that a write during the reading counts too. */
	if (!contents_are_intact(contents, contents->own.fd))
		contents->lack = LACK_CHANGED;
	contents->is_saved = true;
	contents->own.fd = -1;
	close_copy(contents->debug);
}

/* The parser reads a saved copy from a file in memory, with holes where the other parts were. */
static int open_copy(struct elf_copy *copy)
{
	if (copy->fd >= 0)
		return copy->fd;
	copy->fd = memfd_create("symbols", MFD_CLOEXEC);
	if (ftruncate(copy->fd, copy->size) || !move_parts(copy, (char *)copy->bytes->key, true))
		close_copy(copy);
	return copy->fd;
}

static bool has_changed(const struct contents *contents)
{
	return !contents->is_saved && !contents_are_intact(contents, contents->own.fd);
}

static void put_copies(struct contents *contents)
{
	rules_clear(&contents->rules);
	if (!contents->is_saved)
		return;
	close_copy(&contents->own);
	close_copy(contents->debug);
}

void contents_functions(struct contents *contents, struct symtab *table)
{
	table->lack = contents->lack;
	if (contents->lack == LACK_UNLISTED) {
		parse_functions(open_copy(&contents->own), table);
		if (contents->debug)
			parse_functions(open_copy(contents->debug), table);
		symtab_sort(table);
	}
	if (has_changed(contents))
		symtab_clear(table, LACK_CHANGED);
	put_copies(contents);
}

const struct unwind_rule *contents_rule(struct contents *contents, uint64_t address)
{
	struct rules *rules = &contents->rules;

	if (!rules->file.id && !rules->is_lost) {
		rules->is_lost = contents->lack != LACK_UNLISTED || has_changed(contents);
		rules->file.fd = rules->is_lost ? -1 : open_copy(&contents->own);
	}
	return rules_at(rules, address);
}

void contents_free(struct contents *contents, struct savings *savings)
{
	put_copies(contents);
	close_copy(contents->debug);
	drop_copy(&contents->own, savings);
	drop_copy(contents->debug, savings);
	free(contents->debug);
}
