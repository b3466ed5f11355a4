/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rows of the text. Both functions write all of a row that follows its pid. */
#ifndef KCG_ROW_H
#define KCG_ROW_H

#include "view.h"

bool kcg_row_write_ready(struct seq_file *m, s64 id);
void kcg_row_write(struct seq_file *m, const struct kcg_view *view);

#endif /* KCG_ROW_H */
