/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a daemon has said of a workload, in one unchanging allocation. */
#ifndef KCG_NAMES_H
#define KCG_NAMES_H

#include <linux/llist.h>

#include "../include/uapi/kcgmap.h"

/* The attribute limits keep every set of names within this, which caps their memory. */
#define KCG_NAMES_SIZE 4096

/* A description's parts, wherever they are stored. NULL and 0 leave a part unsaid. */
struct kcg_fields {
	const char *strings[__KCGMAP_STR_COUNT];
	const char *labels;
	unsigned int labels_len;
	unsigned int nr_labels;
	bool labels_cut;
	u8 qos;
};

struct kcg_names {
	struct llist_node garbage;
	u16 size;
	u16 offsets[__KCGMAP_STR_COUNT + 1]; /* into @data; the last is the labels' */
	u16 nr_labels;
	bool labels_cut;
	u8 qos;
	char data[];
};

int kcg_labels_count(const char *labels, unsigned int len);
void kcg_names_read(const struct kcg_names *names, struct kcg_fields *fields);
struct kcg_names *kcg_names_merge(const struct kcg_fields *old, const struct kcg_fields *update);
bool kcg_names_equal(const struct kcg_names *a, const struct kcg_names *b);

/* From any context but NMI. */
void kcg_names_discard(struct kcg_names *names);
void kcg_names_collect(void);

#endif /* KCG_NAMES_H */
