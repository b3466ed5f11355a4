/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From an address in a mapping to its function, by the kept symbols and what the user adds. */
#ifndef KCG_SYMBOLS_LOOKUP_H
#define KCG_SYMBOLS_LOOKUP_H

#include "perf/symbols/kept.h"
#include "perf/symbols/kernel.h"

/* One recording's symbols. The caller sets @sources and @kept, and zeroes the rest. */
struct symbols {
	const struct symbol_sources *sources;
	struct kept kept;
	bool is_partial; /* an address that @kept lacks may well have been mapped */
	struct kallsyms kallsyms;
};

/* Open what --kallsyms and --vmlinux name, once the label file is read. Says why it fails. */
int symbols_open(struct symbols *symbols);
void symbols_close(struct symbols *symbols);

/*
 * Visit the functions that were inlined at @address, if that is wanted, and then the one that holds
 * it. That one's @name is NULL if it isn't known, and @lack says why. Names are as the file has them.
 */
void symbols_lookup(struct symbols *symbols, const struct kept_mapping *mapping, uint64_t address,
		    void (*visit)(void *data, const char *name, enum lack lack), void *data);

#endif /* KCG_SYMBOLS_LOOKUP_H */
