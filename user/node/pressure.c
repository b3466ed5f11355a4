// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/dict.h"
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

/* One direction of a cgroup's I/O. With LVM, RAID or encryption, it passes several devices. */
struct traffic {
	const char *devices;
	/* From a device's number, such as "8:0", to the int64_t bytes that it counted. */
	struct dict counted;
};

static int64_t counted_at(const struct traffic *traffic, const char *device)
{
	const int64_t *count = dict_find_text(&traffic->counted, device);

	return count ? *count : 0;
}

/* The bytes that came to @device through the devices that are on it or on its partitions. */
static int64_t from_above(const struct traffic *traffic, const char *device)
{
	char *pattern = xasprintf("%s/%s/{,*/}holders/*/dev", traffic->devices, device);
	int64_t sum = 0;
	glob_t found;

	glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *holder = file_read("%s", found.gl_pathv[i]);
		int64_t passed = holder ? from_above(traffic, holder) : 0;

		sum += MAX(passed, counted_at(traffic, holder));
		free(holder);
	}
	globfree(&found);
	free(pattern);
	return sum;
}

/*
 * Bytes count at the device that the cgroup gave them to. The disks' own counts won't do: a mirror
 * doubles them, and dm-crypt and RAID 5 write from threads of their own, which belong to no pod.
 */
static int64_t add_up(const char *devices, const char *stat, const char *label)
{
	struct traffic traffic = { .devices = devices };
	char *lines = xstrdup(stat);
	int64_t sum = 0;

	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		const char *at = strstr(line, label);
		int64_t count = at ? strtoll(at + strlen(label), NULL, 10) : 0;

		if (count)
			*(int64_t *)dict_get(&traffic.counted, line, strcspn(line, " "),
					     sizeof(count)) = count;
	}
	for (size_t i = 0; i < traffic.counted.count; i++) {
		const char *device = traffic.counted.entries[i]->key;
		int64_t direct = counted_at(&traffic, device) - from_above(&traffic, device);

		sum += MAX(direct, 0);
	}
	dict_clear(&traffic.counted, NULL);
	free(lines);
	return sum;
}

void io_of_cgroup(const struct cgroup_mounts *mounts, const char *devices, const char *cgroup,
		  int64_t bytes[NR_DIRECTIONS])
{
	/* v2 has "8:0 rbytes=512 wbytes=0 ...", and v1 "8:0 Read 512". */
	static const char *const labels[][NR_DIRECTIONS] = { { " rbytes=", " wbytes=" },
							     { " Read ", " Write " } };
	const struct cgroup_mount *mount = cgroup_mount_of(mounts, "blkio");
	bool v1 = mount && mount->controllers;
	char *stat = read_control_file(
		mount, cgroup, v1 ? "blkio.throttle.io_service_bytes_recursive" : "io.stat");

	for (int i = 0; i < NR_DIRECTIONS; i++)
		bytes[i] = stat ? add_up(devices, stat, labels[v1][i]) : LIMIT_NOT_AVAILABLE;
	free(stat);
}
