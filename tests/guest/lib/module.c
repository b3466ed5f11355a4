// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest.h"

struct kcgmap *map;

int module_try_load(const char *parameters)
{
	const char *path = getenv("KCGMAP_KO");
	int fd = open(path ? path : "/kcgmap/kcgmap.ko", O_RDONLY | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	err = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return err;
}

void module_load(const char *parameters)
{
	must(module_try_load(parameters) == 0);
}

void module_unload(void)
{
	must(!syscall(SYS_delete_module, "kcgmap", O_NONBLOCK) || errno == ENOENT);
}

int fresh_module(void **state)
{
	(void)state;
	module_unload();
	module_load("");
	map = kcgmap_open(KCGMAP_REQUIRE_MODULE);
	return !map;
}

int clean_up(void **state)
{
	(void)state;
	child_stop_all();
	cg_move("/", getpid());
	cg_remove("/");
	kcgmap_close(map);
	map = NULL;
	module_unload();
	return 0;
}

const struct kcgmap_workload *described(int64_t workload)
{
	static const struct kcgmap_workload *last;

	kcgmap_release(last);
	assert_int_equal(kcgmap_describe(map, workload, &last), 0);
	return last;
}
