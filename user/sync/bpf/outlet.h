/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* When the daemon keeps a BPF table: while the module is absent, if the kernel allows. */
#ifndef KCG_BPF_OUTLET_H
#define KCG_BPF_OUTLET_H

#include "node/node.h"
#include "sync/bpf/keeper.h"

/* Starts zeroed. */
struct table_outlet {
	struct table_keeper *keeper; /* NULL while there is no table */
	char *reason; /* why there is none, unless the module is loaded */
	char *trouble; /* why the table is falling behind, or NULL */
	struct table_keeper_counts counts;
	int64_t retry_due, erase_due;
	bool looked_for_leftovers;
};

/* Start or stop keeping the table, as the module, the settings and the kernel allow. */
void table_outlet_update(struct table_outlet *outlet, const struct node *node);
void table_outlet_close(struct table_outlet *outlet, const struct settings *settings);

/* Remove the table of a daemon that has stopped. Return: 0, or a negative errno and *@error. */
int table_remove(const struct settings *settings, char **error);
/* Return: what holds up the table that @map has, or why it has none; NULL if neither is known. */
char *table_diagnose(const struct settings *settings, const struct kcgmap *map);

#endif /* KCG_BPF_OUTLET_H */
