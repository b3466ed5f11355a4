// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Names from the node's files, which need no credentials and come before /pods
 * has them. A bundle is removed when its container exits, so each entry is read as
 * soon as inotify tells of it. Whole folders are read only when they appear, after
 * events were lost, and once in a while, which also keeps the catalog's records fresh.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "node/host.h"
#include "shared/clock.h"
#include "sync/records.h"
#include "sync/source.h"

#define TASKS "/io.containerd.runtime.v2.task/k8s.io"
#define CONTAINER_LOGS "/var/log/containers"
/* How often to see whether a mount has replaced a folder, and to read all entries. */
#define CHECK_MS 4000
#define SCAN_MS 120000

static const char *const bundle_dirs[] = {
	"/run/containerd" TASKS,
	"/run/k3s/containerd" TASKS,
	"/run/k0s/containerd" TASKS,
	MICROK8S_COMMON "/run/containerd" TASKS,
	"/run/containers/storage/overlay-containers",
};

struct files;
struct folder;

/* Takes one entry of @folder. Return: whether it told of a pod. */
typedef bool entry_reader(struct files *files, struct folder *folder, const char *name);

struct folder {
	char *path; /* with a slash at its end; NULL if the settings give none */
	entry_reader *reader;
	int watch; /* on it, or while it is missing on the nearest above it */
	bool exists;
};

enum {
	FOLDER_POD_LOGS = 1 + ARRAY_SIZE(bundle_dirs),
	FOLDER_LINKS,
	NR_FOLDERS
};

/* A bundle whose config.json has yet to be written. */
struct awaited {
	struct folder *folder;
	char id[KCG_CONTAINER_ID_LEN + 1];
};

struct files {
	struct source source;
	struct catalog *catalog; /* during collect() */
	struct folder folders[NR_FOLDERS];
	struct dict awaited; /* by watch */
	bool must_scan; /* something may have been missed, or can't be watched */
	int64_t check_due, scan_due;
};

/* Watch the directory of @path, or the nearest above it that exists. Return: the watch, or -1. */
static int watch_for(struct files *files, const char *path)
{
	const uint32_t mask = IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_MASK_ADD;
	uint32_t writes = ends_with(path, "/config.json") ? IN_CLOSE_WRITE : 0;
	char *dir = xstrdup(path), *slash;
	int watch = -1;

	while (files->source.fd >= 0 && (slash = strrchr(dir, '/'))) {
		*slash = '\0';
		watch = inotify_add_watch(files->source.fd, *dir ? dir : "/", mask | writes);
		if (watch >= 0 || (errno != ENOENT && errno != ENOTDIR))
			break;
		writes = 0;
	}
	files->must_scan |= watch < 0;
	free(dir);
	return watch;
}

/* What a pod or a user could have written is no source. */
static bool is_trusted(const struct stat *st)
{
	return (!st->st_uid || st->st_uid == geteuid()) &&
	       (S_ISLNK(st->st_mode) || !(st->st_mode & S_IWOTH));
}

static bool has_trusted_entry(const struct folder *folder, const char *name, mode_t type)
{
	char *path = xasprintf("%s%s", folder->path, name);
	struct stat st;
	bool trusted = !lstat(path, &st) && (st.st_mode & S_IFMT) == type && is_trusted(&st);

	free(path);
	return trusted;
}

static bool read_config(struct files *files, enum runtime runtime, const char *id, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	FILE *file = NULL;
	struct stat st;
	bool found;

	if (fd < 0) {
		files->must_scan |= errno == EMFILE || errno == ENFILE || errno == ENOMEM;
		return false;
	}
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && is_trusted(&st))
		file = fdopen(fd, "r");
	if (!file) {
		close(fd);
		return false;
	}
	found = record_bundle(files->catalog, runtime, id, file);
	fclose(file);
	return found;
}

static bool read_bundle(struct files *files, struct folder *folder, const char *id)
{
	/* CRI-O's directory is named after its storage driver. */
	bool crio = ends_with(folder->path, "-containers/"), found;
	char *path;
	int watch;

	if (!is_container_id(id))
		return false;
	if (catalog_has_bundle(files->catalog, id))
		return true;
	if (!has_trusted_entry(folder, id, S_IFDIR))
		return false;
	path = xasprintf("%s%s/%sconfig.json", folder->path, id, crio ? "userdata/" : "");
	watch = watch_for(files, path);
	found = read_config(files, crio ? RUNTIME_CRIO : RUNTIME_CONTAINERD, id, path);
	free(path);
	/* If the bundle has just gone, the watch is the folder's own. */
	if (watch < 0 || watch == folder->watch)
		return found;
	/* Every exec probe writes a file there. */
	if (found) {
		inotify_rm_watch(files->source.fd, watch);
	} else {
		struct awaited *awaited = dict_get(&files->awaited, &watch, sizeof(watch),
						   sizeof(*awaited));

		awaited->folder = folder;
		memmove(awaited->id, id, KCG_CONTAINER_ID_LEN);
	}
	return found;
}

static bool read_log_dir(struct files *files, struct folder *folder, const char *name)
{
	const char *uid = strrchr(name, '_');

	return uid &&
	       (catalog_pod_is_named(files->catalog, uid + 1) ||
		(has_trusted_entry(folder, name, S_IFDIR) && record_log_dir(files->catalog, name)));
}

static bool read_log_link(struct files *files, struct folder *folder, const char *name)
{
	char id[KCG_CONTAINER_ID_LEN + 1], target[PATH_MAX] = "", *path;
	bool found;

	if (!log_link_id(name, id))
		return false;
	if (catalog_container_is_named(files->catalog, id))
		return true;
	path = xasprintf("%s%s", folder->path, name);
	found = has_trusted_entry(folder, name, S_IFLNK) &&
		readlink(path, target, sizeof(target) - 1) > 0 &&
		record_log_link(files->catalog, name, target);
	free(path);
	return found;
}

