/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What is in programs, libraries and JIT maps. A pod may have written them, so they are parsed by a
 * child process that has no rights and sees only the descriptors that it is handed. These functions
 * start it when it is needed, and again after a file has crashed or hung it. They check its answers,
 * and are all that the rest of the program may use of this folder.
 */
#ifndef KCG_PARSER_H
#define KCG_PARSER_H

#include "perf/symbols/table.h"

#define MAX_BUILD_ID_DIGITS 128
#define MAX_CODE_SEGMENTS 4
#define MAX_PARTS 24
#define MAX_RULE_OPS 128

/**
 * struct elf_info - an outline of an ELF file
 * @build_id: in hexadecimal; empty if it has none
 * @go_build_id: the one that Go's linker gives, or empty
 * @debuglink: the name of the file that has its debugging symbols, or empty
 * @debuglink_crc: that file's checksum
 * @altlink: the path of the file that has the DWARF which it shares with others, or empty
 * @has_symtab: it isn't stripped
 * @has_dwarf: it has debugging information
 * @base: the address that its first byte was linked for
 * @code: its executable segments; the unused ones have no size
 * @parts: the bytes that parse_functions() and parse_rule() need; the unused ones have no size
 */
struct elf_info {
	char build_id[MAX_BUILD_ID_DIGITS + 1];
	char go_build_id[MAX_BUILD_ID_DIGITS + 1];
	char debuglink[256];
	uint32_t debuglink_crc;
	char altlink[256];
	uint8_t has_symtab;
	uint8_t has_dwarf;
	uint64_t base;
	struct code_segment {
		uint64_t offset;
		uint64_t size;
		uint64_t address;
	} code[MAX_CODE_SEGMENTS];
	struct file_part {
		uint64_t offset;
		uint64_t size;
	} parts[MAX_PARTS];
};

enum rule_kind {
	RULE_NONE, /* the file says nothing, so only a frame pointer can lead on */
	RULE_OPS,
	RULE_ROOT, /* nothing has called this function */
	RULE_NEW_STACK, /* it has moved to another stack, on which it is the outermost function */
	RULE_TRAMPOLINE, /* one of Python's, at its call */
	RULE_TRAMPOLINE_EDGE, /* the same, at its first or last instruction */
	RULE_GENERATED, /* other code from a JIT compiler */
};

/* The target of the operations that work out the frame's address, DWARF's CFA. */
#define TARGET_FRAME UINT8_MAX

/**
 * struct unwind_rule - how to get from some code to its caller
 * @kind: an enum rule_kind; the other members are for RULE_OPS
 * @return_reg: the register that has the return address, by DWARF's number
 * @is_signal: the caller was interrupted, and made no call
 * @count: how many of @ops are used
 * @ops: DWARF expressions, one after the other. The frame's comes first. Each other one gives a
 *	 register of the caller, and a register without one stays as it is.
 */
struct unwind_rule {
	uint8_t kind;
	uint8_t return_reg;
	uint8_t is_signal;
	uint8_t count;
	struct rule_op {
		uint8_t target;
		uint8_t atom; /* registers are all DW_OP_bregx, and numbers DW_OP_consts */
		uint8_t reg;
		int32_t number;
	} ops[MAX_RULE_OPS];
};

/* The bytes of @rule that are used. */
static inline size_t rule_bytes(const struct unwind_rule *rule)
{
	return offsetof(struct unwind_rule, ops) + rule->count * sizeof(*rule->ops);
}

/* A file that the parser keeps open between questions. The caller sets @fd and zeroes @id. */
struct parsed_file {
	int fd;
	uint64_t id;
};

/* Return: why there is no outline, or LACK_UNLISTED if there is one. */
enum lack parse_outline(int fd, struct elf_info *info);

/* Whether the whole file has the checksum that a debug link gives. */
bool parse_has_crc(int fd, uint32_t crc);

/*
 * Add the functions that @table wants, by the addresses that they were linked for, and set its lack.
 * A function that has bounds but no symbol gets an empty name. The caller sorts @table.
 */
void parse_functions(int fd, struct symtab *table);

/* Add the lines of a perf-PID.map in their order, each with the offset of its end as its rank. */
void parse_jit_map(int fd, struct symtab *table);

/* The value of the symbol @name, or 0. */
uint64_t parse_symbol(int fd, const char *name);

/* Return: false if the file can't be read; it is no use asking about it again. */
bool parse_rule(struct parsed_file *file, uint64_t address, struct unwind_rule *rule);

/* Add the functions that were inlined at @address, innermost first. Return: as parse_rule(). */
bool parse_inlines(struct parsed_file *file, uint64_t address, struct symtab *table);

/* Offer @alt_fd as the file that the altlink of @file names, before parse_inlines(). */
void parse_alt(struct parsed_file *file, int alt_fd);

/*
 * The C++ or Rust @name as people write it, without its parameters, as perf shows it. The caller
 * frees it. Return: NULL if it isn't mangled.
 */
char *parse_mangled(const char *name);

/* Have @pulse called each time that the child is given up for having hung. */
void parser_on_hang(void (*pulse)(void *data), void *data);

/* End the child, so that it holds no file any more. */
void parser_stop(void);

#endif /* KCG_PARSER_H */
