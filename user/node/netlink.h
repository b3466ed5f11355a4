/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The module's generic netlink commands. Each returns 0, or a negative errno and *@error. */
#ifndef KCG_NETLINK_H
#define KCG_NETLINK_H

#include <stdbool.h>

#include "kcgmap.h"

/* Connects when it is first used. Start with it zeroed. */
struct netlink {
	struct nl_sock *socket;
	int family;
};

/* Disconnect: a module that is loaded again gets another family number. */
void netlink_close(struct netlink *netlink);

/* Send the names that @names has, and its labels unless they are NULL. */
int netlink_set_names(struct netlink *netlink, const struct kcgmap_workload *names, char **error);
int netlink_set_node(struct netlink *netlink, const char *cgroup, bool per_qos, char **error);
/* The caller frees *@path. */
int netlink_get_cgroup(struct netlink *netlink, unsigned int hierarchy, uint64_t id, char **path,
		       char **error);

#endif /* KCG_NETLINK_H */
