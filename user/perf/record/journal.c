// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "perf/labels.h"
#include "perf/record/journal.h"
#include "shared/clock.h"

/* Kept allocated past the end, for when perf fills the disk. */
#define RESERVE (1 << 20)
/* A task can still be sampled on its way out after its cgroup was removed. */
#define EXIT_GRACE_NS (5 * NS_PER_SEC)
/* A workload that has gone without a name for this long isn't about to get one. */
#define NAMING_NS (20 * NS_PER_SEC)

struct seen_workload {
	const struct kcgmap_workload
		*written; /* the last time; NULL if it ended before the recording */
	uint64_t unnamed_since_ns; /* 0 once named, or if it was there at the start */
};

struct journal {
	char *path;
	int fd;
	int error; /* the last one reported */
	off_t size;
	off_t reserve;
	char *pending;
	size_t nr_pending;
	uint64_t start_ns;
	bool has_snapshot;
	bool has_daemon;
	struct dict workloads; /* from id to struct seen_workload */
	struct dict cgroups; /* from id to workload id */
	struct dict threads; /* from a tid to the end of its last record */
};

static json_t *json_time(uint64_t ns)
{
	return ns ? json_u64(ns) : json_null();
}

void journal_add(struct journal *journal, json_t *record)
{
	size_t len = json_dumpb(record, NULL, 0, LABELS_LINE_FLAGS);

	journal->pending = xreallocarray(journal->pending, journal->nr_pending + len + 1, 1);
	journal->nr_pending += json_dumpb(record, journal->pending + journal->nr_pending, len,
					  LABELS_LINE_FLAGS);
	journal->pending[journal->nr_pending++] = '\n';
	json_decref(record);
}

void journal_add_lines(void *data, const char *lines, size_t len)
{
	struct journal *journal = data;

	journal->pending = xreallocarray(journal->pending, journal->nr_pending + len, 1);
	memcpy(journal->pending + journal->nr_pending, lines, len);
	journal->nr_pending += len;
}

struct journal *journal_new(const struct record_args *args)
{
	struct journal *journal = xcalloc(1, sizeof(*journal));
	char *boot_id = this_boot_id();
	struct utsname host;

	uname(&host);
	journal->fd = -1;
	journal->start_ns = clock_ns(CLOCK_MONOTONIC);
	journal_add(journal,
		    json_pack("{si ss so so so so so sb sb sb sb}", "kcgmap_labels", LABELS_FORMAT,
			      "version", kcgmap_version(), "hostname", text_json(host.nodename),
			      "node", text_json(this_node()), "boot_id", text_json(boot_id),
			      "start_ns", json_u64(journal->start_ns), "start_realtime_ns",
			      json_u64(clock_ns(CLOCK_REALTIME)), "keeps_symbols",
			      !args->no_symbols, "lists_host_threads", true, "has_helpers",
			      args->has_helpers, "whole_node", record_args_take_all(args)));
	free(boot_id);
	return journal;
}

void journal_free(struct journal *journal)
{
	if (journal->fd >= 0)
		close(journal->fd);
	dict_clear(&journal->workloads, names_release);
	dict_clear(&journal->threads, NULL);
	dict_clear(&journal->cgroups, NULL);
	free(journal->pending);
	free(journal->path);
	free(journal);
}

static json_t *workload_record(const struct kcgmap_workload *workload)
{
	json_t *record = json_pack("{ss so}", "type", "workload", "id", json_u64(workload->id));

	names_to_json(record, workload, NAMES_ALL);
	json_object_set_new(record, "created_ns", json_time(workload->created_ns));
	json_object_set_new(record, "ended_ns", json_time(workload->ended_ns));
	return record;
}

static void add_workload(struct journal *journal, const struct kcgmap_workload *workload)
{
	struct seen_workload *seen = dict_get(&journal->workloads, &workload->id,
					      sizeof(workload->id), sizeof(*seen));

	if (workload->ended_ns && workload->ended_ns + EXIT_GRACE_NS < journal->start_ns)
		return;
	journal->has_daemon |= origin_kind(workload) == ORIGIN_POD;
	if (!origin_lacks_names(workload))
		seen->unnamed_since_ns = 0;
	else if (!seen->written && journal->has_snapshot)
		seen->unnamed_since_ns = clock_ns(CLOCK_MONOTONIC);
	if (!seen->written || has_ended(seen->written) != has_ended(workload) ||
	    !names_equal(seen->written, workload))
		journal_add(journal, workload_record(workload));
	kcgmap_release(seen->written);
	seen->written = kcg_workload_get(workload);
}

static int add_workloads(struct journal *journal, struct kcgmap *map)
{
	int64_t *ids = NULL;
	ssize_t count = kcgmap_list_workloads(map, &ids);

	for (ssize_t i = 0; i < count; i++) {
		const struct seen_workload *seen = dict_find(&journal->workloads, &ids[i],
							     sizeof(ids[i]));
		const struct kcgmap_workload *workload;

		if ((seen && !seen->written) || kcgmap_describe(map, ids[i], &workload))
			continue;
		add_workload(journal, workload);
		kcgmap_release(workload);
	}
	free(ids);
	return count < 0 ? count : 0;
}

