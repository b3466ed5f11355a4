/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_OPTIONS_H
#define KCG_OPTIONS_H

/*
 * Deal with what getopt_long() returned and the command has no case for: 'h',
 * '?', or ':' if its option string starts with one. Return: the exit status.
 */
int other_option(int option, char **argv, const char *usage);

#endif /* KCG_OPTIONS_H */
