// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The names of functions: from a file's symbols, its MiniDebugInfo, or a JIT map. */
#include <lzma.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/symbols/parser/read.h"

struct elf_symbols {
	Elf_Data *entries;
	size_t names; /* the index of their section */
	enum lack lack;
};

static struct elf_symbols find_symbols(Elf *elf, GElf_Word type)
{
	uint64_t budget = MAX_TABLE_BYTES;
	GElf_Shdr header, names;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *entries;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		if (!gelf_getshdr(elf_getscn(elf, header.sh_link), &names))
			return (struct elf_symbols){ .lack = LACK_DAMAGED };
		if (!elf_fits(&header, &budget) || !elf_fits(&names, &budget))
			return (struct elf_symbols){ .lack = LACK_TOO_BIG };
		entries = elf_getdata(section, NULL);
		if (!entries || !elf_is_terminated(elf, header.sh_link, &names))
			return (struct elf_symbols){ .lack = LACK_DAMAGED };
		return (struct elf_symbols){ entries, header.sh_link, LACK_UNLISTED };
	}
	return (struct elf_symbols){ .lack = LACK_STRIPPED };
}

/* Of a function's names, choose as perf does: strong, then global, few underscores, and long. */
static uint32_t rank(const GElf_Sym *symbol, const char *name)
{
	unsigned int binding = GELF_ST_BIND(symbol->st_info);
	uint32_t strength = binding == STB_WEAK ? 0 : 1 + (binding == STB_GLOBAL);
	uint8_t underscores = 0;

	while (underscores < UINT8_MAX && name[underscores] == '_')
		underscores++;
	return strength << 24 | (UINT8_MAX - underscores) << 16 | strnlen(name, MAX_SYMBOL_LEN);
}

/* A symbol without a size is skipped: it would lend its name to any nameless code after it. */
static enum lack add_symbols(Elf *elf, GElf_Word section_type, struct symtab *table)
{
	struct elf_symbols symbols = find_symbols(elf, section_type);
	GElf_Sym symbol;

	for (int i = 0; symbols.entries && gelf_getsym(symbols.entries, i, &symbol); i++) {
		unsigned int type = GELF_ST_TYPE(symbol.st_info);
		const char *name;

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !symtab_wants(table, symbol.st_value, symbol.st_size))
			continue;
		name = elf_strptr(elf, symbols.names, symbol.st_name);
		if (name && *name &&
		    !symtab_add(table, symbol.st_value, symbol.st_size, name, rank(&symbol, name)))
			break;
	}
	return symbols.lack;
}

/* The stubs through which a file calls other libraries have no symbols. */
static void add_stubs(const struct elf_file *file, struct symtab *table)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    starts_with(elf_section_name(file, &header), ".plt"))
			symtab_add(table, header.sh_addr, header.sh_size, "[plt]", RANK_STUBS);
}

/* Fedora, RHEL and their images pack the symbols that .dynsym lacks into an ELF file of their own. */
static void add_mini_debuginfo(const struct elf_file *file, struct symtab *table)
{
	GElf_Shdr header;
	const Elf_Data *packed = elf_rawdata(elf_section(file, ".gnu_debugdata", &header), NULL);
	uint64_t memory = MAX_TABLE_BYTES;
	struct elf_file inner = { 0 };
	size_t used = 0, size = 0;
	uint8_t *bytes;
	lzma_ret result;

	if (!packed || !packed->d_buf)
		return;
	/* Only the pages that are written to take memory. */
	bytes = xmalloc(MAX_TABLE_BYTES);
	result = lzma_stream_buffer_decode(&memory, 0, NULL, packed->d_buf, &used, packed->d_size,
					   bytes, &size, MAX_TABLE_BYTES);
	if (result == LZMA_OK && elf_open_memory(&inner, bytes, size))
		add_symbols(inner.elf, SHT_SYMTAB, table);
	elf_close(&inner);
	free(bytes);
}

static bool has_all_wanted(struct symtab *table)
{
	symtab_sort(table);
	for (size_t i = 0; i < table->nr_wanted; i++)
		if (!symtab_find(table, table->wanted[i]))
			return false;
	return table->nr_wanted;
}

void read_functions(struct elf_file *file, struct symtab *table)
{
	enum lack lack = file->info.has_symtab ? LACK_UNLISTED : LACK_STRIPPED;

	/* Go's table comes first, so that a function has one name whether the file is stripped or not. */
	if (go_open(file))
		go_functions(file, table);
	add_stubs(file, table);
	if (!has_all_wanted(table)) {
		lack = add_symbols(file->elf, SHT_SYMTAB, table);
		/* A stripped library still names the functions that it exports. */
		if (lack == LACK_STRIPPED)
			add_symbols(file->elf, SHT_DYNSYM, table);
	}
	if (lack == LACK_STRIPPED && !has_all_wanted(table))
		add_mini_debuginfo(file, table);
	if (!has_all_wanted(table))
		eh_frame_functions(file, table);
	symtab_sort(table);
	if (table->lack != LACK_TOO_BIG)
		table->lack = lack;
}

uint64_t read_symbol(const struct elf_file *file, const char *name)
{
	struct elf_symbols symbols = find_symbols(file->elf, SHT_SYMTAB);
	GElf_Sym symbol;

	for (int i = 0; symbols.entries && gelf_getsym(symbols.entries, i, &symbol); i++)
		if (same_text(elf_strptr(file->elf, symbols.names, symbol.st_name), name))
			return symbol.st_value;
	return 0;
}

/* Each line is "START SIZE NAME", in hexadecimal. One without its newline is still being written. */
void read_jit_map(int fd, struct symtab *table)
{
	char *text, *end;
	struct stat st;
	ssize_t len;

	if (fstat(fd, &st) || st.st_size > MAX_TABLE_BYTES) {
		table->lack = LACK_TOO_BIG;
		return;
	}
	text = xmalloc(st.st_size);
	len = pread(fd, text, st.st_size, 0);
	for (char *line = text; len > 0 && (end = memchr(line, '\n', text + len - line));
	     line = end + 1) {
		uint64_t start, size;

		*end = '\0';
		start = strtoull(line, &line, 16);
		size = strtoull(line, &line, 16);
		line[strcspn(line, "\r")] = '\0';
		if (*line == ' ' && line[1] &&
		    !symtab_add(table, start, size, line + 1, end + 1 - text))
			break;
	}
	free(text);
}
