// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What belongs in the names file. Beside a module most ended workloads stay out
 * of it, until the module goes and the file is all that readers have.
 */
#include <errno.h>

#include "base/alloc.h"
#include "base/str.h"
#include "model/names.h"
#include "model/snapshot.h"
#include "shared/clock.h"
#include "shared/util.h"
#include "sync/names_writer.h"

/* Beside a table, the whole cgroup tree is walked this seldom. */
#define WALK_MS 60000
/* On cgroup v1 a container joins the hierarchies one by one, and a pod outlasts its containers. */
#define WATCH_MS 10000
/* Beside a table, an end alone waits this long for another change to be written with. */
#define ENDS_MS 3000
/* Ended workloads beyond the limit are forgotten in batches of this many. */
#define TRIM_BATCH 512
/* After this many changes, a version that isn't published gets them out of memory. */
#define MAX_UNSAVED 1024

static bool is_beside_table(const struct names_writer *writer)
{
	return writer->target.beside_module || writer->target.beside_bpf;
}

static struct stored_workload *find(const struct names_writer *writer, const char *path, size_t len)
{
	int64_t id = kcg_workload_id(path, len);

	return dict_find(&writer->store.workloads, &id, sizeof(id));
}

static void watch(struct names_writer *writer, const struct stored_workload *w)
{
	*(int64_t *)dict_get(&writer->watched, &w->line.id, sizeof(w->line.id),
			     sizeof(int64_t)) = now_ms() + WATCH_MS;
}

/* @old may be NULL. */
static void set_description(struct names_writer *writer, struct stored_workload *w,
			    const struct kcgmap_workload *old,
			    const struct kcgmap_workload *description)
{
	if (old && has_ended(description) && names_equal(old, description) &&
	    is_beside_table(writer))
		writer->ends_due = writer->ends_due ?: now_ms() + ENDS_MS;
	else
		writer->changed = true;
	names_store_set(w, description);
	writer->nr_unsaved++;
	/* If it had left the file, its cgroups have too. */
	if (!w->line.is_listed && w->nr_cgroups)
		names_store_list_all(&writer->store);
	line_list_add(&writer->store.listed_workloads, &w->line);
	w->end_number = has_ended(description) ? ++writer->nr_ends : 0;
}

/* Merge in @from, which may @replace these names. Return: NULL if its id is another path's. */
static struct stored_workload *take(struct names_writer *writer, const struct kcgmap_workload *from,
				    unsigned int replace)
{
	int64_t id = kcg_workload_id(from->cgroup, strlen(from->cgroup));
	struct stored_workload *w = dict_get(&writer->store.workloads, &id, sizeof(id), sizeof(*w));
	const struct kcgmap_workload *old = names_store_describe(&writer->store, w);
	struct kcgmap_workload merged = old ? *old : *from;

	if (strcmp(merged.cgroup, from->cgroup)) {
		kcgmap_release(old);
		return NULL;
	}
	names_merge(&merged, from, NAMES_ALL, replace);
	w->line.id = merged.id = id;
	merged.flags |= from->flags & KCGMAP_WORKLOAD_VERIFIED;
	if (replace && !has_ended(from)) {
		kcg_set_end(&merged, 0);
		w->is_vouched = true;
		w->live_id = from->id;
	} else if (has_ended(from) && (!w->is_vouched || w->live_id == from->id)) {
		/* Otherwise the path is in use again, and @from is its earlier workload. */
		kcg_set_end(&merged, merged.ended_ns ?: from->ended_ns);
		w->is_vouched = false;
	}
	if (replace && !has_ended(&merged) && (!old || has_ended(old)))
		watch(writer, w);
	if (!old || !kcg_workload_equal(old, &merged))
		set_description(writer, w, old, &merged);
	kcgmap_release(old);
	return w;
}

/* A table knows a pod's own cgroup only if a thread has run there, but /proc's readers list all. */
static void put_pod_of(struct names_writer *writer, const struct kcgmap_workload *container)
{
	struct kcgmap_workload pod = { .flags = container->flags & KCGMAP_WORKLOAD_VERIFIED,
				       .creator_uid = container->creator_uid,
				       .created_ns = container->created_ns };
	size_t len = pod_cgroup_len(container->cgroup);
	struct stored_workload *w = find(writer, container->cgroup, len);

	if (len && !has_ended(container)) {
		names_merge(&pod, container, NAMES_OF_POD, 0);
		pod.cgroup = strndupa(container->cgroup, len);
		pod.id = w ? w->live_id : 0;
		take(writer, &pod, NAMES_ALL);
	} else if (w && !w->end_number) {
		w->is_vouched = false;
		watch(writer, w);
	}
}