/* Find the folders and watch them. Return: whether any is another than before. */
static bool place_folders(struct files *files, const struct settings *settings)
{
	const char *paths[NR_FOLDERS] = {
		[0] = settings->value[SET_BUNDLE_DIR],
		[FOLDER_POD_LOGS] = settings->value[SET_POD_LOGS_DIR],
		[FOLDER_LINKS] = CONTAINER_LOGS,
	};
	bool changed = false;

	memcpy(paths + 1, bundle_dirs, sizeof(bundle_dirs));
	for (int i = 0; i < NR_FOLDERS; i++) {
		struct folder *folder = &files->folders[i];
		char *path = paths[i] ? host_path(settings, paths[i]) : NULL;
		int before = folder->watch;

		if (!path)
			continue;
		set_string(&folder->path, "%s%s", path, ends_with(path, "/") ? "" : "/");
		folder->reader = i == FOLDER_LINKS    ? read_log_link :
				 i == FOLDER_POD_LOGS ? read_log_dir :
							read_bundle;
		/* The same directory always gets the same watch. */
		folder->watch = watch_for(files, folder->path);
		changed |= folder->watch != before;
		free(path);
	}
	files->check_due = now_ms() + CHECK_MS;
	return changed;
}

/* Return: how many of its entries told of a pod. */
static size_t scan_folder(struct files *files, struct folder *folder)
{
	DIR *dir = folder->path ? opendir(folder->path) : NULL;
	const struct dirent *entry;
	size_t count = 0;

	folder->exists = dir;
	if (dir) {
		while ((entry = readdir(dir)))
			count += folder->reader(files, folder, entry->d_name);
		closedir(dir);
	} else if (folder->path && errno != ENOENT && errno != ENOTDIR) {
		files->must_scan = true;
		files->source.fault = (struct fault){ FAULT_FILE, errno };
		set_error(&files->source.error, 0, "can't read %.*s: %s; run as root",
			  (int)strlen(folder->path) - 1, folder->path, strerror(errno));
	}
	return count;
}

static bool has_folder(const struct files *files)
{
	for (int i = 0; i < NR_FOLDERS; i++)
		if (files->folders[i].exists)
			return true;
	return false;
}

static void scan(struct files *files, const struct settings *settings)
{
	struct source *source = &files->source;
	size_t bundles = 0, pods, links;

	source->fault = (struct fault){ 0 };
	free(source->error);
	source->error = NULL;
	for (int i = 0; i < FOLDER_POD_LOGS; i++)
		bundles += scan_folder(files, &files->folders[i]);
	pods = scan_folder(files, &files->folders[FOLDER_POD_LOGS]);
	links = scan_folder(files, &files->folders[FOLDER_LINKS]);
	set_string(&source->summary, "%zu bundle%s, logs of %zu pod%s and %zu container%s", bundles,
		   plural(bundles), pods, plural(pods), links, plural(links));
	if (!has_folder(files) && !source->error) {
		source->fault = (struct fault){ FAULT_FILE, ENOENT };
		set_error(
			&source->error, 0,
			"found no runtime's bundles and no pods' logs under %s; start the kubelet, or give --host-root",
			settings->value[SET_HOST_ROOT]);
	}
	source->nr_errors += source->fault.kind && source->fault.code != ENOENT;
	files->scan_due = now_ms() + SCAN_MS;
}

static void take_event(struct files *files, const struct inotify_event *event)
{
	const struct awaited *awaited = dict_find(&files->awaited, &event->wd, sizeof(event->wd));

	files->must_scan |= event->mask & IN_Q_OVERFLOW;
	if (awaited && event->mask & IN_IGNORED)
		dict_remove(&files->awaited, &event->wd, sizeof(event->wd));
	else if (awaited)
		read_bundle(files, awaited->folder, awaited->id);
	for (struct folder *folder = files->folders; folder < files->folders + NR_FOLDERS;
	     folder++) {
		if (folder->watch != event->wd)
			continue;
		if (folder->exists && event->len)
			folder->reader(files, folder, event->name);
		else
			files->check_due = 0;
	}
}

static void files_collect(struct source *source, const struct node *node, struct catalog *catalog)
{
	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	struct files *files = (struct files *)source;
	const struct inotify_event *event;
	bool must_scan;

	files->catalog = catalog;
	for (ssize_t len;
	     source->fd >= 0 && (len = read(source->fd, events, sizeof(events))) > 0;) {
		for (char *at = events; at < events + len; at += sizeof(*event) + event->len) {
			event = (const void *)at;
			take_event(files, event);
		}
	}
	must_scan = files->must_scan || now_ms() >= files->scan_due;
	files->must_scan = false;
	if (must_scan || now_ms() >= files->check_due)
		must_scan |= place_folders(files, &node->settings);
	if (must_scan)
		scan(files, &node->settings);
	if (has_folder(files))
		source->last_success = now_ms();
}

static struct source *files_open(const struct settings *given, bool watch)
{
	struct files *files = xcalloc(1, sizeof(*files));

	(void)given;
	/* Without inotify, there is a scan at each new workload and every few seconds. */
	files->source.fd = watch ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	return &files->source;
}

static void files_close(struct source *source)
{
	struct files *files = (struct files *)source;

	if (source->fd >= 0)
		close(source->fd);
	for (int i = 0; i < NR_FOLDERS; i++)
		free(files->folders[i].path);
	dict_clear(&files->awaited, NULL);
	free(files);
}

const struct source_ops files_source = {
	.name = "files",
	.open = files_open,
	.collect = files_collect,
	.close = files_close,
};
