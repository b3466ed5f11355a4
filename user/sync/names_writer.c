// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The format has the file replaced whole at each change. To keep that cheap,
 * each record's text is kept ready, and beside a module most ended workloads stay
 * out of the file, until the module goes and the file is all that readers have.
 */
#include <errno.h>

#include "base/alloc.h"
#include "base/str.h"
#include "model/names.h"
#include "model/snapshot.h"
#include "shared/clock.h"
#include "shared/util.h"
#include "sync/names_writer.h"

/* Beside a module, the whole cgroup tree is walked this seldom. */
#define WALK_MS 60000
/* On cgroup v1 a new container joins the hierarchies one by one. */
#define SETTLING_MS 10000
/* Ended workloads beyond the limit are forgotten in batches of this many. */
#define TRIM_BATCH 512

/* A record of the file, with what it is sorted by. */
struct line {
	uint32_t hierarchy; /* 0 for a workload */
	uint64_t id;
	char *text; /* NULL until it is needed */
};

struct entry {
	const struct kcgmap_workload *workload; /* NULL once it is forgotten */
	struct line line;
	struct line *cgroups; /* its own, in each hierarchy; they outlast their removal */
	size_t nr_cgroups;
	uint64_t live_in; /* the last version for which it was put as live */
	uint64_t end_number; /* the writer's nr_ends at its last change; 0 while it lives */
	int64_t settled_ms;
};

struct other {
	struct line line;
	int64_t workload; /* the live one that it is below, or 0 */
	bool seen;
};

static struct entry *find_entry(const struct names_writer *writer, int64_t id)
{
	return dict_find(&writer->entries, &id, sizeof(id));
}

static void drop_text(struct line *line)
{
	free(line->text);
	line->text = NULL;
}

static void drop_texts(struct entry *entry)
{
	drop_text(&entry->line);
	for (size_t i = 0; i < entry->nr_cgroups; i++)
		drop_text(&entry->cgroups[i]);
}

static void release_entry(void *value)
{
	struct entry *entry = value;

	drop_texts(entry);
	free(entry->cgroups);
	kcgmap_release(entry->workload);
	entry->workload = NULL;
}

static bool is_remembered(void *entry)
{
	return ((struct entry *)entry)->workload;
}

static void trim(struct names_writer *writer)
{
	if (writer->nr_ends < writer->nr_ends_trimmed + TRIM_BATCH)
		return;
	writer->nr_ends_trimmed = writer->nr_ends;
	for (size_t i = 0; i < writer->entries.count; i++) {
		struct entry *entry = dict_at(&writer->entries, i);

		if (entry->end_number && entry->end_number + KCG_NAMES_MAX_ENDED <= writer->nr_ends)
			release_entry(entry);
	}
	dict_retain(&writer->entries, is_remembered);
}

static void set_workload(struct names_writer *writer, struct entry *entry,
			 const struct kcgmap_workload *w)
{
	const struct kcgmap_workload *old = entry->workload;

	if (old && kcg_workload_equal(old, w))
		return;
	if (!has_ended(w) && (!old || has_ended(old)))
		entry->settled_ms = now_ms() + SETTLING_MS;
	entry->workload = names_keep(w);
	kcgmap_release(old);
	entry->end_number = has_ended(entry->workload) ? ++writer->nr_ends : 0;
	entry->line.id = entry->workload->id;
	drop_text(&entry->line);
	writer->changed = true;
}

/* Merge in @w, which may @replace these names. Return: NULL if its id is another path's. */
static struct entry *take(struct names_writer *writer, const struct kcgmap_workload *w,
			  unsigned int replace)
{
	int64_t id = kcg_workload_id(w->cgroup, strlen(w->cgroup));
	struct entry *entry = dict_get(&writer->entries, &id, sizeof(id), sizeof(*entry));
	struct kcgmap_workload merged = entry->workload ? *entry->workload : *w;

	if (strcmp(merged.cgroup, w->cgroup))
		return NULL;
	names_merge(&merged, w, NAMES_ALL, replace);
	merged.id = id;
	merged.flags |= w->flags & KCGMAP_WORKLOAD_VERIFIED;
	/* A path that is used again has an ended workload and a live one. */
	if (replace && !has_ended(w))
		kcg_set_end(&merged, 0);
	else if (has_ended(w) && !has_ended(&merged) && entry->live_in != writer->version)
		kcg_set_end(&merged, w->ended_ns);
	if (replace && !has_ended(w))
		entry->live_in = writer->version;
	set_workload(writer, entry, &merged);
	return entry;
}

