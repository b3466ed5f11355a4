/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The module's generic netlink commands. Each returns 0, or a negative errno and *@error. */
#ifndef KCG_NETLINK_H
#define KCG_NETLINK_H

#include <stdbool.h>

#include "kcgmap.h"
#include "nodes.h"

/* Connects when it is first used. Start with it zeroed. */
struct netlink {
	struct nl_sock *socket;
	int family;
};

/* Disconnect: a module that is loaded again gets another family number. */
void netlink_close(struct netlink *netlink);

/* Send the names that @names has, and its labels if they are known. */
int netlink_set_names(struct netlink *netlink, const struct kcgmap_workload *names, char **error);
int netlink_set_node(struct netlink *netlink, const char *cgroup, enum kcg_layout layout,
		     char **error);
int netlink_set_stray(struct netlink *netlink, unsigned int hierarchy, uint64_t id, char **error);
/* The caller frees *@path. */
int netlink_get_cgroup(struct netlink *netlink, unsigned int hierarchy, uint64_t id, char **path,
		       char **error);

#endif /* KCG_NETLINK_H */
