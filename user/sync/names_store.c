// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/alloc.h"
#include "model/names.h"
#include "shared/util.h"
#include "sync/names_store.h"

/* Return: a copy of @line's text in the last version, or NULL if that can't be read. */
static char *read_line(const struct names_store *store, const struct line *line)
{
	char *text = xcalloc(1, line->len + 1);

	/* Lines are mostly read in their order, which then takes no system call for each. */
	if ((ftello(store->file) == line->offset || !fseeko(store->file, line->offset, SEEK_SET)) &&
	    fread(text, line->len, 1, store->file))
		return text;
	free(text);
	return NULL;
}

const struct kcgmap_workload *names_store_describe(const struct names_store *store,
						   const struct stored_workload *w)
{
	char *saved = w->line.offset ? read_line(store, &w->line) : NULL;
	const struct kcgmap_workload *description = NULL;
	struct kcg_names names;

	if (!saved && !w->unsaved)
		return NULL;
	if (!kcg_names_parse(xasprintf("%s%s" KCG_NAMES_END, store->head, saved ?: w->unsaved),
			     &names) &&
	    names.nr_workloads)
		description = names_keep(names.workloads);
	kcg_names_free(&names);
	free(saved);
	return description;
}

void names_store_set(struct stored_workload *w, const struct kcgmap_workload *description)
{
	size_t len;
	FILE *out;

	free(w->unsaved);
	out = open_memstream(&w->unsaved, &len);
	if (!out)
		out_of_memory();
	kcg_names_print_workload(description, out);
	if (fclose(out))
		out_of_memory();
	w->line.offset = 0;
}

void line_list_add(struct line_list *list, struct line *line)
{
	struct line **slot;

	if (line->is_listed)
		return;
	slot = kcg_grow(&list->lines, list->count++, sizeof(*slot));
	if (!slot)
		out_of_memory();
	*slot = line;
	line->is_listed = true;
}

static void list_all(struct line_list *list, const struct dict *lines)
{
	list->count = 0;
	for (size_t i = 0; i < lines->count; i++) {
		struct line *line = dict_at(lines, i);

		line->is_listed = false;
		line_list_add(list, line);
	}
}

void names_store_list_all(struct names_store *store)
{
	list_all(&store->listed_workloads, &store->workloads);
	list_all(&store->listed_cgroups, &store->cgroups);
}

bool names_store_is_damaged(const struct names_store *store)
{
	struct stat st;

	return store->file && !fstat(fileno(store->file), &st) &&
	       (st.st_size != store->as_written.st_size ||
		memcmp(&st.st_mtim, &store->as_written.st_mtim, sizeof(st.st_mtim)));
}

static int by_key(const void *a, const void *b)
{
	const struct line *x = *(struct line *const *)a, *y = *(struct line *const *)b;

	return KCG_COMPARE(x->hierarchy, y->hierarchy) ?: KCG_COMPARE(x->id, y->id);
}

/* New records are at the end, so this sorts only those and merges them in. */
static void sort(struct line_list *lines)
{
	struct line **all = lines->lines, **added;
	size_t nr_old = 1, nr_added;

	while (nr_old < lines->count && by_key(&all[nr_old - 1], &all[nr_old]) < 0)
		nr_old++;
	if (nr_old >= lines->count)
		return;
	nr_added = lines->count - nr_old;
	added = memcpy(xcalloc(nr_added, sizeof(*added)), all + nr_old, nr_added * sizeof(*added));
	qsort(added, nr_added, sizeof(*added), by_key);
	for (size_t i = lines->count; nr_added;)
		all[--i] = nr_old && by_key(&all[nr_old - 1], &added[nr_added - 1]) > 0 ?
				   all[--nr_old] :
				   added[--nr_added];
	free(added);
}

struct copy {
	const struct names_store *store;
	FILE *out;
	off_t from, to; /* the run of the last version that is yet to be copied */
	int err;
};

static void copy_run(struct copy *copy)
{
	while (copy->from < copy->to && !copy->err) {
		ssize_t len = fflush(copy->out) ?
				      -1 :
				      sendfile(fileno(copy->out), fileno(copy->store->file),
					       &copy->from, copy->to - copy->from);

		if (len <= 0)
			copy->err = len ? -errno : -EIO;
	}
}

static void print_workload(const struct line *line, FILE *out)
{
	fputs(((const struct stored_workload *)line)->unsaved, out);
}

static void print_cgroup(const struct line *line, FILE *out)
{
	const struct stored_cgroup *c = (const void *)line;

	kcg_names_print_cgroup(&(struct kcg_named_cgroup){ line->hierarchy, line->id,
							   c->workload ? c->workload->line.id : 0,
							   c->path },
			       out);
}

static void print_lines(struct copy *copy, struct line_list *lines,
			void (*print)(const struct line *, FILE *))
{
	sort(lines);
	for (size_t i = 0; i < lines->count && !copy->err; i++) {
		struct line *line = lines->lines[i];
		off_t before;

		if (!line->is_wanted)
			continue;
		if (!line->offset || line->offset != copy->to) {
			copy_run(copy);
			copy->from = copy->to = line->offset;
		}
		if (line->offset) {
			copy->to += line->len;
			continue;
		}
		before = ftello(copy->out);
		print(line, copy->out);
		line->len = ftello(copy->out) - before;
		if (ferror(copy->out))
			copy->err = -errno;
	}
}

int names_store_print(struct names_store *store, FILE *out)
{
	struct copy copy = { .store = store, .out = out };

	fputs(store->head, out);
	print_lines(&copy, &store->listed_workloads, print_workload);
	print_lines(&copy, &store->listed_cgroups, print_cgroup);
	copy_run(&copy);
	fputs(KCG_NAMES_END, out);
	return copy.err ?: fflush(out) ? -errno : 0;
}

static void place_lines(struct line_list *list, off_t *next)
{
	size_t count = list->count;

	list->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct line *line = list->lines[i];

		line->is_listed = line->is_wanted;
		line->offset = line->is_wanted ? *next : 0;
		if (line->is_wanted) {
			*next += line->len;
			list->lines[list->count++] = line;
		}
	}
}

void names_store_adopt(struct names_store *store, FILE *file)
{
	off_t start = strlen(store->head);

	for (size_t i = 0; i < store->listed_workloads.count; i++) {
		struct stored_workload *w = (void *)store->listed_workloads.lines[i];

		/* One that leaves the file may be wanted again. */
		if (!w->line.is_wanted && w->line.offset) {
			w->unsaved = read_line(store, &w->line);
		} else if (w->line.is_wanted && w->unsaved) {
			free(w->unsaved);
			w->unsaved = NULL;
		}
	}
	place_lines(&store->listed_workloads, &start);
	place_lines(&store->listed_cgroups, &start);
	if (store->file)
		fclose(store->file);
	store->file = file;
	fstat(fileno(file), &store->as_written);
}

static void release_workload(void *w)
{
	free(((struct stored_workload *)w)->unsaved);
}

static void release_cgroup(void *cgroup)
{
	free(((struct stored_cgroup *)cgroup)->path);
}

void names_store_free(struct names_store *store)
{
	dict_clear(&store->workloads, release_workload);
	dict_clear(&store->cgroups, release_cgroup);
	if (store->file)
		fclose(store->file);
	free(store->head);
	free(store->listed_workloads.lines);
	free(store->listed_cgroups.lines);
}
