// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Effective limits, from directories that stand for cgroups. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "node/pressure.h"

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void expect(struct cgroup_mount mount, const char *cgroup, struct limits want)
{
	struct limits got = limits_of_cgroup(&(struct cgroup_mounts){ &mount, 1, NULL }, cgroup);

	assert_int_equal(got.memory, want.memory);
	assert_int_equal(got.swap, want.swap);
	assert_int_equal(got.millicpus, want.millicpus);
	assert_int_equal(got.cpus, want.cpus);
}

static const struct limits unavailable = { LIMIT_NOT_AVAILABLE, LIMIT_NOT_AVAILABLE,
					   LIMIT_NOT_AVAILABLE, LIMIT_NOT_AVAILABLE };

static void test_v2_takes_the_lowest(void **state)
{
	const struct cgroup_mount node = { .dir = "top", .host_path = "/node" };
	const struct limits pod = { 1000, LIMIT_NOT_AVAILABLE, 250, 4 };

	(void)state;
	put("top/memory.max", "1000");
	put("top/cpu.max", "max 100000");
	put("top/cpuset.cpus.effective", "0-2,7");
	put("top/pod/memory.max", "2000");
	put("top/pod/cpu.max", "5000 20000");
	expect(node, "/node/pod", pod);
	expect(node, NULL, (struct limits){ 1000, LIMIT_NOT_AVAILABLE, LIMIT_NONE, 4 });
	expect(node, "/other/pod", unavailable);
	expect(node, "/node/gone", unavailable);
	/* Where the mount lies is unknown, so its "pod" may be another cgroup. */
	expect((struct cgroup_mount){ .dir = "top" }, "/node/pod", unavailable);
}

static void test_v1_with_and_without_swap_accounting(void **state)
{
	const struct cgroup_mount memory = { "top", "/", "/", "rw,memory" };
	struct limits want = unavailable;

	(void)state;
	put("top/memory.stat", "cache 1\nhierarchical_memory_limit 9223372036854771712");
	want.memory = LIMIT_NONE;
	expect(memory, "/pod", want);
	put("top/pod/memory.stat", "cache 1\nhierarchical_memory_limit 4096");
	put("top/pod/memory.limit_in_bytes", "4096");
	want.memory = 4096;
	expect(memory, "/pod", want);
	put("top/pod/memory.memsw.limit_in_bytes", "12288");
	want.swap = 8192;
	expect(memory, "/pod", want);
}

static void test_pressure_and_io(void **state)
{
	struct cgroup_mount hybrid[] = { { "top", "/", "/", NULL },
					 { "top", "/", "/", "rw,blkio" } };
	const struct cgroup_mounts v2 = { hybrid, 1, NULL }, both = { hybrid, 2, NULL };
	const struct cgroup_mounts v1 = { hybrid + 1, 1, NULL };
	int64_t bytes[NR_DIRECTIONS];

	(void)state;
	put("top/pod/io.pressure", "some avg10=1.00 avg60=0.00 avg300=0.00 total=5000000000\n"
				   "full avg10=0.00 avg60=0.00 avg300=0.00 total=7");
	assert_int_equal(pressure_of_cgroup(&both, "/pod", RESOURCE_IO), 5000000000);
	assert_int_equal(pressure_of_cgroup(&v1, "/pod", RESOURCE_IO), LIMIT_NOT_AVAILABLE);
	assert_int_equal(pressure_of_cgroup(&v2, "/pod", RESOURCE_CPU), LIMIT_NOT_AVAILABLE);

	io_of_cgroup(&v2, "block", "/pod", bytes);
	assert_int_equal(bytes[IO_READ], LIMIT_NOT_AVAILABLE);
	put("top/pod/io.stat",
	    "900:0 rbytes=1 wbytes=20 dbytes=300\n900:1 \n900:2 rbytes=2 wbytes=0");
	io_of_cgroup(&v2, "block", "/pod", bytes);
	assert_int_equal(bytes[IO_READ], 3);
	assert_int_equal(bytes[IO_WRITE], 20);
	put("top/pod/blkio.throttle.io_service_bytes_recursive",
	    "900:0 Read 4\n900:0 Write 50\n900:0 Sync 54\n900:0 Total 54\nTotal 54");
	io_of_cgroup(&both, "block", "/pod", bytes);
	assert_int_equal(bytes[IO_READ], 4);
	assert_int_equal(bytes[IO_WRITE], 50);
}

