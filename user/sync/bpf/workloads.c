// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "model/names.h"
#include "shared/bpf_files.h"
#include "shared/view.h"
#include "sync/bpf/workloads.h"
#include "sync/replace.h"

#define MAX_PENDING_FILES 16
#define HIERARCHY_OF(cgroup) ((cgroup) & ((1U << KCGMAP_HIERARCHY_BITS) - 1))
#define SLOT_OF(id) ((uint32_t)(id)&KCGMAP_SLOT_MASK)

struct table_record {
	TAILQ_ENTRY(table_record) link; /* among the live, or the ended of its pool */
	struct table_record *same_hash; /* the next live one in @by_path */
	const struct kcgmap_workload *unsaved; /* a description that its file doesn't have yet */
	int64_t id;
	uint64_t ended_ns;
	uint32_t creator;
	bool is_pending; /* it has changed since its file was written */
	/* While it is live: its cgroup in each hierarchy where it has been seen. */
	unsigned int nr_cgroups;
	uint64_t *cgroups;
	char path[];
};

static struct pool *pool_of(struct workloads *workloads, const struct table_record *record)
{
	return SLOT_OF(record->id) < FIRST_FOREIGN_WORKLOAD ? &workloads->node :
							      &workloads->foreign;
}

static char *file_of(const struct workloads *workloads, uint32_t slot)
{
	return xasprintf("%s/%u", workloads->dir, slot / KCG_SLOTS_PER_FILE);
}

/* The record has the last word on what a description says about the workload's end. */
static void add_row(struct kcg_names *rows, const struct table_record *record,
		    const struct kcgmap_workload *description)
{
	struct kcgmap_workload *row = &rows->workloads[rows->nr_workloads++];

	*row = *description;
	row->ended_ns = record->ended_ns;
	row->flags &= ~KCGMAP_WORKLOAD_ENDED;
	row->flags |= record->ended_ns ? KCGMAP_WORKLOAD_ENDED : 0;
	for (unsigned int i = 0; i < record->nr_cgroups; i++)
		rows->cgroups[rows->nr_cgroups++] = (struct kcg_named_cgroup){
			.hierarchy = HIERARCHY_OF(record->cgroups[i]),
			.id = record->cgroups[i] >> KCGMAP_HIERARCHY_BITS,
			.workload = record->id,
		};
}

static int write_rows(const char *path, gid_t group, struct kcg_names *rows)
{
	struct replacement next;
	int err = replacement_open(&next, path, group);

	if (err)
		return err;
	qsort(rows->workloads, rows->nr_workloads, sizeof(*rows->workloads), kcg_compare_workloads);
	qsort(rows->cgroups, rows->nr_cgroups, sizeof(*rows->cgroups), kcg_compare_cgroups);
	kcg_names_print(rows, next.file);
	return replacement_finish(&next, path);
}

static void log_change(struct workloads *workloads, int64_t id)
{
	struct objects *objects = workloads->objects;

	set_cell(objects, HEADER_CELL(nr_live),
		 workloads->node.nr_live + workloads->foreign.nr_live);
	set_cell(objects, HEADER_CELL(nr_ended), workloads->nr_ended);
	set_cell(objects, HEADER_CELL(nr_recycled), workloads->nr_recycled);
	objects_log_change(objects, id);
	workloads->changed = true;
}

/* Whether kcg_names_read() failed for the file's own fault, so that trying again is no use. */
static bool is_lost(int err)
{
	return err == -ENOENT || err == -EBADMSG || err == -EPROTO || err == -ESTALE;
}

