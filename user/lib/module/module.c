// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening and mapping /proc/kcgmap, the lookups that aren't inline, and events. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "module.h"

static int64_t module_lookup_at(struct kcgmap *map, pid_t tid, uint64_t ns)
{
	struct kcgmap_ioc_lookup arg = { .size = sizeof(arg), .tid = tid };
	const struct kcg_module *m = to_module(map);

	if (ioctl(m->fd, KCGMAP_IOC_LOOKUP, &arg))
		return kcg_module_error(m);
	return ns < arg.since_ns && arg.answer != -ENODEV ? -ESTALE : arg.answer;
}

static int64_t module_lookup_cgroup(struct kcgmap *map, int hierarchy, uint64_t id)
{
	const struct kcg_module *m = to_module(map);
	uint32_t number = kcg_module_hierarchy(m, hierarchy);
	uint32_t bits = m->header->cgroup_bits, left = m->header->cgroup_probes;
	uint64_t key = id << KCGMAP_HIERARCHY_BITS | number;
	uint32_t i = key * KCGMAP_CGROUP_HASH >> (64 - bits);

	if (number >> KCGMAP_HIERARCHY_BITS || id >> (64 - KCGMAP_HIERARCHY_BITS))
		left = 0;
	for (; left; left--, i = (i + 1) & ((1U << bits) - 1)) {
		uint64_t found = kcg_load(&m->cgroups[i].key);

		if (found == key)
			return kcg_answer(map->slots, kcg_entry_word(&m->cgroups[i], key));
		if (!found)
			break;
	}
	return kcg_answer(map->slots, 0);
}

static int register_event_fd(const struct kcg_module *m)
{
	struct kcgmap_ioc_eventfd arg = { .size = sizeof(arg) };
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (fd < 0)
		return -errno;
	arg.fd = fd;
	if (ioctl(m->fd, KCGMAP_IOC_EVENTFD, &arg)) {
		int err = kcg_module_error(m);

		close(fd);
		return err;
	}
	/* What changed before now is still owed to the caller. */
	if ((uint64_t)kcg_load(&m->header->generation) != m->seen)
		eventfd_write(fd, 1);
	return fd;
}

static int module_get_event_fd(struct kcgmap *map)
{
	struct kcg_module *m = to_module(map);
	int fd;

	pthread_mutex_lock(&m->lock);
	if (m->event_fd < 0)
		m->event_fd = register_event_fd(m);
	fd = m->event_fd;
	pthread_mutex_unlock(&m->lock);
	return fd;
}

static int module_take_change(struct kcgmap *map)
{
	struct kcg_module *m = to_module(map);
	uint64_t before = m->seen;
	eventfd_t count;

	eventfd_read(m->event_fd, &count);
	m->seen = kcg_load(&m->header->generation);
	return kcg_module_is_gone(m) ? -ENODEV : m->seen != before;
}

static int module_get_stats(struct kcgmap *map, struct kcgmap_stats *stats)
{
	const struct kcg_module *m = to_module(map);

	stats->live = kcg_load(&m->header->nr_live);
	stats->ended = kcg_load(&m->header->nr_ended);
	stats->overflows = kcg_load(&m->header->nr_overflows);
	stats->recycled = kcg_load(&m->header->nr_recycled);
	stats->memory = kcg_load(&m->header->memory);
	return kcg_module_is_gone(m) ? -ENODEV : 0;
}

static void module_close(struct kcgmap *map)
{
	struct kcg_module *m = to_module(map);

	kcg_module_free_cache(m);
	if (m->header)
		munmap((void *)m->header, m->mapped);
	if (m->event_fd >= 0)
		close(m->event_fd);
	if (m->fd >= 0)
		close(m->fd);
	pthread_mutex_destroy(&m->lock);
	free(m);
}

static const struct kcg_backend_ops module_ops = {
	.close = module_close,
	.lookup_at = module_lookup_at,
	.lookup_cgroup = module_lookup_cgroup,
	.describe = kcg_module_describe,
	.list_workloads = kcg_module_list_workloads,
	.list_processes = kcg_module_list_processes,
	.list_cgroups = kcg_module_list_cgroups,
	.get_event_fd = module_get_event_fd,
	.take_change = module_take_change,
	.get_stats = module_get_stats,
};

/* Procfs answers for a module that went away after open(), which then counts as absent. */
static int open_error(void)
{
	if (errno == ENOTTY || errno == EIO)
		return -ENOENT;
	return errno == EPERM ? -EACCES : -errno;
}

static int map_table(struct kcg_module *m, bool with_tids)
{
	struct kcgmap_header header;
	void *base;

	base = mmap(NULL, sizeof(header), PROT_READ, MAP_SHARED, m->fd, 0);
	if (base == MAP_FAILED)
		return open_error();
	header = *(const struct kcgmap_header *)base;
	munmap(base, sizeof(header));
	if (header.magic != KCGMAP_MAGIC || header.version != KCGMAP_ABI_VERSION)
		return -EPROTO;

	/* Every mapped page counts as resident, touched or not. */
	m->mapped = header.size;
	if (!with_tids && header.tids_offset > header.slots_offset &&
	    header.tids_offset > header.cgroups_offset)
		m->mapped = header.tids_offset;
	base = mmap(NULL, m->mapped, PROT_READ, MAP_SHARED, m->fd, 0);
	if (base == MAP_FAILED)
		return open_error();
	m->header = base;
	if (with_tids)
		m->map.tids = (const void *)((const char *)base + header.tids_offset);
	m->map.slots = (const void *)((const char *)base + header.slots_offset);
	m->cgroups = (const void *)((const char *)base + header.cgroups_offset);
	m->seen = header.generation;
	return 0;
}

static int attach(struct kcg_module *m, unsigned int flags)
{
	struct kcgmap_ioc_info info = { .size = sizeof(info) };
	bool with_tids;
	int err;

	m->fd = open(KCGMAP_PATH, O_RDONLY | O_CLOEXEC);
	if (m->fd < 0 || ioctl(m->fd, KCGMAP_IOC_INFO, &info))
		return open_error();
	with_tids = (flags & KCGMAP_HOST_TIDS || info.features & KCGMAP_INFO_HOST_TIDS) &&
		    !(flags & KCGMAP_NO_TID_TABLE);
	err = map_table(m, with_tids);
	if (err)
		return err;
	if (with_tids) {
		m->map.backend = KCGMAP_BACKEND_MAPPED;
		m->map.nr_mapped = m->header->nr_tids - 1;
	} else {
		m->map.backend = KCGMAP_BACKEND_IOCTL;
	}
	return 0;
}

int kcg_module_open(unsigned int flags, struct kcgmap **map)
{
	struct kcg_module *m = calloc(1, sizeof(*m));
	int err;

	if (!m)
		return -ENOMEM;
	m->map.ops = &module_ops;
	m->event_fd = -1;
	pthread_mutex_init(&m->lock, NULL);
	err = attach(m, flags);
	if (err)
		module_close(&m->map);
	else
		*map = &m->map;
	return err;
}
