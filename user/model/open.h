/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_OPEN_H
#define KCG_OPEN_H

#include <stdbool.h>

#include "kcgmap.h"

/* kcgmap_open(), which on failure logs the cause and the fix and returns NULL with errno set. */
struct kcgmap *open_map(unsigned int flags);

/* The cause and the fix for a result of kcgmap_get_table_error() other than 0 and -ENOENT. */
const char *explain_table_error(int err);
/* If there is a BPF table and @map can't have it, say why. Return: whether that is so. */
bool note_refusal(const struct kcgmap *map);
/* If @map works without the module, say so in one line, with what is missing for that. */
void note_fallback(const struct kcgmap *map);
/* open_map(0), then note_fallback(). */
struct kcgmap *open_noting_fallback(void);

/* Why a lookup in @map gave the negative @answer, with the fix where there is one. */
const char *explain_failure(const struct kcgmap *map, int64_t answer);

#endif /* KCG_OPEN_H */
