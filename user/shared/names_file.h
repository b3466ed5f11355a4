/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The daemon publishes names in a file, and the library's /proc back end reads
 * them. docs/names-file.md gives the format, and sync/names_writer.c writes it.
 */
#ifndef KCG_NAMES_FILE_H
#define KCG_NAMES_FILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

#include "kcgmap.h"
#include "nodes.h"

#define KCG_NAMES_DIR "/run/kcgmap"
#define KCG_NAMES_PATH KCG_NAMES_DIR "/names"
#define KCG_NAMES_END "end\n"
/* Ended workloads beyond this many are left out, oldest first. */
#define KCG_NAMES_MAX_ENDED 4096

struct kcg_named_cgroup {
	uint32_t hierarchy;
	uint64_t id;
	int64_t workload; /* 0 for none */
	const char *path; /* NULL if it is the workload's own */
};

struct kcg_names {
	const char *node_root; /* NULL if @layout is unknown */
	enum kcg_layout layout;
	const char **strays; /* the cgroups of pods' containers whose paths show no pod */
	size_t nr_strays;
	struct kcgmap_workload *workloads; /* by rising id */
	size_t nr_workloads;
	struct kcg_named_cgroup *cgroups; /* by hierarchy, then id */
	size_t nr_cgroups;
	/* What the above point into. */
	char *text;
	struct kcgmap_label *labels;
};

/*
 * Return 0, -EPROTO for a newer format, -EBADMSG for a damaged file, -ESTALE
 * for one from another boot, or another negative errno. On failure @names is empty.
 */
int kcg_names_read(const char *path, struct kcg_names *names);
/* The same, but much cheaper, for a caller that wants only workload @id. */
int kcg_names_read_one(const char *path, int64_t id, struct kcg_names *names);
/* The same for @text from malloc(), which @names takes over. */
int kcg_names_parse(char *text, struct kcg_names *names);
/*
 * Read KCG_NAMES_PATH unless it is the @version that was read last, which starts
 * zeroed. A file that is missing, forbidden or damaged counts as no news.
 * Return: 1 if @names was filled, 0, or a negative errno that may pass.
 */
int kcg_names_read_newer(struct stat *version, struct kcg_names *names);
bool kcg_same_file(const struct stat *a, const struct stat *b);
void kcg_names_free(struct kcg_names *names);

/* Write @names, whose arrays must be sorted, in the file's format. */
void kcg_names_print(const struct kcg_names *names, FILE *out);
/* Its parts, in order. KCG_NAMES_END follows them. */
void kcg_names_print_head(const struct kcg_names *names, FILE *out);
void kcg_names_print_workload(const struct kcgmap_workload *w, FILE *out);
void kcg_names_print_cgroup(const struct kcg_named_cgroup *c, FILE *out);

/* kcg_nodes_judge() for the whole of @path, which isn't understood if it is one of the strays. */
enum kcg_finding kcg_names_judge(const struct kcg_names *names, const struct kcg_nodes *nodes,
				 const char *path, struct kcg_identity *identity);
const struct kcgmap_workload *kcg_names_workload(const struct kcg_names *names, int64_t id);
const struct kcg_named_cgroup *kcg_names_cgroup(const struct kcg_names *names, uint32_t hierarchy,
						uint64_t id);

/* The orders of the two arrays, for qsort(). */
int kcg_compare_workloads(const void *a, const void *b);
int kcg_compare_cgroups(const void *a, const void *b);

#endif /* KCG_NAMES_FILE_H */
