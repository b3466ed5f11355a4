/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The functions of the kernel and its modules. */
#ifndef KCG_SYMBOLS_KERNEL_H
#define KCG_SYMBOLS_KERNEL_H

#include "base/dict.h"
#include "perf/symbols/parser/parser.h"

/**
 * struct kallsyms - a file in the format of /proc/kallsyms; all zeroes is an empty one
 * @tables: from KERNEL_PATH or "[MODULE]" to a struct symtab
 * @text: the address of _text
 * @stext: and of _stext. perf says where one of the two was, so that the rest can be moved.
 */
struct kallsyms {
	struct dict tables;
	uint64_t text;
	uint64_t stext;
};

/* Return: 0 or a negative errno. Where addresses are hidden, there will be no tables. */
int kallsyms_read(struct kallsyms *kallsyms, const char *path);
void kallsyms_free(struct kallsyms *kallsyms);

/* The table for the mapping that perf calls @path, if that still lies at @start; or NULL. */
const struct symtab *kallsyms_table(const struct kallsyms *kallsyms, const char *path,
				    uint64_t start);

/* The running kernel's, or "". */
void kernel_build_id(char digits[MAX_BUILD_ID_DIGITS + 1]);

#endif /* KCG_SYMBOLS_KERNEL_H */
