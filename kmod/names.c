// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The containers of a pod have the same owner and labels, as a rule so do the
 * pods of a ReplicaSet, and those make up most of a set of names. So a new set
 * borrows that tail from an earlier one that has the same, if it finds one.
 */
#include <linux/jhash.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "format.h"
#include "names.h"

#define FIRST_SHARED_STRING KCGMAP_STR_OWNER_KIND
#define NR_LENDERS 1024
/* A borrower may outlive its lender's workload, and the two must then fit in KCG_NAMES_SIZE. */
#define MAX_LENDER_SIZE (KCG_NAMES_SIZE / 2)
#define MAX_UNFREED SZ_256K

static_assert(sizeof(struct kcg_name_set) + __KCGMAP_STR_COUNT + 3 * KCGMAP_LABEL_NAME_MAX +
		      3 * KCGMAP_OBJECT_NAME_MAX + KCGMAP_IMAGE_MAX + KCGMAP_LABELS_MAX <=
	      KCG_NAMES_SIZE);

/* The latest set that can lend, for each hash of a tail. It holds no references. */
static struct kcg_name_set *lenders[NR_LENDERS];
/* Bytes that wait for a grace period. */
static atomic_long_t unfreed;

/* Return: how many "key\0value\0" make up @labels, or -EINVAL. */
int kcg_labels_count(const char *labels, unsigned int len)
{
	const char *end = labels + len;
	int strings = 0;

	if (len && end[-1])
		return -EINVAL;
	for (; labels < end; labels += strlen(labels) + 1, strings++)
		if (strings % 2 == 0 && !*labels)
			return -EINVAL;
	return strings % 2 ? -EINVAL : strings / 2;
}

static bool same_labels(const struct kcg_fields *a, const struct kcg_fields *b)
{
	return a->labels_cut == b->labels_cut && a->labels_len == b->labels_len &&
	       (!a->labels_len || !memcmp(a->labels, b->labels, a->labels_len));
}

/* Replace the parts of @fields that @update gives. Return: whether that changed any. */
bool kcg_fields_merge(struct kcg_fields *fields, const struct kcg_fields *update)
{
	bool changed = update->qos && update->qos != fields->qos;
	unsigned int i;

	fields->qos = update->qos ?: fields->qos;
	for (i = 0; i < __KCGMAP_STR_COUNT; i++) {
		if (!update->strings[i])
			continue;
		changed |= strcmp(update->strings[i], fields->strings[i] ?: "") != 0;
		fields->strings[i] = update->strings[i];
	}
	if (update->labels) {
		changed |= !fields->labels || !same_labels(fields, update);
		fields->labels = update->labels;
		fields->labels_len = update->labels_len;
		fields->nr_labels = update->nr_labels;
		fields->labels_cut = update->labels_cut;
	}
	return changed;
}

static size_t head_len(const struct kcg_name_set *names)
{
	return names->offsets[FIRST_SHARED_STRING];
}

static size_t tail_len(const struct kcg_name_set *names)
{
	return names->len - head_len(names);
}

static const char *tail_of(const struct kcg_name_set *names)
{
	const struct kcg_name_set *holder = names->lender ?: names;

	return holder->data + head_len(holder);
}

static size_t size_with_data(size_t len)
{
	return sizeof(struct kcg_name_set) + len;
}

/* What the allocation of @names takes at most, leaving out its lender's. */
size_t kcg_name_set_memory(const struct kcg_name_set *names)
{
	return roundup_pow_of_two(size_with_data(names->lender ? head_len(names) : names->len));
}

static struct kcg_name_set *pack_names(const struct kcg_fields *fields)
{
	const char *const *strings = fields->strings;
	size_t len = fields->labels_len;
	struct kcg_name_set *names;
	unsigned int i;

	for (i = 0; i < __KCGMAP_STR_COUNT; i++)
		len += strlen(strings[i] ?: "") + 1;
	if (WARN_ON_ONCE(size_with_data(len) > KCG_NAMES_SIZE))
		return NULL;
	/* The module's memory, not that of the daemon's cgroup, which it outlives. */
	names = kzalloc(size_with_data(len), GFP_KERNEL);
	if (!names)
		return NULL;

