// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/data/decode.h"
#include "perf/symbols/kernel.h"

/* The smallest page. Modules start and end on a page's boundary. */
#define PAGE_BYTES 4096
#define PADDING "__pfx_"
#define MAX_PADDING 64

/* The file has well over 100,000 lines, for which strtoull() is too slow. */
static uint64_t read_hex(char **text)
{
	uint64_t value = 0;

	for (; isxdigit((unsigned char)**text); ++*text)
		value = value << 4 | (**text <= '9' ? **text - '0' : (**text | 0x20) - 'a' + 10);
	return value;
}

struct kallsyms_reader {
	struct kallsyms *kallsyms;
	uint32_t nr_lines;
	struct dict_entry *table; /* that of the last function */
	uint64_t padding; /* the start of that before the next function, or 0 */
};

/* "ADDRESS TYPE NAME", and for a module's symbol "<tab>[MODULE]". */
static void read_symbol(struct kallsyms_reader *reader, char *line)
{
	struct kallsyms *kallsyms = reader->kallsyms;
	uint64_t address = read_hex(&line);
	const char *name, *module = KERNEL_PATH;
	char *end;

	reader->nr_lines++;
	if (!address || line[0] != ' ' || ((line[1] | 0x20) != 't' && (line[1] | 0x20) != 'w') ||
	    line[2] != ' ')
		return;
	/* No name has a space or a control character. */
	for (name = end = line + 3; (unsigned char)*end > ' '; end++)
		;
	if (*end == '\t') {
		module = end + 1;
		end[strcspn(end, "\r")] = '\0';
	}
	/*
	 * From Linux 6.2, every other symbol names the padding before a function. The kernel's own are
	 * in order, so there the padding becomes a part of the function that follows it.
	 */
	if (*end != '\t' && end - name > (int)strlen(PADDING) &&
	    !memcmp(name, PADDING, strlen(PADDING))) {
		reader->padding = address;
		return;
	}
	*end = '\0';
	if (!reader->table || strcmp(reader->table->key, module))
		reader->table = dict_intern(&kallsyms->tables, module, strlen(module),
					    sizeof(struct symtab));
	if (!kallsyms->text && !strcmp(name, "_text"))
		kallsyms->text = address;
	if (!kallsyms->stext && !strcmp(name, "_stext"))
		kallsyms->stext = address;
	/* Of several names for one address, perf takes the last too. */
	if (*name)
		symtab_add((struct symtab *)reader->table->value,
			   address - reader->padding <= MAX_PADDING ? reader->padding : address, 1,
			   name, reader->nr_lines);
	reader->padding = 0;
}

/* The file has no sizes, so each function reaches to the next. */
static void stretch(struct symtab *table)
{
	symtab_sort(table);
	for (size_t i = 0; i < table->count; i++) {
		struct function *function = &table->functions[i];

		if (i + 1 < table->count && function[1].start - function->start <= UINT32_MAX)
			function->size = function[1].start - function->start;
		else
			function->size = PAGE_BYTES - function->start % PAGE_BYTES;
	}
}

int kallsyms_read(struct kallsyms *kallsyms, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err;
	struct kallsyms_reader reader = { .kallsyms = kallsyms };
	char text[16 * PAGE_BYTES], *line, *end;
	size_t kept = 0;
	ssize_t len;

	if (fd < 0)
		return -errno;
	/* The lines are parsed where they lie. One that a read has cut moves to the front. */
	while ((len = read(fd, text + kept, sizeof(text) - 1 - kept)) > 0) {
		kept += len;
		for (line = text; (end = memchr(line, '\n', kept)); line = end + 1) {
			kept -= end + 1 - line;
			*end = '\0';
			read_symbol(&reader, line);
		}
		memmove(text, line, kept);
	}
	err = len ? -errno : 0;
	close(fd);
	text[kept] = '\0';
	read_symbol(&reader, text);
	for (size_t i = 0; i < kallsyms->tables.count; i++)
		stretch(dict_at(&kallsyms->tables, i));
	return err;
}

static void release_table(void *table)
{
	symtab_clear(table, LACK_UNLISTED);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	dict_clear(&kallsyms->tables, release_table);
}

/* perf gives a module's file, such as /lib/modules/.../dm-mod.ko.xz, if it finds one. */
static char *module_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	char *name = slash ? xasprintf("[%.*s]", (int)strcspn(slash + 1, "."), slash + 1) :
			     xstrdup(path);

	for (char *c = name; (c = strchr(c, '-'));)
		*c = '_';
	return name;
}

const struct symtab *kallsyms_table(const struct kallsyms *kallsyms, const char *path,
				    uint64_t start)
{
	const struct symtab *table;
	char *name;

	if (starts_with(path, KERNEL_PATH))
		return dict_find_text(&kallsyms->tables, KERNEL_PATH);
	name = module_name(path);
	table = dict_find_text(&kallsyms->tables, name);
	free(name);
	/* A module that was loaded again is somewhere else. */
	return table && table->count && table->functions->start - start < PAGE_BYTES ? table : NULL;
}

/* /sys/kernel/notes has the bare notes, without an ELF file around them. */
void kernel_build_id(char digits[MAX_BUILD_ID_DIGITS + 1])
{
	FILE *file = fopen("/sys/kernel/notes", "re");
	char body[sizeof(ELF_NOTE_GNU) + MAX_BUILD_ID_DIGITS / 2];
	Elf64_Nhdr note;

	*digits = '\0';
	while (file && !*digits && fread(&note, sizeof(note), 1, file)) {
		size_t len = ((note.n_namesz + 3) & ~3U) + ((note.n_descsz + 3) & ~3U);

		if (note.n_type != NT_GNU_BUILD_ID || len > sizeof(body))
			fseek(file, len, SEEK_CUR);
		else if (fread(body, len, 1, file) && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
			 !memcmp(body, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			format_build_id(digits, body + sizeof(ELF_NOTE_GNU), note.n_descsz);
	}
	if (file)
		fclose(file);
}