/* The module knows a pod's own cgroup only if a thread has run there, but the fallback lists all. */
static void put_pod_of(struct names_writer *writer, const struct kcgmap_workload *container)
{
	struct kcgmap_workload pod = { .flags = container->flags & KCGMAP_WORKLOAD_VERIFIED,
				       .creator_uid = container->creator_uid,
				       .created_ns = container->created_ns };
	size_t len = pod_cgroup_len(container->cgroup);

	if (!len)
		return;
	names_merge(&pod, container, NAMES_OF_POD, 0);
	pod.cgroup = strndupa(container->cgroup, len);
	take(writer, &pod, NAMES_ALL);
}

void names_writer_put(struct names_writer *writer, const struct kcgmap_workload *w)
{
	take(writer, w, NAMES_ALL);
	if (writer->target.beside_module && w->container_id && !has_ended(w))
		put_pod_of(writer, w);
	trim(writer);
}

static void add_own_cgroup(struct names_writer *writer, struct entry *entry, uint32_t hierarchy,
			   uint64_t id)
{
	for (size_t i = 0; i < entry->nr_cgroups; i++)
		if (entry->cgroups[i].hierarchy == hierarchy && entry->cgroups[i].id == id)
			return;
	/* A path that is made again and again gets a new id each time. */
	if (entry->nr_cgroups == KCG_MAX_HIERARCHIES) {
		drop_text(&entry->cgroups[0]);
		memmove(entry->cgroups, entry->cgroups + 1,
			--entry->nr_cgroups * sizeof(*entry->cgroups));
	}
	entry->cgroups = xreallocarray(entry->cgroups, entry->nr_cgroups + 1,
				       sizeof(*entry->cgroups));
	entry->cgroups[entry->nr_cgroups++] = (struct line){ hierarchy, id, NULL };
	writer->changed = true;
}

static int by_end(const void *a, const void *b)
{
	const struct kcgmap_workload *const *x = a, *const *y = b;

	return KCG_COMPARE((*x)->ended_ns, (*y)->ended_ns);
}

/* Open a stream whose text stream_text() gives. */
struct stream {
	FILE *file;
	char *text;
	size_t len;
};

static FILE *stream_open(struct stream *stream)
{
	stream->file = open_memstream(&stream->text, &stream->len);
	if (!stream->file)
		out_of_memory();
	return stream->file;
}

static char *stream_text(struct stream *stream)
{
	if (ferror(stream->file) || fclose(stream->file))
		out_of_memory();
	return stream->text;
}

/* Start the file with what @said has, but keep a layout for which it has less evidence. */
static void set_head(struct names_writer *writer, struct kcg_names said)
{
	struct stream stream;
	char *head;

	if (said.layout < KCG_LAYOUT_POD_CGROUPS && said.layout < writer->node.layout) {
		said.node_root = writer->node.node_root;
		said.layout = writer->node.layout;
	}
	kcg_names_print_head(&said, stream_open(&stream));
	head = stream_text(&stream);
	if (!same_text(head, writer->head)) {
		set_string(&writer->head, "%s", head);
		kcg_names_free(&writer->node);
		if (kcg_names_parse(xasprintf("%s" KCG_NAMES_END, head), &writer->node))
			out_of_memory();
		memset(&writer->nodes, 0, sizeof(writer->nodes));
		if (writer->node.layout)
			kcg_nodes_tell(&writer->nodes, writer->node.node_root, writer->node.layout);
		writer->changed = true;
		writer->walk_due = 0;
	}
	free(head);
}

/* Take in what another writer has left. It only adds to what this one knows. */
static void read_file(struct names_writer *writer)
{
	const struct kcgmap_workload **order;
	struct kcg_names names;

	kcg_names_read(writer->target.path, &names);
	if (writer->node.layout < KCG_LAYOUT_POD_CGROUPS)
		set_head(writer, names);
	order = xcalloc(names.nr_workloads, sizeof(*order));
	for (size_t i = 0; i < names.nr_workloads; i++)
		order[i] = &names.workloads[i];
	qsort(order, names.nr_workloads, sizeof(*order), by_end);
	for (size_t i = 0; i < names.nr_workloads; i++)
		take(writer, order[i], 0);
	for (size_t i = 0; i < names.nr_cgroups; i++) {
		const struct kcg_named_cgroup *c = &names.cgroups[i];
		struct entry *entry = c->path ? NULL : find_entry(writer, c->workload);

		if (entry)
			add_own_cgroup(writer, entry, c->hierarchy, c->id);
	}
	free(order);
	kcg_names_free(&names);
}

