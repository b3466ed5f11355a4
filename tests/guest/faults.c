// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * For the debug kernels: makes the first allocation or user copy of an operation
 * fail, then the second, and so on. The operation must fail cleanly or succeed.
 * A load has hundreds, of which KCGMAP_STRIDE picks every Nth.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/guest.h"

#define DEBUGFS "/sys/kernel/debug/"

static int fail_nth;
static int64_t id;

static void set_up_injection(const char *kind)
{
	must(!write_file(fmt(DEBUGFS "%s/verbose", kind), "0"));
	/* By default, what may sleep is spared. */
	write_file(fmt(DEBUGFS "%s/ignore-gfp-wait", kind), "N");
}

/* Return: whether the fault had been injected. */
static bool set_fault(unsigned long nth)
{
	char left[16] = {}, text[24];
	int len = snprintf(text, sizeof(text), "%lu", nth);

	/* These calls copy to and from user space, so one of them may take the fault itself. */
	bool missed = pread(fail_nth, left, sizeof(left) - 1, 0) <= 0 || atoi(left);

	while (pwrite(fail_nth, text, len, 0) != len)
		missed = true;
	return !missed;
}

/* @operation returns whether it worked. Return: how often it didn't. */
static unsigned int fail_each(bool (*operation)(void), void (*after)(bool worked),
			      unsigned long stride)
{
	unsigned int failures = 0;
	bool injected, worked;
	unsigned long nth = 1;

	do {
		set_fault(nth);
		worked = operation();
		injected = set_fault(0);
		failures += !worked;
		if (after)
			after(worked);
		nth += stride;
	} while (injected);
	assert_true(worked);
	print_message("# %u of %lu faults made it fail\n", failures, nth / stride);
	return failures;
}

static bool load(void)
{
	return !module_try_load("");
}

static void after_load(bool worked)
{
	assert_int_equal(!access(KCGMAP_PATH, F_OK), worked);
	module_unload();
}

static void a_load_unwinds(void **state)
{
	(void)state;
	module_unload();
	child_start(container_path(1, 1));
	assert_true(fail_each(load, after_load, env_number("KCGMAP_STRIDE", 1)));
}

/* A worker allocates the table, and the faults above are this thread's alone. */
static void a_load_unwinds_from_the_middle_of_the_table(void **state)
{
	int err;

	(void)state;
	module_unload();
	set_up_injection("fail_page_alloc");
	must(!write_file(DEBUGFS "fail_page_alloc/min-order", "0"));
	must(!write_file(DEBUGFS "fail_page_alloc/times", "3"));
	must(!write_file(DEBUGFS "fail_page_alloc/space", "5000"));
	must(!write_file(DEBUGFS "fail_page_alloc/probability", "100"));
	err = module_try_load("");
	/* A fault that the load didn't use up may hit this write. */
	must(eventually(!write_file(DEBUGFS "fail_page_alloc/probability", "0")));
	assert_int_equal(err, -ENOMEM);
	assert_int_equal(module_try_load(""), 0);
}

static bool use_the_file(void)
{
	static char buf[4096];
	struct kcgmap_ioc_info info = { .size = sizeof(info) };
	struct kcgmap_ioc_lookup lookup = { .size = sizeof(lookup), .tid = 1 };
	struct kcgmap_ioc_describe describe = { sizeof(describe), 0, id, (uintptr_t)buf,
						.buf_len = sizeof(buf) };
	struct kcgmap_ioc_eventfd event = { sizeof(event), 0, eventfd(0, 0) };
	int fd = open(KCGMAP_PATH, O_RDONLY);
	void *mapping = mmap(NULL, 4 << 20, PROT_READ, MAP_SHARED, fd, 0);
	bool worked = mapping != MAP_FAILED && read(fd, buf, sizeof(buf)) > 0 &&
		      !ioctl(fd, KCGMAP_IOC_INFO, &info) &&
		      !ioctl(fd, KCGMAP_IOC_LOOKUP, &lookup) &&
		      !ioctl(fd, KCGMAP_IOC_DESCRIBE, &describe) &&
		      !ioctl(fd, KCGMAP_IOC_EVENTFD, &event);

	if (mapping != MAP_FAILED)
		munmap(mapping, 4 << 20);
	close(event.fd);
	close(fd);
	return worked;
}

static void the_file_fails_cleanly(void **state)
{
	(void)state;
	id = kcgmap_lookup(map, child_start(container_path(1, 1)));
	assert_true(fail_each(use_the_file, NULL, 1));
}

static unsigned int attempt;

static bool rename_pod(void)
{
	return !set_names(id, NULL, fmt("web-%u", ++attempt), NULL);
}

/* A failure may also be that of the acknowledgement, after the name has changed. */
static void after_renaming(bool worked)
{
	assert_string_equal(described(id)->pod_namespace, "shop");
	assert_non_null(described(id)->pod);
	if (worked)
		assert_string_equal(described(id)->pod, fmt("web-%u", attempt));
}

static bool ask_about_the_node(void)
{
	return !get_cgroup_path(0, 1) && !set_cgroups_per_qos("/", ++attempt % 2);
}

static void netlink_fails_cleanly(void **state)
{
	(void)state;
	id = kcgmap_lookup(map, child_start(container_path(1, 1)));
	assert_int_equal(set_names(id, "shop", "web", NULL), 0);
	assert_true(fail_each(rename_pod, after_renaming, 1));
	assert_true(fail_each(ask_about_the_node, NULL, 1));
}

/* Last, so that it covers all that has run in this boot. */
static void nothing_has_leaked(void **state)
{
	char *leaks;

	(void)state;
	/* An object must be five seconds old, and unchanged between two scans. */
	sleep(6);
	assert_int_equal(write_file(DEBUGFS "kmemleak", "scan"), 0);
	assert_int_equal(write_file(DEBUGFS "kmemleak", "scan"), 0);
	leaks = read_file(DEBUGFS "kmemleak");
	assert_string_equal(leaks, "");
	free(leaks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		module_test(a_load_unwinds),
		module_test(a_load_unwinds_from_the_middle_of_the_table),
		module_test(the_file_fails_cleanly),
		module_test(netlink_fails_cleanly),
		cmocka_unit_test(nothing_has_leaked),
	};
	int failed;

	set_up_injection("failslab");
	set_up_injection("fail_usercopy");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	must(fail_nth >= 0);
	cg_mount("v2");
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	cg_unmount();
	return failed;
}
