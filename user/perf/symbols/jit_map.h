/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Which line of a JIT map was true when. A runtime frees code and puts other code in its place, and
 * says so only by a later line for the same addresses. The lines have no times, so we watch the file
 * and note between which two of our looks each was written. In between, either line may be true.
 */
#ifndef KCG_SYMBOLS_JIT_MAP_H
#define KCG_SYMBOLS_JIT_MAP_H

#include <sys/stat.h>

#include "perf/symbols/table.h"

/**
 * struct jit_log - all that a map has said; all zeroes is an empty one
 * @text: its bytes. A runtime that writes its map anew, as the JVM does, adds a whole version.
 * @len: how many
 * @version: where the latest version starts in @text
 * @batches: what each look has found: up to @end in @text, for code that appeared between @from_ns
 *           and @to_ns. Nothing else was at its addresses @since_ns and @until_ns, unless other lines say so.
 * @nr_batches: how many
 * @looked_ns: the last look
 * @version_ns: when the version before the latest was complete; 0 if there was none
 * @mtime: the file's, at the last look
 * @is_too_big: it has passed a limit, and was dropped
 */
struct jit_log {
	char *text;
	size_t len;
	size_t version;
	struct jit_batch {
		size_t end;
		uint64_t from_ns;
		uint64_t to_ns;
		uint64_t since_ns;
		uint64_t until_ns;
	} * batches;
	size_t nr_batches;
	uint64_t looked_ns;
	uint64_t version_ns;
	struct timespec mtime;
	bool is_too_big;
};

/* Take in what is new in the map @fd, and count it in *@saved. Return: whether there was any. */
bool jit_log_update(struct jit_log *log, int fd, size_t *saved);

/* The lines that were read by @time_ns hold no longer, as when the process starts another program. */
void jit_log_expire(struct jit_log *log, uint64_t time_ns);

/* Add the lines to the empty table @listed, as parse_jit_map() does. */
void jit_log_parse(const struct jit_log *log, struct symtab *listed);
void jit_log_clear(struct jit_log *log, size_t *saved);

/**
 * struct jit_line - a function, and when it is certain to have been there
 * @start: its first address
 * @end: the address after its last
 * @name: which is borrowed
 * @from_ns: 0, unless other code may have been there before
 * @to_ns: UINT64_MAX, unless other code may have come later
 * @known_ns: it wasn't listed yet at this time
 * @reach: for searching, the highest end in this line's subtree
 */
struct jit_line {
	uint64_t start;
	uint64_t end;
	const char *name;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t known_ns;
	uint64_t reach;
};

/* The lines, by their start. @listed has their names, and why an address may have none. */
struct jit_map {
	struct jit_line *lines;
	size_t count;
	struct symtab listed;
	size_t saved_bytes;
};

/*
 * Fill the rest of @map, whose @listed has come from @log. A forked process also has the code that its
 * @parent, unless NULL, had at @fork_ns; that map must last as long as this one.
 */
void jit_map_build(struct jit_map *map, const struct jit_log *log, const struct jit_map *parent,
		   uint64_t fork_ns, size_t *saved);
void jit_map_clear(struct jit_map *map, size_t *saved);

/* The line for @address at @time_ns, or NULL. *@is_listed says whether it has one at any time. */
const struct jit_line *jit_map_find(const struct jit_map *map, uint64_t address, uint64_t time_ns,
				    bool *is_listed);

static inline bool jit_line_is_timeless(const struct jit_line *line)
{
	return !line->from_ns && line->to_ns == UINT64_MAX;
}

#endif /* KCG_SYMBOLS_JIT_MAP_H */
