/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Each command gets its own name as argv[0], handles --help and returns the exit status. */
#ifndef KCG_COMMANDS_H
#define KCG_COMMANDS_H

int cmd_annotate(int argc, char **argv);
int cmd_cgroup(int argc, char **argv);
int cmd_cgroupmap(int argc, char **argv);
int cmd_classify(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_lookup(int argc, char **argv);
int cmd_perf(int argc, char **argv);
int cmd_pods(int argc, char **argv);
int cmd_ps(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_sync(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_watch(int argc, char **argv);

#endif /* KCG_COMMANDS_H */
