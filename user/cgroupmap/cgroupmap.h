/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* kcgmap cgroupmap: keep a BPF map of the chosen pods' cgroups, for tracing tools to filter by. */
#ifndef KCG_CGROUPMAP_H
#define KCG_CGROUPMAP_H

#include "model/filter.h"

/*
 * Keep the map at @target, which is a path to pin it at, or "@NAME" for a map of
 * bpftrace. Go on until a signal comes or @command, which may be empty, ends.
 *
 * Return: the exit status.
 */
int cgroupmap_run(const struct filter *filter, const char *target, char *const *command);

#endif /* KCG_CGROUPMAP_H */
