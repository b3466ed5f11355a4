/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rows of the text. */
#ifndef KCG_FORMAT_H
#define KCG_FORMAT_H

#include <linux/seq_file.h>

#include "workload.h"

void kcg_format_value(struct seq_file *m, const char *value);
/* @view is NULL for a process that couldn't be classified. */
void kcg_format_row(struct seq_file *m, pid_t pid, const struct kcg_view *view);

#endif /* KCG_FORMAT_H */
