/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The values and columns of the text's rows. */
#ifndef KCG_FORMAT_H
#define KCG_FORMAT_H

#include <linux/seq_file.h>
#include <linux/string.h>

#include "shared/classify.h"

/*
 * The columns that never change are formatted once, when a workload is made,
 * into the room that its path leaves free. These are the lengths of the two
 * pieces. They are 0 if there was no room, or if a value needs escaping.
 */
struct kcg_ready_columns {
	u8 identity_len; /* pod_uid, qos and container_id, each after a tab */
	u8 id_len; /* workload, between two tabs */
};

struct kcg_ready_columns kcg_format_prepare(char *buf, size_t size, const char *path,
					    const struct kcg_identity *identity, s64 id);
bool kcg_format_is_plain(const char *value);
void kcg_format_value(struct seq_file *m, const char *value);

static inline char *kcg_append(char *end, const char *bytes, size_t len)
{
	return (char *)memcpy(end, bytes, len) + len;
}

#endif /* KCG_FORMAT_H */
