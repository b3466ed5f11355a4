// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <glob.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "node/pressure.h"

static char *read_control_file(const struct cgroup_mount *mount, const char *cgroup,
			       const char *name)
{
	char *dir = mount ? cgroup_dir(mount, cgroup) : NULL;
	char *text = dir ? file_read("%s/%s", dir, name) : NULL;

	free(dir);
	return text;
}

int64_t pressure_of_cgroup(const struct cgroup_mounts *mounts, const char *cgroup,
			   enum resource resource)
{
	static const char *const files[] = { "cpu.pressure", "io.pressure", "memory.pressure" };
	/* These files need no controller, so a hybrid node has them in its v2 hierarchy too. */
	char *text = read_control_file(cgroup_mount_of(mounts, ""), cgroup, files[resource]);
	int64_t total = LIMIT_NOT_AVAILABLE;

	if (text)
		sscanf(text, "some %*s %*s %*s total=%" SCNd64, &total);
	free(text);
	return total;
}

/* I/O through LVM or software RAID is counted again at the disks below, so only those are taken. */
static bool is_stacked(const char *device)
{
	char *pattern = xasprintf("/sys/dev/block/%s/slaves/*", device);
	glob_t found;
	bool stacked = !glob(pattern, GLOB_NOSORT, NULL, &found);

	globfree(&found);
	free(pattern);
	return stacked;
}

/* v1 has "8:0 Read 512", and v2 "8:0 rbytes=512 wbytes=0 ...". */
static void add_line(int64_t bytes[NR_DIRECTIONS], const char *line)
{
	static const char *const labels[][NR_DIRECTIONS] = { { " Read ", " Write " },
							     { " rbytes=", " wbytes=" } };
	char *device = xstrndup(line, strspn(line, "0123456789:"));

	for (size_t version = 0; version < ARRAY_SIZE(labels); version++) {
		for (int direction = 0; direction < NR_DIRECTIONS; direction++) {
			const char *label = labels[version][direction], *at = strstr(line, label);
			int64_t count = at ? strtoll(at + strlen(label), NULL, 10) : 0;

			if (count && !is_stacked(device))
				bytes[direction] += count;
		}
	}
	free(device);
}

void io_of_cgroup(const struct cgroup_mounts *mounts, const char *cgroup,
		  int64_t bytes[NR_DIRECTIONS])
{
	const struct cgroup_mount *mount = cgroup_mount_of(mounts, "blkio");
	bool v1 = mount && mount->controllers;
	char *text = read_control_file(
		mount, cgroup, v1 ? "blkio.throttle.io_service_bytes_recursive" : "io.stat");

	bytes[IO_READ] = bytes[IO_WRITE] = text ? 0 : LIMIT_NOT_AVAILABLE;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		add_line(bytes, line);
	free(text);
}
