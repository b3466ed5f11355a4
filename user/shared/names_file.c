// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The names file's format: tab-separated records, one a line, escaped as /proc/kcgmap is. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "shared/names_file.h"
#include "shared/util.h"
#include "shared/workload.h"

#define MAGIC "kcgmap-names"
#define FORMAT 1
#define BOOT_ID_LEN 36

/* Each of these records has the node's root cgroup. */
static const char *const layout_records[] = {
	[KCG_LAYOUT_NO_KUBELET] = "no-kubelet",
	[KCG_LAYOUT_POD_CGROUPS] = "node",
	[KCG_LAYOUT_BARE] = "bare-node",
};

/* Cgroup ids and times mean nothing after a reboot, and /run isn't always a tmpfs. */
static void get_boot_id(char id[static BOOT_ID_LEN + 1])
{
	char *text;

	kcg_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &text);
	snprintf(id, BOOT_ID_LEN + 1, "%s", text ?: "-");
	free(text);
}

static void print_string(const char *s, FILE *out)
{
	fputc('\t', out);
	if (!s || !strcmp(s, "-")) {
		fputs(s ? "\\055" : "-", out);
		return;
	}
	for (; *s; s++) {
		unsigned char c = *s;

		if (c <= ' ' || c == '\\' || c == 0x7f)
			fprintf(out, "\\%03o", c);
		else
			fputc_unlocked(c, out);
	}
}

void kcg_names_print_workload(const struct kcgmap_workload *w, FILE *out)
{
	fprintf(out, "workload\t%" PRId64 "\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu64 "\t%" PRIu64,
		w->id, w->flags, w->creator_uid, w->created_ns, w->ended_ns);
	for (int i = 0; i < NR_FIELDS; i++)
		print_string(kcg_field(w, i), out);
	fputc('\n', out);
	for (size_t i = 0; i < w->nr_labels; i++) {
		fputs("label", out);
		print_string(w->labels[i].key, out);
		print_string(w->labels[i].value, out);
		fputc('\n', out);
	}
}

static void print_path_record(const char *kind, const char *path, FILE *out)
{
	fputs(kind, out);
	print_string(path, out);
	fputc('\n', out);
}

void kcg_names_print_head(const struct kcg_names *names, FILE *out)
{
	char boot_id[BOOT_ID_LEN + 1];

	get_boot_id(boot_id);
	fprintf(out, MAGIC "\t%d\t%s\n", FORMAT, boot_id);
	if (names->layout)
		print_path_record(layout_records[names->layout], names->node_root, out);
	for (size_t i = 0; i < names->nr_strays; i++)
		print_path_record("stray", names->strays[i], out);
}

void kcg_names_print_cgroup(const struct kcg_named_cgroup *c, FILE *out)
{
	fprintf(out, "cgroup\t%" PRIu32 "\t%" PRIu64 "\t%" PRId64, c->hierarchy, c->id,
		c->workload);
	print_string(c->path, out);
	fputc('\n', out);
}

void kcg_names_print(const struct kcg_names *names, FILE *out)
{
	kcg_names_print_head(names, out);
	for (size_t i = 0; i < names->nr_workloads; i++)
		kcg_names_print_workload(&names->workloads[i], out);
	for (size_t i = 0; i < names->nr_cgroups; i++)
		kcg_names_print_cgroup(&names->cgroups[i], out);
	fputs(KCG_NAMES_END, out);
}

static bool take_number(char **line, uint64_t max, uint64_t *value)
{
	return kcg_parse_u64(strsep(line, "\t"), value) && *value <= max;
}

static bool take_string(char **line, const char **value)
{
	char *field = strsep(line, "\t");

	if (field)
		*value = strcmp(field, "-") ? kcg_unescape(field) : NULL;
	return field;
}

static int parse_header(char *line)
{
	char boot_id[BOOT_ID_LEN + 1];
	uint64_t format;

	if (strcmp(strsep(&line, "\t"), MAGIC) || !take_number(&line, UINT64_MAX, &format))
		return -EBADMSG;
	if (format != FORMAT)
		return -EPROTO;
	if (!line)
		return -EBADMSG;
	get_boot_id(boot_id);
	line = strsep(&line, "\t");
	return strcmp(line, boot_id) && strcmp(line, "-") && strcmp(boot_id, "-") ? -ESTALE : 0;
}