/* Write the file whose slots start at @first, and then show its changes in the table. */
static int save(struct workloads *workloads, uint32_t first)
{
	struct kcg_named_cgroup cgroups[KCG_SLOTS_PER_FILE * KCG_MAX_HIERARCHIES];
	struct kcgmap_workload descriptions[KCG_SLOTS_PER_FILE];
	struct kcg_names old, rows = { .workloads = descriptions, .cgroups = cgroups };
	struct table_record **records = &workloads->by_slot[first];
	char *path = file_of(workloads, first);
	int read_err = kcg_names_read(path, &old), err = 0;

	for (int i = 0; i < KCG_SLOTS_PER_FILE; i++) {
		const struct kcgmap_workload *description =
			records[i] ?
				records[i]->unsaved ?: kcg_names_workload(&old, records[i]->id) :
				NULL;

		if (description)
			add_row(&rows, records[i], description);
		else if (records[i])
			err = read_err && !is_lost(read_err) ? read_err : -EBADMSG;
	}
	err = err ?: write_rows(path, workloads->group, &rows);
	kcg_names_free(&old);
	free(path);
	for (int i = 0; !err && i < KCG_SLOTS_PER_FILE; i++) {
		if (!records[i] || !records[i]->is_pending)
			continue;
		kcgmap_release(records[i]->unsaved);
		records[i]->unsaved = NULL;
		records[i]->is_pending = false;
		set_slot(workloads->objects, first + i, records[i]->id);
		log_change(workloads, records[i]->id);
	}
	return err;
}

static void save_pending(struct workloads *workloads)
{
	struct dict *files = &workloads->pending_files;

	workloads->err = 0;
	for (size_t i = 0; i < files->count && !workloads->err; i++) {
		uint32_t *first = dict_at(files, i);

		workloads->err = *first ? save(workloads, *first) : 0;
		if (!workloads->err)
			*first = 0;
	}
	if (!workloads->err)
		dict_clear(files, NULL);
}

/* @description is NULL if only the end of @record is new. */
static void change(struct workloads *workloads, struct table_record *record,
		   const struct kcgmap_workload *description)
{
	uint32_t first = SLOT_OF(record->id) / KCG_SLOTS_PER_FILE * KCG_SLOTS_PER_FILE;

	if (description) {
		kcgmap_release(record->unsaved);
		record->unsaved = names_keep(description);
	}
	record->is_pending = true;
	*(uint32_t *)dict_get(&workloads->pending_files, &first, sizeof(first),
			      sizeof(first)) = first;
}

/* The first of the live records whose path has the hash of the @len bytes at @path. */
static struct table_record **chain_of(struct workloads *workloads, const char *path, size_t len)
{
	int64_t hash = kcg_workload_id(path, len);

	return dict_get(&workloads->by_path, &hash, sizeof(hash), sizeof(struct table_record *));
}

static void unchain(struct workloads *workloads, const struct table_record *record)
{
	int64_t hash = kcg_workload_id(record->path, strlen(record->path));
	struct table_record **first = dict_find(&workloads->by_path, &hash, sizeof(hash)), **link;

	for (link = first; *link != record; link = &(*link)->same_hash)
		;
	*link = record->same_hash;
	if (!*first)
		dict_remove(&workloads->by_path, &hash, sizeof(hash));
}

static struct table_record *owner_of(const struct workloads *workloads, uint64_t cgroup)
{
	struct table_record **owner = dict_find(&workloads->by_cgroup, &cgroup, sizeof(cgroup));

	return owner ? *owner : NULL;
}

static void add_cgroup(struct workloads *workloads, struct table_record *record, uint64_t cgroup)
{
	struct table_record **owner = dict_get(&workloads->by_cgroup, &cgroup, sizeof(cgroup),
					       sizeof(*owner));

	*owner = record;
	record->cgroups = xreallocarray(record->cgroups, record->nr_cgroups + 1, sizeof(cgroup));
	record->cgroups[record->nr_cgroups++] = cgroup;
}

static void free_record(struct table_record *record)
{
	if (!record)
		return;
	kcgmap_release(record->unsaved);
	free(record->cgroups);
	free(record);
}

static struct table_record *add_record(struct workloads *workloads,
				       const struct kcgmap_workload *from)
{
	struct table_record *record = xcalloc(1, sizeof(*record) + strlen(from->cgroup) + 1),
			    *before;
	struct pool *pool;

	record->id = from->id;
	record->ended_ns = from->ended_ns;
	record->creator = from->creator_uid;
	strcpy(record->path, from->cgroup);
	workloads->by_slot[SLOT_OF(from->id)] = record;
	pool = pool_of(workloads, record);
	if (pool->next_slot <= SLOT_OF(from->id))
		pool->next_slot = SLOT_OF(from->id) + 1;
	if (!record->ended_ns) {
		struct table_record **first = chain_of(workloads, record->path,
						       strlen(record->path));

		record->same_hash = *first;
		*first = record;
		TAILQ_INSERT_HEAD(&workloads->live, record, link);
		pool->nr_live++;
		return record;
	}
	before = TAILQ_LAST(&pool->ended, record_list);
	while (before && before->ended_ns > record->ended_ns)
		before = TAILQ_PREV(before, record_list, link);
	if (before)
		TAILQ_INSERT_AFTER(&pool->ended, before, record, link);
	else
		TAILQ_INSERT_HEAD(&pool->ended, record, link);
	workloads->nr_ended++;
	return record;
}

