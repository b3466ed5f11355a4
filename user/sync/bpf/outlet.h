/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The daemon's side of the BPF table: it keeps one while the module is absent, and
 * names its workloads. They have other ids than those of the names file, and include
 * containers that were gone before /proc could show them, so they have their own roster.
 */
#ifndef KCG_BPF_OUTLET_H
#define KCG_BPF_OUTLET_H

#include "sync/bpf/keeper.h"
#include "sync/roster.h"

/* Starts zeroed. */
struct table_outlet {
	struct table_keeper *keeper; /* NULL while there is no table */
	struct roster roster;
	char *reason; /* why there is none, unless the module is loaded */
	char *trouble; /* why the table is falling behind, or NULL */
	struct table_keeper_counts counts;
	int64_t retry_due, erase_due;
	bool node_changed; /* set by the daemon, so that retired workloads are judged again */
	bool looked_for_leftovers;
};

/* Start or stop keeping the table, as the module, the settings and the kernel allow. */
void table_outlet_update(struct table_outlet *outlet, const struct node *node);
/* Catch up with the table's workloads. Return: whether there are changes to judge. */
bool table_outlet_has_news(struct table_outlet *outlet);
/* Give them the names that @catalog has, while its set of changed keys is still whole. */
void table_outlet_name(struct table_outlet *outlet, const struct node *node,
		       struct catalog *catalog, const struct dict *strays);
/* Readable when the table's workloads have changed; -1 without a table. */
int table_outlet_fd(const struct table_outlet *outlet);
void table_outlet_close(struct table_outlet *outlet, const struct settings *settings);

/* Remove the table of a daemon that has stopped. Return: 0, or a negative errno and *@error. */
int table_remove(const struct settings *settings, char **error);
/* Whether a daemon serves a table. *@reason says why not or what holds it up, if that is known. */
bool table_is_served(const struct settings *settings, struct kcgmap_stats *stats, char **reason);

#endif /* KCG_BPF_OUTLET_H */
