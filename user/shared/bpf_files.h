/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Where readers find the table that the daemon keeps with BPF. docs/bpf.md has the protocol. */
#ifndef KCG_BPF_FILES_H
#define KCG_BPF_FILES_H

/* These are in the directory of the names file. */
#define KCG_TABLE_SOCKET "table"
#define KCG_TABLE_WORKLOADS "workloads"
/* One line that says why the daemon keeps no table. */
#define KCG_TABLE_REASON "no-table"

/* File N of KCG_TABLE_WORKLOADS describes the workloads of this many slots, from N times that. */
#define KCG_SLOTS_PER_FILE 16

/* Ask the daemon whose files are in @dir. Return: the table's descriptor, or a negative errno. */
int kcg_receive_table(const char *dir);
/*
 * For the daemon and doctor, which look up no thread: kcgmap_open(KCGMAP_NO_TID_TABLE | @flags),
 * but the table of the daemon whose files are in @dir comes before /proc. The handle keeps only
 * recent descriptions, so after a move it may not know an older id.
 */
struct kcgmap *kcg_open_for_workloads(const char *dir, unsigned int flags);
/* The errno that kept the daemon from updating the table when @map got it, or 0. */
int kcg_table_trouble(const struct kcgmap *map);

#endif /* KCG_BPF_FILES_H */