/* Puts the block device @upper on @lower, which may be a partition such as "8:0/sda2". */
static void stack_device(const char *upper, const char *lower)
{
	char *command = xasprintf("d=block/%s/holders/%s && mkdir -p $d && echo %s >$d/dev", lower,
				  upper, upper);

	assert_int_equal(system(command), 0);
	free(command);
}

static void expect_io(const char *stat, int64_t read, int64_t written)
{
	struct cgroup_mount mount = { "top", "/", "/", NULL };
	const struct cgroup_mounts v2 = { &mount, 1, NULL };
	int64_t bytes[NR_DIRECTIONS];

	put("top/pod/io.stat", stat);
	io_of_cgroup(&v2, "block", "/pod", bytes);
	assert_int_equal(bytes[IO_READ], read);
	assert_int_equal(bytes[IO_WRITE], written);
}

static void test_stacked_devices(void **state)
{
	(void)state;
	/* dm-crypt is on a partition of a mirror of two disks. The disk 8:32 is on its own. */
	stack_device("253:0", "9:0/md0p1");
	stack_device("9:0", "8:0");
	stack_device("9:0", "8:16/sdb2");
	expect_io("253:0 rbytes=7 wbytes=60\n9:0 rbytes=7 wbytes=0\n8:0 rbytes=7 wbytes=0", 7, 60);
	expect_io("253:0 rbytes=0 wbytes=60\n8:32 rbytes=0 wbytes=500", 0, 560);
	expect_io("9:0 rbytes=0 wbytes=60\n8:0 rbytes=0 wbytes=60\n8:16 rbytes=0 wbytes=60", 0, 60);
	/* A device between two others may count nothing. */
	expect_io("253:0 rbytes=7 wbytes=0\n8:0 rbytes=7 wbytes=0", 7, 0);
	/* The pod also reads another partition of the second disk. */
	expect_io("9:0 rbytes=7 wbytes=0\n8:16 rbytes=107 wbytes=0", 107, 0);
}

static void expect_text(char *got, const char *want)
{
	assert_string_equal(got, want);
	free(got);
}

static void test_formats(void **state)
{
	(void)state;
	expect_text(limit_format_bytes(64 << 20), "64Mi");
	expect_text(limit_format_bytes(1536 << 20), "1536Mi");
	expect_text(limit_format_bytes(0), "0");
	expect_text(limit_format_bytes(LIMIT_NOT_AVAILABLE), "not available");
	expect_text(limit_format_millicpus(1500), "1500m");
	expect_text(limit_format_millicpus(2000), "2");
	expect_text(limit_format_millicpus(LIMIT_NONE), "none");
}

static int enter_directory(void **state)
{
	*state = xstrdup("/tmp/kcgmap-limits.XXXXXX");
	return !mkdtemp(*state) || chdir(*state) || mkdir("top", 0700) || mkdir("top/pod", 0700);
}

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	(void)st, (void)type, (void)ftw;
	return remove(path);
}

static int remove_directory(void **state)
{
	int err = chdir("/") || nftw(*state, remove_one, 4, FTW_DEPTH | FTW_PHYS);

	free(*state);
	return err;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_v2_takes_the_lowest),
		cmocka_unit_test(test_v1_with_and_without_swap_accounting),
		cmocka_unit_test(test_pressure_and_io),
		cmocka_unit_test(test_stacked_devices),
		cmocka_unit_test(test_formats),
	};

	return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
