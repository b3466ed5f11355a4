/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The work that the parser does. Every size that a file gives is checked before it is used. */
#ifndef KCG_PARSER_READ_H
#define KCG_PARSER_READ_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "perf/symbols/parser/parser.h"

/**
 * struct go_table - the table of functions that Go's runtime keeps; all zeroes is none
 * @offset: where it lies in the file
 * @size: its bytes, at most
 * @header: as the file has it
 * @text: the address that functions count from
 * @entries: a start and the offset of a record for each function, and then the last one's end
 */
struct go_table {
	uint64_t offset;
	uint64_t size;
	struct go_header {
		uint32_t magic;
		uint8_t zeroes[2];
		uint8_t instruction_size;
		uint8_t pointer_size;
		uint64_t nr_functions;
		uint64_t nr_files;
		uint64_t text;
		uint64_t names;
		uint64_t units;
		uint64_t files;
		uint64_t values;
		uint64_t entries;
	} header;
	uint64_t text;
	uint32_t (*entries)[2];
};

/* All zeroes is a closed one. Beyond the first three members, each is filled in on first use. */
struct elf_file {
	int fd;
	Elf *elf;
	struct elf_info info;
	bool has_rules;
	Dwarf_CFI *cfi;
	struct go_table go;
	Dwarf *dwarf;
};

/* elf.c. Return: false if @fd isn't a linked ELF file within our limits. @fd stays the caller's. */
bool elf_open(struct elf_file *file, int fd);
bool elf_open_memory(struct elf_file *file, void *bytes, size_t size);
void elf_close(struct elf_file *file);

/* The section @name, with its *@header, if its bytes are in the file and within the limit. */
Elf_Scn *elf_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
const char *elf_section_name(const struct elf_file *file, const GElf_Shdr *header);

/* Take @section out of *@budget, unless it is too big or compressed. */
bool elf_fits(const GElf_Shdr *section, uint64_t *budget);
bool elf_is_terminated(Elf *elf, size_t index, const GElf_Shdr *strings);

/* Fill in what elf_open() has left out of the file's info. */
void read_outline(struct elf_file *file);

/* Return: false if the file is too big or can't be read. */
bool read_crc(int fd, uint32_t *crc);

/* Where functions overlap, the one from the better source wins. Symbols rank between the last two. */
#define RANK_NAMELESS 0
#define RANK_STUBS 1
#define RANK_GO UINT32_MAX

/* functions.c */
void read_functions(struct elf_file *file, struct symtab *table);
uint64_t read_symbol(const struct elf_file *file, const char *name);
void read_jit_map(int fd, struct symtab *table);

/* eh_frame.c */
void eh_frame_functions(const struct elf_file *file, struct symtab *table);
void read_rule(struct elf_file *file, uint64_t address, struct unwind_rule *rule);

/* go.c. Return: whether the file has a table. */
bool go_open(struct elf_file *file);
/* The name of the section that has the table, or NULL. */
const char *go_section(const struct elf_file *file);
/* Whether go_open() may read the section @name, in a file for which go_section() gives @table. */
bool go_needs(const char *table, const char *name);
void go_functions(const struct elf_file *file, struct symtab *table);
/* Fill in @rule, which is empty, if the table has one for @address. */
void go_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule);

/* demangle.c. Return: as parse_mangled(). */
char *demangle(const char *name);

/* inlines.c */
void read_inlines(struct elf_file *file, uint64_t address, struct symtab *table);
/* Return: whether @fd is the file's alternative one, and so has to stay open. */
bool read_alt(struct elf_file *file, int fd);

#endif /* KCG_PARSER_READ_H */
