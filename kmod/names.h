/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a daemon has said of a workload. A set of names never changes, and is freed by RCU. */
#ifndef KCG_NAMES_H
#define KCG_NAMES_H

#include <linux/rcupdate.h>
#include <linux/refcount.h>

#include "../include/uapi/kcgmap.h"

/* The most memory that one workload's names keep in use. The attribute limits ensure it. */
#define KCG_NAMES_SIZE 4096

/* A description's parts, wherever they are stored. NULL and 0 mean that a part isn't given. */
struct kcg_fields {
	const char *strings[__KCGMAP_STR_COUNT];
	const char *labels;
	unsigned int labels_len;
	unsigned int nr_labels;
	bool labels_cut;
	u8 qos;
};

/**
 * struct kcg_name_set - the strings in the order of enum kcgmap_string, then the labels
 * @rcu: for freeing
 * @lender: if not NULL, @data ends before the owner, and the rest is read from there
 * @users: one for the workload, and one for each set of names that borrows from this
 * @offsets: where each string starts, and last the labels, as if nothing were borrowed
 * @len: where the labels end, in the same terms
 * @hash: this set's place in the table of possible lenders
 * @nr_labels: how many pairs of key and value
 * @labels_known: a daemon has given the labels, even if there are none
 * @labels_cut: the pod has more labels than these
 * @plain: namespace, pod and container are all known, and none needs escaping
 * @qos: for a workload whose path doesn't show its class
 * @data: the bytes
 */
struct kcg_name_set {
	struct rcu_head rcu;
	struct kcg_name_set *lender;
	refcount_t users;
	u16 offsets[__KCGMAP_STR_COUNT + 1];
	u16 len;
	u16 hash;
	u16 nr_labels;
	bool labels_known;
	bool labels_cut;
	bool plain;
	u8 qos;
	char data[];
};

int kcg_labels_count(const char *labels, unsigned int len);
bool kcg_fields_merge(struct kcg_fields *fields, const struct kcg_fields *update);

struct kcg_name_set *kcg_name_set_new(const struct kcg_fields *fields);
void kcg_name_set_read(const struct kcg_name_set *names, char *buf, struct kcg_fields *fields);
size_t kcg_name_set_memory(const struct kcg_name_set *names);
size_t kcg_name_set_put(struct kcg_name_set *names);

#endif /* KCG_NAMES_H */
