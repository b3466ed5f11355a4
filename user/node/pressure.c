// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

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

/* With LVM, software RAID or encryption, the same bytes pass several block devices. */
enum layer {
	LAYER_DISK,
	LAYER_BETWEEN,
	LAYER_TOP,
	NR_LAYERS
};

static bool has_any(const char *devices, const char *device, const char *below)
{
	char *pattern = xasprintf("%s/%s/%s", devices, device, below);
	glob_t found;
	bool has = !glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found);

	globfree(&found);
	free(pattern);
	return has;
}

static enum layer layer_of(const char *devices, const char *device)
{
	if (!has_any(devices, device, "slaves/*"))
		return LAYER_DISK;
	/* The device above may be on one of its partitions. */
	return has_any(devices, device, "{,*/}holders/*") ? LAYER_BETWEEN : LAYER_TOP;
}

/* v1 has "8:0 Read 512", and v2 "8:0 rbytes=512 wbytes=0 ...". */
static void add_line(int64_t bytes[NR_LAYERS][NR_DIRECTIONS], const char *devices, const char *line)
{
	static const char *const labels[][NR_DIRECTIONS] = { { " Read ", " Write " },
							     { " rbytes=", " wbytes=" } };
	char *device = xstrndup(line, strspn(line, "0123456789:"));

	for (size_t version = 0; version < ARRAY_SIZE(labels); version++) {
		for (int direction = 0; direction < NR_DIRECTIONS; direction++) {
			const char *label = labels[version][direction], *at = strstr(line, label);
			int64_t count = at ? strtoll(at + strlen(label), NULL, 10) : 0;

			if (count)
				bytes[layer_of(devices, device)][direction] += count;
		}
	}
	free(device);
}

void io_of_cgroup(const struct cgroup_mounts *mounts, const char *devices, const char *cgroup,
		  int64_t bytes[NR_DIRECTIONS])
{
	const struct cgroup_mount *mount = cgroup_mount_of(mounts, "blkio");
	bool v1 = mount && mount->controllers;
	char *text = read_control_file(
		mount, cgroup, v1 ? "blkio.throttle.io_service_bytes_recursive" : "io.stat");
	int64_t layers[NR_LAYERS][NR_DIRECTIONS] = { { 0 } };

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		add_line(layers, devices, line);
	/* dm-crypt and RAID 5 write from threads of their own, which the disks charge to no pod. */
	for (int i = 0; i < NR_DIRECTIONS; i++)
		bytes[i] = text ? MAX(layers[LAYER_DISK][i], layers[LAYER_TOP][i]) :
				  LIMIT_NOT_AVAILABLE;
	free(text);
}
