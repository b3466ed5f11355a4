/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The functions of one file, by address. */
#ifndef KCG_SYMBOLS_TABLE_H
#define KCG_SYMBOLS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that is read of a file's symbols, and the most that its table may take in memory. */
#define MAX_TABLE_BYTES (128 << 20)
/* Longer names are cut. */
#define MAX_SYMBOL_LEN 16384

/* Why an address has no function. */
enum lack {
	LACK_UNLISTED, /* the file's symbols were read, and none covers it */
	LACK_STRIPPED,
	LACK_UNREADABLE,
	LACK_DAMAGED,
	LACK_GONE,
	LACK_CHANGED,
	LACK_TOO_BIG,
	LACK_NO_JIT_MAP,
	LACK_REUSED,
	LACK_HIDDEN,
	LACK_NOT_KEPT,
	LACK_UNMAPPED,
	NR_LACKS
};

/* As the label file spells them. */
extern const char *const lack_names[NR_LACKS];

/* Its name is empty if only its bounds are known. */
struct function {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* an offset into the table's names */
	uint32_t rank;
};

/*
 * All zeroes is an empty one. @lack is the reason for any address that it has no name for. If
 * @nr_wanted isn't 0, it takes only functions that hold one of the sorted addresses of @wanted.
 */
struct symtab {
	struct function *functions;
	size_t count;
	size_t capacity;
	char *names;
	size_t names_len;
	size_t names_capacity;
	enum lack lack;
	const uint64_t *wanted;
	size_t nr_wanted;
};

bool symtab_wants(const struct symtab *table, uint64_t start, uint64_t size);

/* Where functions overlap, the higher @rank wins. Return: false if the table is full. */
bool symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name,
		uint32_t rank);

/* Call this between the last addition and the first search. A table that filled up is emptied. */
void symtab_sort(struct symtab *table);

const struct function *symtab_find(const struct symtab *table, uint64_t address);

static inline const char *symtab_name(const struct symtab *table, const struct function *function)
{
	return table->names + function->name;
}

static inline size_t symtab_bytes(const struct symtab *table)
{
	return table->count * sizeof(*table->functions) + table->names_len;
}

/* Empty @table, for the reason @lack. */
void symtab_clear(struct symtab *table, enum lack lack);

#endif /* KCG_SYMBOLS_TABLE_H */