	for (i = 0; i < __KCGMAP_STR_COUNT; i++) {
		size_t size = strlen(strings[i] ?: "") + 1;

		memcpy(names->data + names->offsets[i], strings[i] ?: "", size);
		names->offsets[i + 1] = names->offsets[i] + size;
	}
	if (fields->labels_len)
		memcpy(names->data + names->offsets[i], fields->labels, fields->labels_len);
	refcount_set(&names->users, 1);
	names->len = len;
	names->hash = jhash(tail_of(names), tail_len(names), 0) % NR_LENDERS;
	names->nr_labels = fields->nr_labels;
	names->labels_known = fields->labels;
	names->labels_cut = fields->labels_cut;
	names->plain = kcg_format_is_plain(strings[KCGMAP_STR_NAMESPACE]) &&
		       kcg_format_is_plain(strings[KCGMAP_STR_POD]) &&
		       kcg_format_is_plain(strings[KCGMAP_STR_CONTAINER]);
	names->qos = fields->qos;
	return names;
}

/* Return: a new reference to a set with the same tail as @names, or NULL. */
static struct kcg_name_set *get_lender(const struct kcg_name_set *names)
{
	struct kcg_name_set *lender;

	rcu_read_lock();
	/* Pairs with the release in kcg_name_set_new(). */
	lender = smp_load_acquire(&lenders[names->hash]);
	if (lender && (tail_len(lender) != tail_len(names) ||
		       memcmp(tail_of(lender), tail_of(names), tail_len(names)) ||
		       !refcount_inc_not_zero(&lender->users)))
		lender = NULL;
	rcu_read_unlock();
	return lender;
}

/* Return: a copy of @fields for kcg_name_set_put(), or NULL without memory. */
struct kcg_name_set *kcg_name_set_new(const struct kcg_fields *fields)
{
	struct kcg_name_set *whole, *borrower;

	/* However fast names are replaced, the old ones must not pile up past the memory cap. */
	if (atomic_long_read(&unfreed) > MAX_UNFREED)
		rcu_barrier();
	whole = pack_names(fields);
	if (!whole || size_with_data(whole->len) > MAX_LENDER_SIZE)
		return whole;

	borrower = kmemdup(whole, size_with_data(head_len(whole)), GFP_KERNEL);
	if (borrower)
		borrower->lender = get_lender(whole);
	if (borrower && borrower->lender) {
		kfree(whole);
		return borrower;
	}
	kfree(borrower);
	/* Pairs with get_lender(). */
	smp_store_release(&lenders[whole->hash], whole);
	return whole;
}

/* Copy @names to @buf, of KCG_NAMES_SIZE bytes, and point the parts of @fields into it. */
void kcg_name_set_read(const struct kcg_name_set *names, char *buf, struct kcg_fields *fields)
{
	unsigned int i;

	memcpy(buf, names->data, head_len(names));
	memcpy(buf + head_len(names), tail_of(names), tail_len(names));
	for (i = 0; i < __KCGMAP_STR_COUNT; i++)
		fields->strings[i] = buf[names->offsets[i]] ? buf + names->offsets[i] : NULL;
	fields->labels = names->labels_known ? buf + names->offsets[i] : NULL;
	fields->labels_len = names->len - names->offsets[i];
	fields->nr_labels = names->nr_labels;
	fields->labels_cut = names->labels_cut;
	fields->qos = names->qos;
}

static void free_names(struct rcu_head *rcu)
{
	struct kcg_name_set *names = container_of(rcu, struct kcg_name_set, rcu);

	atomic_long_sub(kcg_name_set_memory(names), &unfreed);
	kfree(names);
}

/*
 * Drop a reference to @names, which may be NULL. It doesn't sleep or take a
 * spinlock_t, so a probe may call it. Return: how much memory that gives up.
 */
size_t kcg_name_set_put(struct kcg_name_set *names)
{
	size_t released = 0;

	while (names && refcount_dec_and_test(&names->users)) {
		struct kcg_name_set *lender = names->lender;
		size_t memory = kcg_name_set_memory(names);

		cmpxchg(&lenders[names->hash], names, NULL);
		atomic_long_add(memory, &unfreed);
		call_rcu(&names->rcu, free_names);
		released += memory;
		names = lender;
	}
	return released;
}