static int parse_workload(char *line, struct kcg_names *names)
{
	struct kcgmap_workload *w = kcg_grow(&names->workloads, names->nr_workloads, sizeof(*w));
	uint64_t id, flags, uid;

	if (!w)
		return -ENOMEM;
	if (!take_number(&line, INT64_MAX, &id) || !take_number(&line, UINT32_MAX, &flags) ||
	    !take_number(&line, UINT32_MAX, &uid) ||
	    !take_number(&line, UINT64_MAX, &w->created_ns) ||
	    !take_number(&line, UINT64_MAX, &w->ended_ns))
		return -EBADMSG;
	w->id = id;
	w->flags = flags;
	w->creator_uid = uid;
	for (int i = 0; i < NR_FIELDS; i++)
		if (!take_string(&line, (const char **)((char *)w + kcg_fields[i].offset)))
			return -EBADMSG;
	if (!w->cgroup || w->id <= (names->nr_workloads ? w[-1].id : 0))
		return -EBADMSG;
	names->nr_workloads++;
	return 0;
}

static int parse_label(char *line, struct kcg_names *names, size_t *nr_labels)
{
	struct kcgmap_label *label = kcg_grow(&names->labels, *nr_labels, sizeof(*label));

	if (!label)
		return -ENOMEM;
	if (!names->nr_workloads || !take_string(&line, &label->key) ||
	    !take_string(&line, &label->value) || !label->key || !label->value)
		return -EBADMSG;
	names->workloads[names->nr_workloads - 1].nr_labels++;
	(*nr_labels)++;
	return 0;
}

static int parse_cgroup(char *line, struct kcg_names *names)
{
	struct kcg_named_cgroup *c = kcg_grow(&names->cgroups, names->nr_cgroups, sizeof(*c));
	uint64_t hierarchy, workload;

	if (!c)
		return -ENOMEM;
	if (!take_number(&line, UINT32_MAX, &hierarchy) ||
	    !take_number(&line, UINT64_MAX, &c->id) || !take_number(&line, INT64_MAX, &workload) ||
	    !take_string(&line, &c->path))
		return -EBADMSG;
	c->hierarchy = hierarchy;
	c->workload = workload;
	if (c->workload ? !kcg_names_workload(names, c->workload) : !c->path)
		return -EBADMSG;
	if (names->nr_cgroups && kcg_compare_cgroups(c - 1, c) >= 0)
		return -EBADMSG;
	names->nr_cgroups++;
	return 0;
}

static int parse_stray(char *line, struct kcg_names *names)
{
	const char **path = kcg_grow(&names->strays, names->nr_strays, sizeof(*path));

	if (!path)
		return -ENOMEM;
	if (!take_string(&line, path) || !*path)
		return -EBADMSG;
	names->nr_strays++;
	return 0;
}

static int parse_layout(const char *kind, char *line, struct kcg_names *names)
{
	for (int layout = KCG_LAYOUT_NO_KUBELET; layout <= KCG_LAYOUT_BARE; layout++) {
		if (strcmp(kind, layout_records[layout]))
			continue;
		if (!take_string(&line, &names->node_root))
			return -EBADMSG;
		names->layout = names->node_root ? layout : KCG_LAYOUT_UNKNOWN;
	}
	return 0;
}

/* Records and trailing fields that a later version may add are skipped. */
static int parse_records(char *rest, struct kcg_names *names)
{
	int err = parse_header(strsep(&rest, "\n"));
	size_t nr_labels = 0;

	while (!err && rest) {
		char *line = strsep(&rest, "\n");
		const char *kind = strsep(&line, "\t");

		if (!strcmp(kind, "workload"))
			err = parse_workload(line, names);
		else if (!strcmp(kind, "label"))
			err = parse_label(line, names, &nr_labels);
		else if (!strcmp(kind, "cgroup"))
			err = parse_cgroup(line, names);
		else if (!strcmp(kind, "stray"))
			err = parse_stray(line, names);
		else if (!strcmp(kind, "end"))
			return 0;
		else
			err = parse_layout(kind, line, names);
	}
	return err ?: -EBADMSG;
}

