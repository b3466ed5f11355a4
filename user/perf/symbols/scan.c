// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "perf/symbols/jit.h"
#include "perf/symbols/scan.h"

/* What the kernel calls a mapping without a name in its records. */
#define ANONYMOUS_PATH "//anon"

/* A @tid of 0 stands for ourselves. */
static FILE *open_maps(int32_t tid)
{
	char *path = tid ? xasprintf("/proc/%d/maps", tid) : xstrdup("/proc/self/maps");
	FILE *file = fopen(path, "re");

	free(path);
	return file;
}

int32_t scan_other_thread(int32_t pid)
{
	char *path = xasprintf("/proc/%d/task", pid);
	const struct dirent *entry;
	int32_t tid = 0;
	struct stat st;
	/* The folder has two links, and one for each thread. */
	DIR *dir = !stat(path, &st) && st.st_nlink > 3 ? opendir(path) : NULL;

	while (dir && !tid && (entry = readdir(dir)))
		tid = atoi(entry->d_name) == pid ? 0 : atoi(entry->d_name);
	if (dir)
		closedir(dir);
	free(path);
	return tid;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_line(char *line, struct mapping *mapping)
{
	unsigned int major, minor;
	int path = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, &mapping->offset, &major, &minor,
		   &mapping->inode, &path) != 6)
		return false;
	mapping->dev = makedev(major, minor);
	mapping->path = line[path] ? line + path : ANONYMOUS_PATH;
	return true;
}

static bool is_executable(const char *line)
{
	const char *rights = strchr(line, ' ');

	return rights && strnlen(rights, 4) == 4 && rights[3] == 'x';
}

/* Return: false if the thread @tid shows no memory at all. */
static bool scan_thread(int32_t tid, struct mapping mapping, mapping_visitor *visit, void *data)
{
	FILE *file = open_maps(tid);
	bool has_any = !file;
	char *line = NULL;
	size_t size = 0;

	for (; file && getline(&line, &size, file) > 0; has_any = true)
		if (is_executable(line) && parse_line(line, &mapping))
			visit(data, &mapping);
	if (file)
		fclose(file);
	free(line);
	return has_any;
}

void scan_processes(mapping_visitor *visit, void *data)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;

	while (proc && (entry = readdir(proc))) {
		struct mapping mapping = { .pid = atoi(entry->d_name) };
		int32_t tid;

		if (mapping.pid <= 0 || scan_thread(mapping.pid, mapping, visit, data))
			continue;
		tid = scan_other_thread(mapping.pid);
		mapping.is_unseen = true;
		if (tid)
			scan_thread(tid, mapping, visit, data);
	}
	if (proc)
		closedir(proc);
}

void scan_moved_code(int32_t pid,
		     void (*visit)(void *data, uint64_t start, uint64_t end,
				   const struct mapping *head),
		     void *data)
{
	struct mapping mapping = { .pid = pid }, head = { 0 };
	char *line = NULL, *head_path = NULL;
	FILE *file = open_maps(pid);
	uint64_t start = 0, end = 0;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		bool is_code = is_executable(line);

		if (!parse_line(line, &mapping))
			continue;
		if (is_code && is_jit_path(mapping.path)) {
			start = end ? start : mapping.start;
			end = mapping.end;
			continue;
		}
		if (end && head.inode && mapping.offset && mapping.dev == head.dev &&
		    mapping.inode == head.inode)
			visit(data, start, end, &head);
		end = 0;
		if (!mapping.offset) {
			free(head_path);
			head = mapping;
			head.path = head_path = xstrdup(mapping.path);
		}
	}
	if (file)
		fclose(file);
	free(head_path);
	free(line);
}

struct mapping scan_own_mapping(const void *start)
{
	FILE *file = open_maps(0);
	struct mapping mapping = { 0 };
	char *line = NULL;
	size_t size = 0;

	while (file && !mapping.end && getline(&line, &size, file) > 0)
		if (strtoull(line, NULL, 16) == (uintptr_t)start)
			parse_line(line, &mapping);
	if (file)
		fclose(file);
	free(line);
	mapping.path = NULL;
	return mapping;
}
