/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A hash table from byte strings to fixed-size values. All zeroes is an empty one. */
#ifndef KCG_DICT_H
#define KCG_DICT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Entries never move. @key ends with a NUL that @len doesn't count. */
struct dict_entry {
	struct dict_entry *next;
	const char *key;
	uint32_t len;
	uint32_t index;
	uint64_t value[];
};

/* @entries is in the order of insertion, unless the owner sorts it. */
struct dict {
	struct dict_entry **entries;
	struct dict_entry **buckets;
	size_t count;
	size_t capacity;
};

/* The value of @key, or NULL. */
void *dict_find(const struct dict *dict, const void *key, size_t len);

/* The entry of @key. A new one has a value of @size zero bytes. */
struct dict_entry *dict_intern(struct dict *dict, const void *key, size_t len, size_t size);

static inline void *dict_get(struct dict *dict, const void *key, size_t len, size_t size)
{
	return dict_intern(dict, key, len, size)->value;
}

/* The same two for a key that is a string. NULL is never found. */
static inline void *dict_find_text(const struct dict *dict, const char *key)
{
	return key ? dict_find(dict, key, strlen(key)) : NULL;
}

static inline void *dict_get_text(struct dict *dict, const char *key, size_t size)
{
	return dict_get(dict, key, strlen(key), size);
}

static inline void *dict_at(const struct dict *dict, size_t index)
{
	return dict->entries[index]->value;
}

/* Remove @key, if it is there. The last entry takes its place in the order. */
void dict_remove(struct dict *dict, const void *key, size_t len);

/* Remove the entries for which @keep, having freed what they own, returns false. */
void dict_retain(struct dict *dict, bool (*keep)(void *value));

/* Empty @dict, after calling @release, unless NULL, on each value. */
void dict_clear(struct dict *dict, void (*release)(void *value));

#endif /* KCG_DICT_H */
