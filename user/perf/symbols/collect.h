/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finding the functions that a recording's samples lie in, as records for its label file. */
#ifndef KCG_SYMBOLS_COLLECT_H
#define KCG_SYMBOLS_COLLECT_H

#include <jansson.h>

#include "perf/symbols/listener.h"
#include "perf/symbols/local.h"
#include "perf/symbols/store.h"

/**
 * struct collection - what to collect with, and for whom
 * @store: the files; NULL away from the machine that recorded, to get only the mappings
 * @listener: what was heard besides perf's records, or NULL
 * @take: gets each record of docs/label-file.md in turn, and NULL now and then during long work
 * @data: for @take
 * @sources: for a report, where else to look for the files that @store lacks; otherwise NULL
 * @last_ns: set to the time of the last sample
 */
struct collection {
	struct store *store;
	const struct listener *listener;
	void (*take)(void *data, const json_t *record);
	void *data;
	const struct symbol_sources *sources;
	uint64_t last_ns;
};

/* Return: 0, or a negative errno if @path isn't a recording. */
int collect_symbols(struct collection *collection, const char *path);

#endif /* KCG_SYMBOLS_COLLECT_H */
