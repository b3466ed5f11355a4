/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Publishing a file atomically, which only root and one group may read. */
#ifndef KCG_REPLACE_H
#define KCG_REPLACE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

struct replacement {
	FILE *file;
	char *temporary;
};

/* Start the next version of @path, making its directory if need be. Return: 0 or an errno. */
int replacement_open(struct replacement *next, const char *path, gid_t group);
/* Close it, and put it at @path, or with NULL leave it nameless. Return: 0 or a negative errno. */
int replacement_finish(struct replacement *next, const char *path);
/* Whether @path has the text, mode and group of @file, which is read to its end. */
bool file_is_like(const char *path, FILE *file);

/* All in one, for a short @text. */
int replace_file(const char *path, gid_t group, const char *text);

#endif /* KCG_REPLACE_H */
