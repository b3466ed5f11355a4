// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "perf/symbols/table.h"
#include "shared/util.h"

const char *const lack_names[NR_LACKS] = {
	[LACK_UNLISTED] = "unlisted",
	[LACK_STRIPPED] = "stripped",
	[LACK_UNREADABLE] = "unreadable",
	[LACK_DAMAGED] = "damaged",
	[LACK_GONE] = "gone",
	[LACK_CHANGED] = "changed",
	[LACK_TOO_BIG] = "too-big",
	[LACK_NO_JIT_MAP] = "no-jit-map",
	[LACK_REUSED] = "reused",
	[LACK_HIDDEN] = "hidden",
	[LACK_NOT_KEPT] = "not-kept",
	[LACK_UNMAPPED] = "unmapped",
};

bool symtab_wants(const struct symtab *table, uint64_t start, uint64_t size)
{
	size_t low = 0, high = table->nr_wanted;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->wanted[middle] < start)
			low = middle + 1;
		else
			high = middle;
	}
	return !table->nr_wanted || (low < table->nr_wanted && table->wanted[low] - start < size);
}

bool symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name,
		uint32_t rank)
{
	size_t len;

	if (!size || size > UINT32_MAX || start + size < start || !symtab_wants(table, start, size))
		return true;
	len = strnlen(name, MAX_SYMBOL_LEN);
	if (symtab_bytes(table) >= MAX_TABLE_BYTES) {
		table->lack = LACK_TOO_BIG;
		return false;
	}
	if (table->count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		table->functions = xreallocarray(table->functions, table->capacity,
						 sizeof(*table->functions));
	}
	if (table->names_len + len >= table->names_capacity) {
		table->names_capacity = 2 * (table->names_len + len + 1);
		table->names = xreallocarray(table->names, table->names_capacity, 1);
	}
	table->functions[table->count++] = (struct function){ start, size, table->names_len, rank };
	*(char *)mempcpy(table->names + table->names_len, name, len) = '\0';
	table->names_len += len + 1;
	return true;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return KCG_COMPARE(a->start, b->start) ?: KCG_COMPARE(a->name, b->name);
}

static bool is_sorted(const struct symtab *table)
{
	for (size_t i = 1; i < table->count; i++)
		if (table->functions[i - 1].start > table->functions[i].start)
			return false;
	return true;
}

void symtab_sort(struct symtab *table)
{
	size_t kept = 0;

	if (table->lack == LACK_TOO_BIG)
		symtab_clear(table, LACK_TOO_BIG);
	if (!is_sorted(table))
		qsort(table->functions, table->count, sizeof(*table->functions), compare_functions);
	for (size_t i = 0; i < table->count; i++) {
		const struct function *next = &table->functions[i];
		struct function *last = kept ? &table->functions[kept - 1] : NULL;

		if (!last || next->start - last->start >= last->size)
			table->functions[kept++] = *next;
		else if (next->rank > last->rank)
			*last = *next;
	}
	table->count = kept;
}

static int compare_address(const void *key, const void *element)
{
	const struct function *function = element;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? -1 : address - function->start >= function->size;
}

const struct function *symtab_find(const struct symtab *table, uint64_t address)
{
	if (!table->count)
		return NULL;
	return bsearch(&address, table->functions, table->count, sizeof(*table->functions),
		       compare_address);
}

void symtab_clear(struct symtab *table, enum lack lack)
{
	free(table->functions);
	free(table->names);
	*table = (struct symtab){ .lack = lack };
}
