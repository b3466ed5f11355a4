/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Keys are what other tools print for a process, a cgroup, a container or a pod.
 * This file recognises them by their shape, and resolver.h finds their workloads.
 */
#ifndef KCG_KEY_H
#define KCG_KEY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The fewest digits that stand for a container's id, as many as docker shows. */
#define KEY_MIN_ID_LEN 12

enum key_kind {
	KEY_NONE,
	KEY_PID,
	KEY_CGROUP_ID,
	KEY_PATH,
	/* Hex digits: the start of a container's id, or the whole of a static pod's UID. */
	KEY_HEX_ID,
	KEY_POD_UID,
};

struct key {
	enum key_kind kind;
	uint64_t number; /* a pid or a cgroup's id */
	const char *text; /* for the other kinds; it points into what was parsed, and has no NUL */
	size_t len;
};

/*
 * Cut off what comes along when a path is copied from elsewhere: quotes, spaces,
 * punctuation, the kernel's " (deleted)", and a prefix such as "0::" or
 * "task_memcg=". Return: what is left, within @text.
 */
char *key_unpaste(char *text);

/* How many bytes at the start of @path are "/..", which leads out of a cgroup namespace. */
size_t key_path_ups(const char *path, size_t len);
/* What to tell the user about such a path. */
extern const char key_namespace_advice[];

/* The @len bytes of @uid with '-' for each '_' and "\x2d". The caller frees it. */
char *key_plain_uid(const char *uid, size_t len);

/* Take all of @text, which is changed, as one key. Return: false if it is none. */
bool key_parse(char *text, struct key *key);

/*
 * These three take a key off the start of running text, which ends with a NUL.
 * Each returns how many bytes it spans, or 0.
 */

/* Any run of the characters that cgroup paths are made of, even a plain word. */
size_t key_scan_path(const char *text, struct key *key);
/* A container's id or a pod's UID, with its "containerd://" or "pod". A bare number is neither. */
size_t key_scan_id(const char *text, struct key *key);
/* A number of @kind, which is KEY_PID or KEY_CGROUP_ID. */
size_t key_scan_number(const char *text, enum key_kind kind, struct key *key);

/*
 * Take a CLOCK_MONOTONIC time in seconds, such as "81.5", off the start of @text.
 * Return: its length, or 0 if there is none or it is as large as a Unix time.
 */
size_t key_scan_time(const char *text, uint64_t *ns);

#endif /* KCG_KEY_H */
