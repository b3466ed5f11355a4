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

/**
 * struct naming - what is known of the function at an address
 * @name: as its file has it, or NULL
 * @lack: why it has none
 * @start: the linked address of one that has none, or 0 if that isn't known either
 */
struct naming {
	const char *name;
	enum lack lack;
	uint64_t start;
};

typedef void naming_visitor(void *data, const struct naming *naming);

/* Visit the functions that were inlined at @address, if that is wanted, and then the one that holds it. */
void symbols_lookup(struct symbols *symbols, const struct kept_mapping *mapping, uint64_t address,
		    naming_visitor *visit, void *data);

#endif /* KCG_SYMBOLS_LOOKUP_H */