static bool keep_cgroup(void *value)
{
	struct stored_cgroup *cgroup = value;
	bool keep = (!cgroup->workload || cgroup->workload->line.id) && cgroup->is_seen;

	if (!keep)
		free(cgroup->path);
	return keep;
}

static bool keep_workload(void *value)
{
	const struct stored_workload *w = value;

	if (!w->line.id)
		free(w->unsaved);
	return w->line.id;
}

static void trim(struct names_writer *writer)
{
	if (writer->nr_ends < writer->nr_ends_trimmed + TRIM_BATCH)
		return;
	writer->nr_ends_trimmed = writer->nr_ends;
	for (size_t i = 0; i < writer->store.workloads.count; i++) {
		struct stored_workload *w = dict_at(&writer->store.workloads, i);

		if (w->end_number && w->end_number + KCG_NAMES_MAX_ENDED <= writer->nr_ends)
			w->line.id = 0;
	}
	dict_retain(&writer->store.cgroups, keep_cgroup);
	dict_retain(&writer->store.workloads, keep_workload);
	names_store_list_all(&writer->store);
}

/* A path that is made again and again gets a new id each time, and the oldest gives way. */
static void drop_oldest_cgroup(struct names_writer *writer, struct stored_workload *w)
{
	for (size_t i = 0; i < writer->store.cgroups.count; i++) {
		struct stored_cgroup *cgroup = dict_at(&writer->store.cgroups, i);

		if (cgroup->workload == w && !cgroup->path && cgroup->is_seen) {
			cgroup->is_seen = false;
			w->nr_cgroups--;
			return;
		}
	}
}

/* @path is NULL for @w's own cgroup, and @w for a cgroup in no pod. */
static void add_cgroup(struct names_writer *writer, uint32_t hierarchy, uint64_t id,
		       struct stored_workload *w, const char *path)
{
	const uint64_t key[] = { id, hierarchy };
	struct stored_cgroup *cgroup = dict_get(&writer->store.cgroups, key, sizeof(key),
						sizeof(*cgroup));

	if (cgroup->workload != w || !same_text(cgroup->path, path)) {
		/* After a v1 rename the id may stand for either workload, so it is left out. */
		cgroup->is_renamed |= cgroup->workload && !cgroup->path;
		if (!path && w->nr_cgroups++ >= KCG_MAX_HIERARCHIES)
			drop_oldest_cgroup(writer, w);
		cgroup->line.id = id;
		cgroup->line.hierarchy = hierarchy;
		cgroup->line.offset = 0;
		cgroup->workload = w;
		free(cgroup->path);
		cgroup->path = xstrdup(path);
		writer->changed = true;
	}
	cgroup->is_seen = true;
	line_list_add(&writer->store.listed_cgroups, &cgroup->line);
}

static int by_end(const void *a, const void *b)
{
	const struct kcgmap_workload *const *x = a, *const *y = b;

	return KCG_COMPARE((*x)->ended_ns, (*y)->ended_ns);
}

