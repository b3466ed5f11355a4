/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Keeps the BPF table and hands it to readers. It has a thread of its own, so that
 * new containers are classified at once even while the daemon waits for a kubelet.
 */
#ifndef KCG_BPF_KEEPER_H
#define KCG_BPF_KEEPER_H

#include <stdbool.h>

#include "base/dict.h"
#include "kcgmap.h"
#include "nodes.h"

struct table_keeper;

struct table_keeper_options {
	const char *bpffs;
	const char *dir; /* that of the names file */
	gid_t group; /* as for the names file */
	const char *node_root; /* likewise */
	enum kcg_layout layout;
};

/* Events that were lost, by cause, and how often the table was mended after such a loss. */
struct table_keeper_counts {
	uint64_t ring_full, no_slot, races, gaps, skipped, mendings;
};

/* Go on with the table of an earlier daemon, or make one. Return: 0, or an errno and *@error. */
int table_keeper_start(const struct table_keeper_options *options, struct table_keeper **started,
		       char **error);
/* With @remove the table then answers -ENODEV. Without, the programs go on keeping it. */
void table_keeper_stop(struct table_keeper *keeper, bool remove);
/* Remove the table that an earlier daemon left, if any. Return: 0, or a negative errno. */
int table_keeper_remove(const struct table_keeper_options *options, char **error);
/* The descriptions of a removed table stay until this, for readers that move to another. */
void table_keeper_erase_files(const struct table_keeper_options *options);

/*
 * Return: 0, -EBADMSG and *@error if the table can't be kept any longer, or the
 * negative errno of a write for which it waits, and which is tried again each second.
 */
int table_keeper_check(struct table_keeper *keeper, struct table_keeper_counts *counts,
		       char **error);
/* Readable when table_keeper_check() has something new to say of a write. */
int table_keeper_fd(const struct table_keeper *keeper);
/* The table keeps this for the next daemon too. */
void table_keeper_set_layout(struct table_keeper *keeper, const char *root, enum kcg_layout layout);
/* For strays_mark(), with the keeper as @context. It takes effect at the flush. */
void table_keeper_mark_stray(uint32_t hierarchy, uint64_t id, void *context);
/* Replace a description. Readers see that after the flush, or once it can be written. */
void table_keeper_name(struct table_keeper *keeper, const struct kcgmap_workload *description);
/* Also hand over, by their keys, the paths of the new cgroups that are no workload's own. */
void table_keeper_flush(struct table_keeper *keeper, struct dict *others);

#endif /* KCG_BPF_KEEPER_H */
