/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Hands names to the module or the BPF table, if there is one, and to the names file. */
#ifndef KCG_PUBLISH_H
#define KCG_PUBLISH_H

#include "node/netlink.h"
#include "sync/bpf/keeper.h"
#include "sync/names_writer.h"
#include "sync/roster.h"

/* Starts zeroed. */
struct publisher {
	struct netlink netlink;
	enum kcg_layout told; /* what this module has been told of the node */
	struct dict strays; /* their cgroups' paths, which the caller keeps current */
	struct names_writer writer;
	int file_error; /* the last that was logged */
	uint64_t nr_writes;
};

/* Forget the module that was loaded. */
void publisher_reset(struct publisher *publisher);
void publisher_free(struct publisher *publisher);

/*
 * Write whatever differs between the roster's workloads and their names, as
 * roster_judge() left them. @table is NULL unless this process keeps one.
 *
 * Return: 0, 1 if there may be new workloads now, or a negative errno and *@error.
 */
int publish(struct publisher *publisher, struct roster *roster, struct table_keeper *table,
	    const struct node *node, char **error);

#endif /* KCG_PUBLISH_H */
