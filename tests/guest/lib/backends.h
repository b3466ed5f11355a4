/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* For tests that must hold on both back ends: what differs between them is all here. */
#ifndef TESTS_BACKENDS_H
#define TESTS_BACKENDS_H

#include "guest.h"

/* Fixtures like fresh_module() and clean_up(), with no module and no names file. */
int fresh_fallback(void **state);
int clean_up_names(void **state);

/* Do as the daemon does, by netlink or through the names file. */
void publish_name(int64_t workload, const char *pod);
void publish_bare_node(const char *bare_node);

/* Run @check in a child that has unshared @namespaces. Return: its exit status. */
int in_namespaces(int namespaces, void (*check)(pid_t target), pid_t target);
/* In such a child, replace the cgroup mounts with what a container gets, keeping @host_dir. */
void mount_own_cgroups(const char *host_dir);
/* The cgroup of @answer, or the answer's explanation. Works in any process. */
const char *cgroup_of(struct kcgmap *handle, int64_t answer);

#endif /* TESTS_BACKENDS_H */