int64_t journal_cgroup(const struct journal *journal, uint64_t cgroup)
{
	const int64_t *workload = dict_find(&journal->cgroups, &cgroup, sizeof(cgroup));

	return workload ? *workload : -ESRCH;
}

static void add_cgroup(struct journal *journal, const struct kcgmap_cgroup *cgroup)
{
	int64_t known = journal_cgroup(journal, cgroup->id), id = cgroup->workload;
	const struct seen_workload *seen = dict_find(&journal->workloads, &id, sizeof(id));
	bool is_unplaced = id == -ENODATA || id == -EAGAIN;

	/* After a reload the module says "no pod" of some containers until the daemon speaks. */
	if (id == known || (id && !is_unplaced ? !seen || !seen->written : known > 0))
		return;
	*(int64_t *)dict_get(&journal->cgroups, &cgroup->id, sizeof(cgroup->id), sizeof(id)) = id;
	if (is_unplaced)
		journal_add(journal,
			    json_pack("{ss so}", "type", "unplaced", "id", json_u64(cgroup->id)));
	else
		journal_add(journal, json_pack("{ss so so}", "type", "cgroup", "id",
					       json_u64(cgroup->id), "workload", json_u64(id)));
}

int journal_snapshot(struct journal *journal, struct kcgmap *map)
{
	struct kcgmap_cgroup *cgroups = NULL;
	/* In this order, every cgroup's workload is in the second list. */
	ssize_t count = kcgmap_list_cgroups(map, KCGMAP_HIERARCHY_PERF, &cgroups);
	int err = add_workloads(journal, map);

	for (ssize_t i = 0; i < count; i++)
		add_cgroup(journal, &cgroups[i]);
	free(cgroups);
	journal->has_snapshot = true;
	return count < 0 ? count : err;
}

bool journal_expects_names(const struct journal *journal)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = 0; journal->has_daemon && i < journal->workloads.count; i++) {
		const struct seen_workload *seen = dict_at(&journal->workloads, i);

		if (seen->unnamed_since_ns && now - seen->unnamed_since_ns < NAMING_NS)
			return true;
	}
	return false;
}

void journal_add_thread(struct journal *journal, int32_t tid, uint64_t from_ns, uint64_t to_ns,
			int64_t workload)
{
	uint64_t *end_ns = dict_get(&journal->threads, &tid, sizeof(tid), sizeof(*end_ns));

	from_ns = from_ns > *end_ns ? from_ns : *end_ns + 1;
	if (from_ns > to_ns)
		return;
	*end_ns = to_ns;
	journal_add(journal, json_pack("{ss si so so so}", "type", "thread", "tid", tid, "from_ns",
				       json_u64(from_ns), "to_ns", json_u64(to_ns), "workload",
				       json_u64(workload)));
}

void journal_attach(struct journal *journal, const char *path)
{
	journal->path = xstrdup(path);
	unlink(path);
}

static int write_pending(struct journal *journal)
{
	struct statvfs disk;

	/* As private as perf.data, and never through a link that someone else has planted. */
	if (journal->fd < 0)
		journal->fd = open(journal->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (journal->fd < 0)
		return -errno;
	while (journal->nr_pending) {
		ssize_t written = write(journal->fd, journal->pending, journal->nr_pending);

		if (written < 0)
			return -errno;
		journal->size += written;
		journal->nr_pending -= written;
		memmove(journal->pending, journal->pending + written, journal->nr_pending);
	}
	/* Where this fails there is just no reserve. Most of a small disk is left to perf. */
	if (!journal->reserve && !fstatvfs(journal->fd, &disk))
		journal->reserve = MIN(disk.f_bavail * disk.f_frsize / 4, RESERVE);
	(void)fallocate(journal->fd, FALLOC_FL_KEEP_SIZE, journal->size, journal->reserve);
	return 0;
}

int journal_flush(struct journal *journal)
{
	int err = journal->path && journal->nr_pending ? write_pending(journal) : 0;

	if (err && err != journal->error)
		log_msg("cannot write %s: %s; what it holds so far stays readable", journal->path,
			strerror(-err));
	journal->error = err;
	return err;
}

int journal_finish(struct journal *journal, uint64_t reference_ns)
{
	int err;

	journal_add(journal, json_pack("{ss so so}", "type", "end", "end_ns",
				       json_u64(clock_ns(CLOCK_MONOTONIC)), "reference_ns",
				       json_time(reference_ns)));
	err = journal_flush(journal);
	/* Give the reserve back. */
	if (journal->fd >= 0 && (ftruncate(journal->fd, journal->size) || fsync(journal->fd))) {
		log_msg("cannot write %s: %m", journal->path);
		err = -errno;
	}
	return err;
}
