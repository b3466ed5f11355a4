/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Reading files as people save them: UTF-8 or UTF-16, with or without a byte-order mark.
 *
 * Here and in the daemon, a function with an @error argument stores the cause of
 * a failure there, as one line that the caller frees.
 */
#ifndef KCG_FILE_H
#define KCG_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* Replace *@string, which is NULL or allocated, with a text that may quote it. */
void set_string(char **string, const char *fmt, ...) __attribute__((format(printf, 2, 3)));
/* The same for a message. Return: @err. */
int set_error(char **error, int err, const char *fmt, ...) __attribute__((format(printf, 3, 4)));

/* Takes the next piece of a text. Return: 0, or a negative errno to stop. */
typedef int text_sink(void *context, const char *text, size_t len);

/* Pass all of @file to @sink as UTF-8. Return: 0 or a negative errno. */
int file_decode(FILE *file, text_sink *sink, void *context);

/* A file of at most 4 MiB as UTF-8 without trailing white space, or NULL and errno. */
char *file_read(const char *fmt, ...) __attribute__((format(printf, 1, 2)));

bool file_exists(const char *fmt, ...) __attribute__((format(printf, 1, 2)));

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

bool starts_with(const char *s, const char *prefix);
bool ends_with(const char *s, const char *suffix);
/* Whether two strings are equal or both NULL. */
bool same_text(const char *a, const char *b);
/* Whether @word is an element of the comma-separated @list. */
bool list_has(const char *list, const char *word);
/* What follows directory @dir in @path: "" or "/...". NULL if @path is elsewhere. */
const char *path_beneath(const char *path, const char *dir);

#endif /* KCG_FILE_H */
