/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The subcommands of "kcgmap perf", called as those in cli/commands.h are. */
#ifndef KCG_PERF_H
#define KCG_PERF_H

int perf_record(int argc, char **argv);
int perf_report(int argc, char **argv);

#endif /* KCG_PERF_H */
