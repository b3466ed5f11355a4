/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Doctor's checks. None of them changes anything. */
#ifndef KCG_CHECKS_H
#define KCG_CHECKS_H

#include "doctor/report.h"
#include "sync/roster.h"

/* Run those for process @pid, or with 0 for the node, and print. Return: the exit status. */
int doctor(const struct settings *given, pid_t pid, bool json);

/* Whether the module is loaded and current, and what would keep it from loading. */
void check_module(struct diagnosis *diagnosis, const struct settings *settings, bool has_table);
/* Which back end serves lookups, and why there is no BPF table. Return: whether there is one. */
bool check_backend(struct diagnosis *diagnosis, const struct settings *settings,
		   const struct kcgmap *map);

/* These two take a roster that has been judged. */
void check_layout(struct diagnosis *diagnosis, const struct node *node, const struct roster *roster,
		  struct catalog *catalog);
void check_process(struct diagnosis *diagnosis, const struct node *node,
		   const struct roster *roster, pid_t pid);

/* The machine's memory and CPUs, and the limits of the node's cgroup. */
void check_resources(struct diagnosis *diagnosis, const struct node *node);

#define FIX_DAEMON "start the daemon with 'systemctl start kcgmap', or run 'kcgmap sync'"

#endif /* KCG_CHECKS_H */