void names_writer_begin(struct names_writer *writer, const struct names_target *target)
{
	struct kcg_names said = { .node_root = target->node_root,
				  .layout = target->layout,
				  .nr_strays = target->strays ? target->strays->count : 0 };
	struct stat st;

	writer->version++;
	if (target->beside_module != writer->target.beside_module ||
	    target->group != writer->target.group) {
		writer->changed = true;
		writer->walk_due = 0;
	}
	writer->target = *target;
	if (stat(target->path, &st)) {
		writer->changed = true;
	} else if (!kcg_same_file(&st, &writer->file)) {
		read_file(writer);
		writer->changed = true;
		writer->file = (struct stat){};
	}
	said.strays = xcalloc(said.nr_strays, sizeof(*said.strays));
	for (size_t i = 0; i < said.nr_strays; i++)
		said.strays[i] = target->strays->entries[i]->key;
	set_head(writer, said);
	free(said.strays);
}

static char *cgroup_text(const struct line *line, int64_t workload, const char *path)
{
	struct stream stream;

	kcg_names_print_cgroup(&(struct kcg_named_cgroup){ line->hierarchy, line->id, workload,
							   path },
			       stream_open(&stream));
	return stream_text(&stream);
}

static void add_other(struct names_writer *writer, const struct kcg_visit *cgroup, int64_t workload)
{
	char *key = xasprintf("%u %llu %lld %s", cgroup->hierarchy->id,
			      (unsigned long long)cgroup->id, (long long)workload, cgroup->path);
	struct other *other = dict_get_text(&writer->others, key, sizeof(*other));

	if (!other->line.text) {
		other->line = (struct line){ cgroup->hierarchy->id, cgroup->id, NULL };
		other->line.text = cgroup_text(&other->line, workload, cgroup->path);
		other->workload = workload;
		writer->changed = true;
	}
	other->seen = true;
	free(key);
}

static int visit(const struct kcg_visit *cgroup, void *context)
{
	struct names_writer *writer = context;
	struct kcg_identity identity;
	enum kcg_finding finding = kcg_names_judge(&writer->node, &writer->nodes, cgroup->path,
						   &identity);
	struct entry *entry;

	/* A cgroup whose answer isn't known gets no record. */
	if (finding == KCG_FOUND_NO_POD)
		add_other(writer, cgroup, 0);
	if (finding != KCG_FOUND_WORKLOAD)
		return 0;
	entry = find_entry(writer, kcg_workload_id(cgroup->path, identity.len));
	if (!entry || !kcg_path_below(cgroup->path, entry->workload->cgroup))
		return 0;
	if (cgroup->path[identity.len])
		add_other(writer, cgroup, entry->workload->id);
	else
		add_own_cgroup(writer, entry, cgroup->hierarchy->id, cgroup->id);
	return 0;
}

static void release_other(void *other)
{
	drop_text(&((struct other *)other)->line);
}

static bool was_seen(void *value)
{
	struct other *other = value;
	bool seen = other->seen;

	other->seen = false;
	if (!seen)
		release_other(other);
	return seen;
}

static int load_view(struct names_writer *writer)
{
	struct kcg_names names = {};
	int err;

	/* In a cgroup namespace, the cgroups that an earlier daemon recorded help to find the root. */
	if (kcg_namespace("cgroup") != KCG_INITIAL_CGROUP_NS)
		kcg_names_read(writer->target.path, &names);
	kcg_view_free(&writer->view);
	err = kcg_view_load(&writer->view, &names);
	kcg_names_free(&names);
	return err;
}

static int walk(struct names_writer *writer)
{
	int err = load_view(writer);
	size_t count;

	for (size_t i = 0; !err && i < writer->view.count; i++)
		err = kcg_walk(&writer->view.hierarchies[i], visit, writer);
	if (err)
		return err;
	count = writer->others.count;
	dict_retain(&writer->others, was_seen);
	writer->changed |= writer->others.count != count;
	writer->walk_due = writer->target.beside_module ? now_ms() + WALK_MS : 0;
	return 0;
}

/* Record @entry's own cgroups without a walk. Return: whether it has one. */
static bool look_for(struct names_writer *writer, struct entry *entry)
{
	bool found = false;

	for (size_t i = 0; i < writer->view.count; i++) {
		const struct kcg_hierarchy *h = &writer->view.hierarchies[i];
		char dir[PATH_MAX];
		struct stat st;

		if (kcg_mounted_path(h, entry->workload->cgroup, dir) && !stat(dir, &st)) {
			add_own_cgroup(writer, entry, h->id, st.st_ino);
			found = true;
		}
	}
	return found;
}