/* Return: the id of the oldest ended workload of @pool, which no place leads to any more. */
static int64_t recycle(struct workloads *workloads, struct pool *pool)
{
	struct table_record *record = TAILQ_FIRST(&pool->ended);
	int64_t id = record->id;

	for (uint32_t slot = FIRST_FOREIGN_PLACE; slot < FIRST_NODE_WORKLOAD; slot++)
		if (workloads->objects->slots[slot] == id)
			set_slot(workloads->objects, slot, -ESTALE);
	set_slot(workloads->objects, SLOT_OF(id), KCGMAP_SLOT_BUSY);
	TAILQ_REMOVE(&pool->ended, record, link);
	free_record(record);
	workloads->nr_ended--;
	workloads->nr_recycled++;
	return id;
}

/* Return: the new record, or NULL if its pool has no room. */
static struct table_record *create(struct workloads *workloads, const struct sighting *sighting)
{
	struct pool *pool = sighting->creator ? &workloads->foreign : &workloads->node;
	const struct kcg_identity *identity = &sighting->identity;
	const struct kcgmap_workload *from_path;
	struct kcgmap_workload description;
	struct table_record *record;
	int64_t before;

	pool->refused |= pool->nr_live == pool->max_live;
	if (pool->nr_live == pool->max_live || identity->len > pool->max_path)
		return NULL;
	from_path = names_from_path(sighting->path, identity);
	description = *from_path;
	description.creator_uid = sighting->creator;
	description.created_ns = sighting->ns;

	/*
	 * An id must not exceed the words of its places, which carry the time of the
	 * sighting or a later one. It must exceed the slot's last id, to make that stale.
	 */
	before = pool->next_slot < pool->end_slot ? pool->next_slot : recycle(workloads, pool);
	description.id = word_at(sighting->ns, SLOT_OF(before)) - NR_SLOTS;
	if (description.id <= before)
		description.id = before + NR_SLOTS;
	record = add_record(workloads, &description);
	change(workloads, record, &description);
	kcgmap_release(from_path);
	return record;
}

/* A workload ends with the last of its cgroups. */
static void drop_cgroup(struct workloads *workloads, struct table_record *record, unsigned int i,
			uint64_t ns)
{
	struct pool *pool = pool_of(workloads, record);

	if (owner_of(workloads, record->cgroups[i]) == record)
		dict_remove(&workloads->by_cgroup, &record->cgroups[i], sizeof(*record->cgroups));
	record->cgroups[i] = record->cgroups[--record->nr_cgroups];
	if (record->nr_cgroups)
		return;
	record->ended_ns = ns;
	unchain(workloads, record);
	TAILQ_REMOVE(&workloads->live, record, link);
	TAILQ_INSERT_TAIL(&pool->ended, record, link);
	pool->nr_live--;
	workloads->nr_ended++;
	workloads->has_room_again |= pool->refused;
	pool->refused = false;
	change(workloads, record, NULL);
}

/* Return: the index of @record's cgroup in the hierarchy of @cgroup, or -1. */
static int find_hierarchy(const struct table_record *record, uint64_t cgroup)
{
	for (unsigned int i = 0; i < record->nr_cgroups; i++)
		if (HIERARCHY_OF(record->cgroups[i]) == HIERARCHY_OF(cgroup))
			return i;
	return -1;
}

void workloads_cgroup_removed(struct workloads *workloads, uint64_t cgroup, uint64_t ns)
{
	struct table_record *record = owner_of(workloads, cgroup);

	if (record)
		drop_cgroup(workloads, record, find_hierarchy(record, cgroup), ns);
}

static bool has_path(const struct table_record *record, const struct sighting *sighting)
{
	size_t len = sighting->identity.len;

	return !strncmp(record->path, sighting->path, len) && !record->path[len];
}

