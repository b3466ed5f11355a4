// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/dict.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static uint32_t load32(const unsigned char *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* Most keys are a number or two, for which a call of memcmp() costs more than all the rest. */
static bool same_bytes(const void *a, const void *b, size_t len)
{
	if (len == 4)
		return !memcmp(a, b, 4);
	if (len == 8)
		return !memcmp(a, b, 8);
	return len == 16 ? !memcmp(a, b, 16) : !memcmp(a, b, len);
}

/* A report looks up several keys for each sample, so this takes eight bytes at a time. */
static uint64_t hash_bytes(const unsigned char *key, size_t len)
{
	uint64_t hash = len, word;

	for (; len >= sizeof(word); len -= sizeof(word), key += sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash, word);
	}
	if (len == sizeof(uint32_t))
		return mix(mix(hash, load32(key)), 0);
	for (word = 0; len--;)
		word = word << 8 | key[len];
	return mix(mix(hash, word), 0);
}

static struct dict_entry **bucket(const struct dict *dict, const void *key, size_t len)
{
	return &dict->buckets[hash_bytes(key, len) & (dict->capacity - 1)];
}

static void link_entry(struct dict *dict, struct dict_entry *entry)
{
	struct dict_entry **head = bucket(dict, entry->key, entry->len);

	entry->next = *head;
	*head = entry;
}

static void grow(struct dict *dict)
{
	dict->capacity = dict->capacity ? 2 * dict->capacity : 16;
	dict->entries = xreallocarray(dict->entries, dict->capacity, sizeof(*dict->entries));
	free(dict->buckets);
	dict->buckets = xcalloc(dict->capacity, sizeof(*dict->buckets));
	for (size_t i = 0; i < dict->count; i++)
		link_entry(dict, dict->entries[i]);
}

static struct dict_entry *find(const struct dict *dict, const void *key, size_t len)
{
	struct dict_entry *entry = dict->count ? *bucket(dict, key, len) : NULL;

	while (entry && (entry->len != len || !same_bytes(entry->key, key, len)))
		entry = entry->next;
	return entry;
}

void *dict_find(const struct dict *dict, const void *key, size_t len)
{
	struct dict_entry *entry = find(dict, key, len);

	return entry ? entry->value : NULL;
}

struct dict_entry *dict_intern(struct dict *dict, const void *key, size_t len, size_t size)
{
	struct dict_entry *entry = find(dict, key, len);

	if (entry)
		return entry;
	if (dict->count == dict->capacity)
		grow(dict);
	entry = xcalloc(1, sizeof(*entry) + size + len + 1);
	entry->key = memcpy((char *)entry->value + size, key, len);
	entry->len = len;
	entry->index = dict->count;
	dict->entries[dict->count++] = entry;
	link_entry(dict, entry);
	return entry;
}

void dict_remove(struct dict *dict, const void *key, size_t len)
{
	struct dict_entry *entry = find(dict, key, len), **link;

	if (!entry)
		return;
	for (link = bucket(dict, key, len); *link != entry; link = &(*link)->next)
		;
	*link = entry->next;
	dict->entries[entry->index] = dict->entries[--dict->count];
	dict->entries[entry->index]->index = entry->index;
	free(entry);
}

void dict_retain(struct dict *dict, bool (*keep)(void *value))
{
	size_t count = dict->count;

	if (count)
		memset(dict->buckets, 0, dict->capacity * sizeof(*dict->buckets));
	dict->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct dict_entry *entry = dict->entries[i];

		if (!keep(entry->value)) {
			free(entry);
			continue;
		}
		entry->index = dict->count;
		dict->entries[dict->count++] = entry;
		link_entry(dict, entry);
	}
}

void dict_clear(struct dict *dict, void (*release)(void *value))
{
	for (size_t i = 0; i < dict->count; i++) {
		if (release)
			release(dict_at(dict, i));
		free(dict->entries[i]);
	}
	free(dict->entries);
	free(dict->buckets);
	*dict = (struct dict){ 0 };
}