int kcg_names_parse(char *text, struct kcg_names *names)
{
	size_t first_label = 0;
	int err;

	*names = (struct kcg_names){ .text = text };
	err = parse_records(text, names);
	if (err) {
		kcg_names_free(names);
		return err;
	}
	for (size_t i = 0; i < names->nr_workloads; i++) {
		struct kcgmap_workload *w = &names->workloads[i];

		if (w->nr_labels)
			w->labels = &names->labels[first_label];
		first_label += w->nr_labels;
	}
	return 0;
}

int kcg_names_read(const char *path, struct kcg_names *names)
{
	char *text;
	int err = kcg_read_file(AT_FDCWD, path, &text);

	*names = (struct kcg_names){};
	return err ?: kcg_names_parse(text, names);
}

/* Cut all from @text but its first line and the records of workload @id, if it has those. */
static void keep_only(char *text, int64_t id)
{
	char start[sizeof("\nworkload\t-9223372036854775808\t")], *from, *to;

	snprintf(start, sizeof(start), "\nworkload\t%" PRId64 "\t", id);
	from = strstr(text, start);
	if (!from)
		return;
	to = strstr(from + 1, "\nworkload\t") ?: strstr(from, "\ncgroup\t");
	if (to)
		strcpy(to, "\n" KCG_NAMES_END);
	memmove(strchr(text, '\n'), from, strlen(from) + 1);
}

int kcg_names_read_one(const char *path, int64_t id, struct kcg_names *names)
{
	char *text;
	int err = kcg_read_file(AT_FDCWD, path, &text);

	*names = (struct kcg_names){};
	if (err)
		return err;
	keep_only(text, id);
	return kcg_names_parse(text, names);
}

bool kcg_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

int kcg_names_read_newer(struct stat *version, struct kcg_names *names)
{
	struct stat st;
	int err;

	if (stat(KCG_NAMES_PATH, &st) || kcg_same_file(&st, version))
		return 0;
	err = kcg_names_read(KCG_NAMES_PATH, names);
	if (err == -ENOMEM || err == -EMFILE || err == -ENFILE)
		return err;
	*version = st;
	return !err;
}

void kcg_names_free(struct kcg_names *names)
{
	free(names->workloads);
	free(names->cgroups);
	free(names->labels);
	free(names->strays);
	free(names->text);
	*names = (struct kcg_names){};
}

int kcg_compare_workloads(const void *a, const void *b)
{
	const struct kcgmap_workload *x = a, *y = b;

	return KCG_COMPARE(x->id, y->id);
}

int kcg_compare_cgroups(const void *a, const void *b)
{
	const struct kcg_named_cgroup *x = a, *y = b;

	return KCG_COMPARE(x->hierarchy, y->hierarchy) ?: KCG_COMPARE(x->id, y->id);
}

enum kcg_finding kcg_names_judge(const struct kcg_names *names, const struct kcg_nodes *nodes,
				 const char *path, struct kcg_identity *identity)
{
	enum kcg_finding finding = kcg_nodes_judge(nodes, path, strlen(path), true, identity);

	for (size_t i = 0; finding == KCG_FOUND_NO_POD && i < names->nr_strays; i++)
		if (kcg_path_below(path, names->strays[i]))
			finding = KCG_FOUND_NOT_UNDERSTOOD;
	return finding;
}

const struct kcgmap_workload *kcg_names_workload(const struct kcg_names *names, int64_t id)
{
	struct kcgmap_workload key = { .id = id };

	if (!names->nr_workloads)
		return NULL;
	return bsearch(&key, names->workloads, names->nr_workloads, sizeof(key),
		       kcg_compare_workloads);
}

const struct kcg_named_cgroup *kcg_names_cgroup(const struct kcg_names *names, uint32_t hierarchy,
						uint64_t id)
{
	struct kcg_named_cgroup key = { .hierarchy = hierarchy, .id = id };

	if (!names->nr_cgroups)
		return NULL;
	return bsearch(&key, names->cgroups, names->nr_cgroups, sizeof(key), kcg_compare_cgroups);
}