/* Give the cgroup of @sighting to the workload at its path, or to a new one. Return: that, or NULL. */
static struct table_record *adopt(struct workloads *workloads, const struct sighting *sighting)
{
	int64_t hash = kcg_workload_id(sighting->path, sighting->identity.len);
	struct table_record **first = dict_find(&workloads->by_path, &hash, sizeof(hash));
	struct table_record *record, *next, *found = NULL;

	for (record = first ? *first : NULL; record; record = next) {
		int i = find_hierarchy(record, sighting->cgroup);

		next = record->same_hash;
		/* Another cgroup at its path in this hierarchy was removed, and this one made. */
		if (has_path(record, sighting) && i >= 0)
			drop_cgroup(workloads, record, i, sighting->ns);
		else if (has_path(record, sighting) && record->creator == sighting->creator &&
			 record->nr_cgroups < KCG_MAX_HIERARCHIES)
			found = record;
	}
	found = found ?: create(workloads, sighting);
	/* A further cgroup is not worth a write: one in the file is enough for the next daemon. */
	if (found)
		add_cgroup(workloads, found, sighting->cgroup);
	return found;
}

int64_t workloads_meet(struct workloads *workloads, const struct sighting *sighting)
{
	const struct table_record *record = owner_of(workloads, sighting->cgroup);
	const volatile int64_t *slots = workloads->objects->slots;

	if (!record || !has_path(record, sighting)) {
		/* If the cgroup was another workload's, it has been renamed. */
		workloads_cgroup_removed(workloads, sighting->cgroup, sighting->ns);
		record = adopt(workloads, sighting);
	}
	if (!record)
		return -ENOSPC;
	if (slots[SLOT_OF(record->id)] != record->id)
		save_pending(workloads);
	return slots[SLOT_OF(record->id)] == record->id ? record->id : -EINPROGRESS;
}

/* False where no mount shows that part of the hierarchy. */
static bool is_gone(const struct kcg_cgroup_view *view, uint64_t cgroup, const char *path)
{
	const struct kcg_hierarchy *hierarchy = kcg_cgroup_view_find(view, HIERARCHY_OF(cgroup));
	char dir[PATH_MAX];
	struct stat st;

	if (!hierarchy)
		return true;
	if (!kcg_mounted_path(hierarchy, path, dir))
		return false;
	return stat(dir, &st) ? errno == ENOENT : st.st_ino != cgroup >> KCGMAP_HIERARCHY_BITS;
}

void workloads_check_cgroups(struct workloads *workloads)
{
	struct table_record *record, *next;
	uint64_t now = objects_clock(workloads->objects);
	struct kcg_cgroup_view view;

	record = kcg_cgroup_view_load(&view, &(struct kcg_names){}) ? NULL :
								      TAILQ_FIRST(&workloads->live);
	for (; record; record = next) {
		next = TAILQ_NEXT(record, link);
		for (unsigned int i = record->nr_cgroups; i--;)
			if (is_gone(&view, record->cgroups[i], record->path))
				drop_cgroup(workloads, record, i, now);
	}
	kcg_cgroup_view_free(&view);
}

void workloads_name(struct workloads *workloads, const struct kcgmap_workload *description)
{
	struct table_record *record = workloads->by_slot[SLOT_OF(description->id)];

	/* Workloads are named in the order of their slots, so this writes most files once. */
	if (workloads->pending_files.count > MAX_PENDING_FILES && !workloads->err)
		save_pending(workloads);
	if (record && record->id == description->id)
		change(workloads, record, description);
}

void workloads_flush(struct workloads *workloads)
{
	struct objects *objects = workloads->objects;
	uint64_t nr_overflows = workloads->nr_overflows + objects->state->nr_no_slot;

	save_pending(workloads);
	if (objects->header->nr_overflows != nr_overflows)
		set_cell(objects, HEADER_CELL(nr_overflows), nr_overflows);
	if (workloads->changed)
		utimensat(AT_FDCWD, workloads->dir, NULL, 0);
	workloads->changed = false;
}