/* Start the file with what @said has, but keep a layout for which it has less evidence. */
static void set_head(struct names_writer *writer, struct kcg_names said)
{
	char *head = NULL;
	size_t len;
	FILE *out = open_memstream(&head, &len);

	if (!out)
		out_of_memory();
	if (said.layout < KCG_LAYOUT_POD_CGROUPS && said.layout < writer->node.layout) {
		said.node_root = writer->node.node_root;
		said.layout = writer->node.layout;
	}
	kcg_names_print_head(&said, out);
	if (fclose(out))
		out_of_memory();
	if (!same_text(head, writer->store.head)) {
		set_string(&writer->store.head, "%s", head);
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

/* Take in what another writer has left at @path. It only adds to what this one knows. */
static int read_file(struct names_writer *writer, const char *path)
{
	const struct kcgmap_workload **order;
	struct kcg_names names;
	struct stat st = {};
	int err;

	if (!stat(path, &st) && kcg_same_file(&st, &writer->file))
		return 0;
	err = kcg_names_read(path, &names);
	if (err == -ENOMEM || err == -EMFILE || err == -ENFILE)
		return err;
	if (!err && writer->node.layout < KCG_LAYOUT_POD_CGROUPS)
		set_head(writer, names);
	order = xcalloc(names.nr_workloads, sizeof(*order));
	for (size_t i = 0; i < names.nr_workloads; i++)
		order[i] = &names.workloads[i];
	qsort(order, names.nr_workloads, sizeof(*order), by_end);
	for (size_t i = 0; i < names.nr_workloads; i++)
		take(writer, order[i], 0);
	for (size_t i = 0; i < names.nr_cgroups; i++) {
		const struct kcg_named_cgroup *c = &names.cgroups[i];
		struct stored_workload *w = dict_find(&writer->store.workloads, &c->workload,
						      sizeof(c->workload));

		if (w && !c->path)
			add_cgroup(writer, c->hierarchy, c->id, w, NULL);
	}
	free(order);
	kcg_names_free(&names);
	writer->file = st;
	writer->is_ours = false;
	writer->changed = true;
	return 0;
}

bool names_writer_begin(struct names_writer *writer, const struct names_target *target)
{
	struct kcg_names said = { .node_root = target->node_root,
				  .layout = target->layout,
				  .nr_strays = target->strays ? target->strays->count : 0 };
	bool is_whole = !names_store_is_damaged(&writer->store);
	bool has_moved = target->beside_module != writer->target.beside_module ||
			 target->beside_bpf != writer->target.beside_bpf;

	if (!is_whole)
		names_writer_free(writer);
	if (has_moved || target->group != writer->target.group) {
		writer->changed = true;
		writer->walk_due = 0;
	}
	/* Another back end has other ids, and may never tell of a workload's end. */
	for (size_t i = 0; has_moved && i < writer->store.workloads.count; i++)
		((struct stored_workload *)dict_at(&writer->store.workloads, i))->is_vouched =
			false;
	if (has_moved)
		names_store_list_all(&writer->store);
	writer->target = *target;
	read_file(writer, target->path);
	said.strays = xcalloc(said.nr_strays, sizeof(*said.strays));
	for (size_t i = 0; i < said.nr_strays; i++)
		said.strays[i] = target->strays->entries[i]->key;
	set_head(writer, said);
	free(said.strays);
	return is_whole;
}

void names_writer_put_cgroup(struct names_writer *writer, uint32_t hierarchy, uint64_t id,
			     const char *path)
{
	struct kcg_identity identity;
	enum kcg_finding finding = kcg_names_judge(&writer->node, &writer->nodes, path, &identity);
	struct stored_workload *w;

	/* A cgroup whose answer isn't known gets no record. */
	if (finding == KCG_FOUND_NO_POD) {
		add_cgroup(writer, hierarchy, id, NULL, path);
	} else if (finding == KCG_FOUND_WORKLOAD && (w = find(writer, path, identity.len))) {
		add_cgroup(writer, hierarchy, id, w, path[identity.len] ? path : NULL);
		w->is_seen = true;
	}
}

static int visit(const struct kcg_visit *cgroup, void *writer)
{
	names_writer_put_cgroup(writer, cgroup->hierarchy->id, cgroup->id, cgroup->path);
	return 0;
}

/* Record @w's own cgroups without a walk, or end it if it has lost them. */
static void look_for(struct names_writer *writer, struct stored_workload *w)
{
	const struct kcgmap_workload *description = names_store_describe(&writer->store, w);
	bool is_gone = description && (w->nr_cgroups || !w->is_vouched);

	for (size_t i = 0; description && i < writer->view.count; i++) {
		const struct kcg_hierarchy *h = &writer->view.hierarchies[i];
		char dir[PATH_MAX];
		struct stat st;

		if (kcg_mounted_path(h, description->cgroup, dir) && !stat(dir, &st)) {
			add_cgroup(writer, h->id, st.st_ino, w, NULL);
			is_gone = false;
		}
	}
	if (is_gone) {
		struct kcgmap_workload ended = *description;

		kcg_set_end(&ended, clock_ns(CLOCK_MONOTONIC) - kcg_time_offset("monotonic"));
		set_description(writer, w, description, &ended);
	}
	kcgmap_release(description);
}

static int load_view(struct names_writer *writer)
{
	struct kcg_names names = {};
	int err;

	/* In a cgroup namespace, the cgroups that an earlier daemon recorded help to find the root. */
	if (kcg_namespace("cgroup") != KCG_INITIAL_CGROUP_NS)
		kcg_names_read(writer->target.path, &names);
	kcg_cgroup_view_free(&writer->view);
	err = kcg_cgroup_view_load(&writer->view, &names);
	kcg_names_free(&names);
	return err;
}

static int walk(struct names_writer *writer)
{
	struct names_store *store = &writer->store;
	int err = load_view(writer);
	bool any_gone = false;

	for (size_t i = 0; i < store->cgroups.count; i++) {
		struct stored_cgroup *cgroup = dict_at(&store->cgroups, i);

		cgroup->is_seen &= !cgroup->path;
	}
	for (size_t i = 0; !err && i < writer->view.count; i++)
		err = kcg_walk(&writer->view.hierarchies[i], visit, writer);
	if (err)
		return err;
	for (size_t i = 0; i < store->workloads.count; i++) {
		struct stored_workload *w = dict_at(&store->workloads, i);

		if (!w->is_seen && !w->end_number)
			look_for(writer, w);
		w->is_seen = false;
	}
	for (size_t i = 0; i < store->cgroups.count; i++)
		any_gone |= !((struct stored_cgroup *)dict_at(&store->cgroups, i))->is_seen;
	if (any_gone) {
		dict_retain(&store->cgroups, keep_cgroup);
		names_store_list_all(store);
		writer->changed = true;
	}
	if (is_beside_table(writer))
		writer->walk_due = now_ms() + WALK_MS;
	return 0;
}

static void look_for_watched(struct names_writer *writer)
{
	for (size_t i = writer->watched.count; i--;) {
		const struct dict_entry *entry = writer->watched.entries[i];
		struct stored_workload *w = dict_find(&writer->store.workloads, entry->key,
						      entry->len);
		bool is_settled = !w || w->end_number ||
				  (w->is_vouched && w->nr_cgroups == writer->view.count);

		if (!is_settled)
			look_for(writer, w);
		if (is_settled || now_ms() >= (int64_t)entry->value[0])
			dict_remove(&writer->watched, entry->key, entry->len);
	}
}

static void choose_lines(struct names_writer *writer)
{
	uint64_t kept = writer->target.beside_module ? NAMES_RECENT_ENDED : KCG_NAMES_MAX_ENDED;

	for (size_t i = 0; i < writer->store.listed_workloads.count; i++) {
		struct stored_workload *w = (void *)writer->store.listed_workloads.lines[i];
		uint64_t age = writer->nr_ends - w->end_number;

		w->line.is_wanted =
			(w->unsaved || w->line.offset) &&
			(!w->end_number || age < kept ||
			 (age < KCG_NAMES_MAX_ENDED && w->end_number > writer->nr_ends_written));
	}
	for (size_t i = 0; i < writer->store.listed_cgroups.count; i++) {
		struct stored_cgroup *cgroup = (void *)writer->store.listed_cgroups.lines[i];

		cgroup->line.is_wanted = cgroup->is_seen && !cgroup->is_renamed &&
					 (!cgroup->workload || cgroup->workload->line.is_wanted);
	}
}

/* Write a version beside @path, and with @publish put it there. Return: whether it was, or an errno. */
static int write_version(struct names_writer *writer, const char *path, gid_t group, bool publish)
{
	struct replacement next;
	int err = replacement_open(&next, path, group);
	FILE *kept;

	writer->nr_unsaved = 0;
	if (err)
		return err;
	/* One that stayed open for writing would keep its file system from being made read-only. */
	kept = fopen(next.temporary, "re");
	err = kept ? 0 : -errno;
	choose_lines(writer);
	err = err ?: names_store_print(&writer->store, next.file);
	/* Readers wake at each replacement, so another writer's file stays if it is right. */
	publish &= !err && (writer->is_ours || !file_is_like(path, kept));
	err = replacement_finish(&next, publish ? path : NULL) ?: err;
	if (!err)
		names_store_adopt(&writer->store, kept);
	else if (kept)
		fclose(kept);
	return err ?: publish;
}

void names_writer_put(struct names_writer *writer, const struct kcgmap_workload *w)
{
	take(writer, w, NAMES_ALL);
	if (is_beside_table(writer) && w->container_id)
		put_pod_of(writer, w);
	trim(writer);
	if (writer->nr_unsaved >= MAX_UNSAVED)
		write_version(writer, writer->target.path, NO_GROUP, false);
}

void names_writer_take_over(struct names_writer *writer, const char *path)
{
	if (!read_file(writer, path) && writer->store.workloads.count)
		write_version(writer, path, NO_GROUP, false);
}

int names_writer_end(struct names_writer *writer)
{
	const struct names_target *target = &writer->target;
	/* What another writer has left must not be replaced unread. */
	int result = read_file(writer, target->path);

	if (!result && now_ms() >= writer->walk_due)
		result = walk(writer);
	if (result)
		return result;
	look_for_watched(writer);
	if (!writer->changed && (!writer->ends_due || now_ms() < writer->ends_due))
		return 0;
	result = write_version(writer, target->path, target->group, true);
	if (result < 0)
		return result;
	stat(target->path, &writer->file);
	writer->is_ours = true;
	writer->changed = false;
	writer->ends_due = 0;
	writer->nr_ends_written = writer->nr_ends;
	return result;
}

void names_writer_free(struct names_writer *writer)
{
	names_store_free(&writer->store);
	dict_clear(&writer->watched, NULL);
	kcg_cgroup_view_free(&writer->view);
	kcg_names_free(&writer->node);
	*writer = (struct names_writer){};
}