/* One that wasn't put this time has ended, unless its cgroup is still there. */
static void check_live(struct names_writer *writer, bool has_walked)
{
	int64_t now = now_ms();

	for (size_t i = 0; i < writer->entries.count; i++) {
		struct entry *entry = dict_at(&writer->entries, i);

		if (entry->end_number)
			continue;
		if (entry->live_in == writer->version) {
			if (!has_walked && now < entry->settled_ms &&
			    entry->nr_cgroups != writer->view.count)
				look_for(writer, entry);
		} else if (!look_for(writer, entry)) {
			struct kcgmap_workload ended = *entry->workload;

			kcg_set_end(&ended,
				    clock_ns(CLOCK_MONOTONIC) - kcg_time_offset("monotonic"));
			set_workload(writer, entry, &ended);
		}
	}
}

static bool belongs_in_file(const struct names_writer *writer, const struct entry *entry)
{
	uint64_t age = writer->nr_ends - entry->end_number;

	if (!entry->end_number)
		return true;
	return age < KCG_NAMES_MAX_ENDED &&
	       (!writer->target.beside_module || age < NAMES_RECENT_ENDED ||
		entry->end_number > writer->nr_ends_written);
}

struct lines {
	struct line *all; /* they borrow their texts */
	size_t count;
	size_t len;
};

static void add_line(struct lines *lines, const struct line *line)
{
	struct line *slot = kcg_grow(&lines->all, lines->count++, sizeof(*slot));

	if (!slot)
		out_of_memory();
	*slot = *line;
	lines->len += strlen(line->text);
}

static void add_entry(struct entry *entry, struct lines *workloads, struct lines *cgroups)
{
	if (!entry->line.text) {
		struct stream stream;

		kcg_names_print_workload(entry->workload, stream_open(&stream));
		entry->line.text = stream_text(&stream);
	}
	add_line(workloads, &entry->line);
	for (size_t i = 0; i < entry->nr_cgroups; i++) {
		struct line *line = &entry->cgroups[i];

		line->text = line->text ?: cgroup_text(line, entry->workload->id, NULL);
		add_line(cgroups, line);
	}
}

static int by_key(const void *a, const void *b)
{
	const struct line *x = a, *y = b;

	return KCG_COMPARE(x->hierarchy, y->hierarchy) ?: KCG_COMPARE(x->id, y->id);
}

/* Append @lines at @end and free them. Return: the new end. */
static char *join(char *end, struct lines *lines)
{
	if (lines->count)
		qsort(lines->all, lines->count, sizeof(*lines->all), by_key);
	/* A v1 cgroup that was renamed is there twice. Neither line may be believed. */
	for (size_t i = 0; i < lines->count; i++)
		if ((!i || by_key(&lines->all[i - 1], &lines->all[i])) &&
		    (i + 1 == lines->count || by_key(&lines->all[i], &lines->all[i + 1])))
			end = stpcpy(end, lines->all[i].text);
	free(lines->all);
	return end;
}

static char *compose(struct names_writer *writer)
{
	struct lines workloads = {}, cgroups = {};
	char *text;

	for (size_t i = 0; i < writer->entries.count; i++) {
		struct entry *entry = dict_at(&writer->entries, i);

		if (belongs_in_file(writer, entry))
			add_entry(entry, &workloads, &cgroups);
		else if (entry->line.text)
			drop_texts(entry);
	}
	for (size_t i = 0; i < writer->others.count; i++) {
		const struct other *other = dict_at(&writer->others, i);
		const struct entry *above = other->workload ? find_entry(writer, other->workload) :
							      NULL;

		if (!other->workload || (above && belongs_in_file(writer, above)))
			add_line(&cgroups, &other->line);
	}
	text = xmalloc(strlen(writer->head) + workloads.len + cgroups.len + sizeof(KCG_NAMES_END));
	strcpy(join(join(stpcpy(text, writer->head), &workloads), &cgroups), KCG_NAMES_END);
	return text;
}

int names_writer_end(struct names_writer *writer)
{
	const struct names_target *target = &writer->target;
	bool must_walk = now_ms() >= writer->walk_due;
	int result = must_walk ? walk(writer) : 0;
	char *text;

	if (result)
		return result;
	check_live(writer, must_walk);
	if (!writer->changed)
		return 0;
	text = compose(writer);
	/* Readers wake at each replacement, so another writer's file stays if it is right. */
	if (writer->file.st_ino || !file_already_says(target->path, target->group, text))
		result = replace_file(target->path, target->group, text) ?: 1;
	free(text);
	if (result < 0)
		return result;
	stat(target->path, &writer->file);
	writer->changed = false;
	writer->nr_ends_written = writer->nr_ends;
	return result;
}

void names_writer_free(struct names_writer *writer)
{
	dict_clear(&writer->entries, release_entry);
	dict_clear(&writer->others, release_other);
	kcg_view_free(&writer->view);
	kcg_names_free(&writer->node);
	free(writer->head);
	*writer = (struct names_writer){};
}
