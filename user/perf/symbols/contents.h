/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What is in a program or a library. Most are never sampled, so nothing is parsed before it is asked
 * for. If a file has to be closed before that, the parts that the parser needs are copied to memory.
 */
#ifndef KCG_SYMBOLS_CONTENTS_H
#define KCG_SYMBOLS_CONTENTS_H

#include <sys/stat.h>

#include "perf/symbols/unwind.h"

/* The most memory for those copies and for JIT maps. */
#define MAX_SAVED_BYTES (512 << 20)

/**
 * struct savings - all zeroes is none
 * @bytes: the memory that they take
 * @copies: from a copy's bytes to how many files have them, as a size_t. Equal ones are common: runc
 *	    may run a new copy of itself for each probe of a pod.
 */
struct savings {
	size_t bytes;
	struct dict copies;
};

/* Equal for one file of an image, however many containers see it through their own overlays. */
struct fingerprint {
	uint64_t inode;
	uint64_t size;
	struct timespec mtime;
	struct timespec ctime;
	uint64_t checksum; /* of its first and last few kilobytes */
};

/**
 * struct elf_copy - an ELF file, or what is needed of it
 * @info: its outline
 * @size: its bytes
 * @fd: where to read it; -1 while it is only in @bytes
 * @bytes: once it is saved, the parts that @info lists, one after the other, as a key of the savings
 */
struct elf_copy {
	struct elf_info info;
	uint64_t size;
	int fd;
	struct dict_entry *bytes;
};

/**
 * struct contents - one version of a file
 * @fingerprint: when it was opened
 * @has_outline: contents_outline() was called
 * @is_saved: no file is needed any more
 * @lack: why it can't be read, or LACK_UNLISTED
 * @own: the file itself; until it is saved, the descriptor is the caller's
 * @debug: a file with its debugging symbols, or NULL
 * @rules: those that unwinding has asked for
 */
struct contents {
	struct fingerprint fingerprint;
	bool has_outline;
	bool is_saved;
	enum lack lack;
	struct elf_copy own;
	struct elf_copy *debug;
	struct rules rules;
};

void take_fingerprint(struct fingerprint *fingerprint, int fd, const struct stat *st);

/* Start @contents, which is all zeroes, for the file @fd. */
void contents_init(struct contents *contents, int fd, const struct fingerprint *fingerprint);

/*
 * Read the file's outline, unless that was done before, and look for its debugging symbols. It is at
 * @path in the root of @pid. The functions below need this, but for the first and the last two.
 */
void contents_outline(struct contents *contents, int32_t pid, const char *path);

/* Whether @fd still holds @contents. It may have been renamed, linked or deleted. */
bool contents_are_intact(const struct contents *contents, int fd);

/* Copy what is needed, because the file is about to be closed or overwritten. */
void contents_save(struct contents *contents, struct savings *savings);

/* Fill and sort @table, which may say what it wants. This ends the use of contents_rule(). */
void contents_functions(struct contents *contents, struct symtab *table);

/* The rule for the linked @address, or NULL if that can no longer be known. */
const struct unwind_rule *contents_rule(struct contents *contents, uint64_t address);

/* The memory of the copies that nothing uses any more goes with savings_trim(). */
void contents_free(struct contents *contents, struct savings *savings);
void savings_trim(struct savings *savings);

#endif /* KCG_SYMBOLS_CONTENTS_H */