/* A slot that is behind its file was about to be written when the last daemon was killed. */
static int load_file(struct workloads *workloads, uint32_t first)
{
	const volatile int64_t *slots = workloads->objects->slots;
	char *path = file_of(workloads, first);
	struct kcg_names rows;
	int err = kcg_names_read(path, &rows);
	bool fits = true;

	free(path);
	if (err && !is_lost(err))
		return err;
	for (size_t i = 0; fits && i < rows.nr_workloads; i++) {
		uint32_t slot = SLOT_OF(rows.workloads[i].id);

		fits = slot - first < KCG_SLOTS_PER_FILE && !workloads->by_slot[slot] &&
		       (slots[slot] == rows.workloads[i].id || !slots[slot] ||
			slots[slot] == KCGMAP_SLOT_BUSY);
		if (fits)
			add_record(workloads, &rows.workloads[i]);
		if (fits && slots[slot] != rows.workloads[i].id)
			set_slot(workloads->objects, slot, rows.workloads[i].id);
	}
	for (size_t i = 0; fits && i < rows.nr_cgroups; i++) {
		const struct kcg_named_cgroup *cgroup = &rows.cgroups[i];
		struct table_record *record = workloads->by_slot[SLOT_OF(cgroup->workload)];
		uint64_t key = cgroup->id << KCGMAP_HIERARCHY_BITS | cgroup->hierarchy;

		fits = record && !record->ended_ns && find_hierarchy(record, key) < 0 &&
		       record->nr_cgroups < KCG_MAX_HIERARCHIES;
		if (fits)
			add_cgroup(workloads, record, key);
	}
	for (uint32_t slot = first; slot < first + KCG_SLOTS_PER_FILE; slot++)
		fits &= !slots[slot] || workloads->by_slot[slot];
	kcg_names_free(&rows);
	return fits ? 0 : -EBADMSG;
}

int workloads_load(struct workloads *workloads, struct objects *objects, const char *dir,
		   gid_t group)
{
	const struct kcgmap_header *header = objects->header;
	uint64_t nr_no_slot = objects->state->nr_no_slot;
	int err = 0;

	workloads->objects = objects;
	workloads->dir = xstrdup(dir);
	workloads->group = group;
	workloads->node = (struct pool){ .next_slot = FIRST_NODE_WORKLOAD,
					 .end_slot = FIRST_FOREIGN_WORKLOAD,
					 .max_live = NODE_LIVE,
					 .max_path = PATH_MAX - 1 };
	workloads->foreign = (struct pool){ .next_slot = FIRST_FOREIGN_WORKLOAD,
					    .end_slot = END_OF_WORKLOADS,
					    .max_live = FOREIGN_LIVE,
					    .max_path = FOREIGN_PATH };
	TAILQ_INIT(&workloads->live);
	TAILQ_INIT(&workloads->node.ended);
	TAILQ_INIT(&workloads->foreign.ended);
	workloads->nr_recycled = header->nr_recycled;
	if (header->nr_overflows > nr_no_slot)
		workloads->nr_overflows = header->nr_overflows - nr_no_slot;
	/* The files' own mode decides who reads them, whatever the umask. */
	if ((mkdir(dir, 0755) && errno != EEXIST) || chmod(dir, 0755))
		return -errno;
	/* Slots are taken in order, so the first unused one ends a pool. */
	for (uint32_t slot = FIRST_NODE_WORKLOAD; slot < END_OF_WORKLOADS && !err;
	     slot += KCG_SLOTS_PER_FILE)
		if (slot == workloads->node.next_slot || slot == workloads->foreign.next_slot ||
		    objects->slots[slot])
			err = load_file(workloads, slot);
	/* The last daemon may have written a file and told nobody. */
	if (!err)
		log_change(workloads, 0);
	return err;
}

void workloads_free(struct workloads *workloads)
{
	for (uint32_t slot = FIRST_NODE_WORKLOAD; slot < END_OF_WORKLOADS; slot++)
		free_record(workloads->by_slot[slot]);
	dict_clear(&workloads->by_cgroup, NULL);
	dict_clear(&workloads->by_path, NULL);
	dict_clear(&workloads->pending_files, NULL);
	free(workloads->dir);
	memset(workloads, 0, sizeof(*workloads));
}

void workloads_erase(const char *dir)
{
	DIR *files = opendir(dir);
	const struct dirent *entry;

	if (!files)
		return;
	futimens(dirfd(files), NULL);
	while ((entry = readdir(files)))
		if (isdigit((unsigned char)entry->d_name[0]))
			unlinkat(dirfd(files), entry->d_name, 0);
	closedir(files);
	rmdir(dir);
}
