// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A pin outlives a command that is killed. To tell such a pin from one in use, a
 * command holds a lock on one byte of the pin's directory, whose offset is the
 * map's id. The kernel drops that lock however the command ends.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "cgroupmap/set.h"
#include "cgroupmap/target.h"

/* What bpftrace puts in place of the @ of a map's name. */
#define BPFTRACE_PREFIX "AT_"

/* All zeroes if @fd is no BPF object. */
static struct bpf_map_info info_of(int fd)
{
	struct bpf_map_info info = {};

	bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) });
	return info;
}

/* Return: the id of the map at @path, 0 if something else is there, or a negative errno. */
static int64_t our_map_at(const char *path)
{
	int fd = bpf_obj_get(path);
	struct bpf_map_info info;

	if (fd < 0)
		return -errno;
	info = info_of(fd);
	close(fd);
	return strncmp(info.name, SET_MAP_NAME, sizeof(info.name)) ? 0 : info.id;
}

static struct flock lock_for(uint32_t map_id, short type)
{
	return (struct flock){ .l_type = type, .l_start = map_id, .l_len = 1 };
}

static int clear_old_pin(const struct pin *pin, char **error)
{
	int64_t id = our_map_at(pin->path);
	struct flock lock = lock_for(id, F_WRLCK);

	if (id == -ENOENT)
		return 0;
	if (id == -EPERM || (id == -EACCES && geteuid()))
		return set_error(error, id, "can't open %s: %s; run as root", pin->path,
				 strerror(-id));
	if (id <= 0)
		return set_error(
			error, -EEXIST,
			"%s exists, and is no map of kcgmap's; remove it or give another path",
			pin->path);
	if (fcntl(pin->dir, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK)
		return set_error(
			error, -EBUSY,
			"another 'kcgmap cgroupmap' is keeping %s; stop that one or give another path",
			pin->path);
	if (unlink(pin->path))
		return set_error(error, -errno, "can't remove the abandoned %s: %s", pin->path,
				 strerror(errno));
	return 0;
}

int pin_prepare(struct pin *pin, char **error)
{
	char *copy = xstrdup(pin->path);
	struct statfs fs;
	int err;

	pin->dir = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	err = pin->dir < 0 || fstatfs(pin->dir, &fs) ? errno : 0;
	free(copy);
	if (err)
		return set_error(error, -err, "can't open the folder of %s: %s%s", pin->path,
				 strerror(err), err == EACCES ? "; run as root" : "");
	if ((uint32_t)fs.f_type != BPF_FS_MAGIC)
		return set_error(
			error, -EINVAL,
			"%s is not in a BPF file system; give a path in /sys/fs/bpf, after 'mount -t bpf bpf /sys/fs/bpf' if need be",
			pin->path);
	if (strchr(strrchr(pin->path, '/') ?: pin->path, '.'))
		return set_error(error, -EINVAL,
				 "the kernel allows no dot in the name of a pin, as in %s",
				 pin->path);
	return clear_old_pin(pin, error);
}

int pin_make(struct pin *pin, int map, char **error)
{
	uint32_t id = info_of(map).id;
	struct flock lock = lock_for(id, F_RDLCK);

	if (fcntl(pin->dir, F_OFD_SETLK, &lock) || bpf_obj_pin(map, pin->path))
		return set_error(error, -errno, "can't pin the map at %s: %s", pin->path,
				 strerror(errno));
	pin->map_id = id;
	return 0;
}

void pin_remove(struct pin *pin)
{
	/* The user may have removed ours, and put something else there. */
	if (pin->map_id && our_map_at(pin->path) == pin->map_id)
		unlink(pin->path);
	if (pin->dir >= 0)
		close(pin->dir);
	pin->map_id = 0;
	pin->dir = -1;
}

uint32_t newest_map_id(void)
{
	uint32_t id = 0;

	while (!bpf_map_get_next_id(id, &id))
		;
	return id;
}

int bpftrace_find_map(const char *name, uint32_t after, int *map, char **error)
{
	struct bpf_map_info found = {};
	char wanted[BPF_OBJ_NAME_LEN];
	unsigned int count = 0;

	/* The kernel keeps only this much of a name. */
	snprintf(wanted, sizeof(wanted), BPFTRACE_PREFIX "%.12s", name + 1);
	*map = -1;
	for (uint32_t id = after; !bpf_map_get_next_id(id, &id);) {
		int fd = bpf_map_get_fd_by_id(id);
		struct bpf_map_info info = info_of(fd);

		if (!strcmp(info.name, wanted) && !count++) {
			*map = fd;
			found = info;
		} else if (fd >= 0) {
			close(fd);
		}
	}
	if (errno != ENOENT)
		return set_error(error, -errno, "can't list the BPF maps: %s; run as root",
				 strerror(errno));
	if (count > 1)
		return set_error(error, -EEXIST,
				 "%u running programs have a map %s; give yours a name of its own",
				 count, name);
	if (count && (found.type != BPF_MAP_TYPE_HASH || found.key_size != sizeof(uint64_t) ||
		      found.value_size != sizeof(uint64_t)))
		return set_error(
			error, -EINVAL,
			"%s doesn't map one 64-bit number to another; give it that type with 'BEGIN { %s[(uint64)0] = (uint64)0 }'",
			name, name);
	return 0;
}
