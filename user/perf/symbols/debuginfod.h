/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Debugging symbols from the servers that $DEBUGINFOD_URLS names. Without it, nothing is asked. */
#ifndef KCG_SYMBOLS_DEBUGINFOD_H
#define KCG_SYMBOLS_DEBUGINFOD_H

/* Return: a descriptor of the file for @build_id, or a negative errno. */
int debuginfod_open(const char *build_id);

#endif /* KCG_SYMBOLS_DEBUGINFOD_H */
