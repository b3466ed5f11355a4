// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kfuncs present|absent: KCGMAP_INFO_KFUNCS is set just when programs of each type can call them. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/guest.h"

#define OBJECT "/kcgmap/kfuncs.bpf.o"

static bool expected;

/* The uprobe finds this by name. */
void probed_function(void);
__attribute__((noinline)) void probed_function(void)
{
	getppid();
}

static void the_flag_is_as_expected(void **state)
{
	struct kcgmap_ioc_info info = { .size = sizeof(info) };
	int fd = open(KCGMAP_PATH, O_RDONLY);

	(void)state;
	assert_int_equal(ioctl(fd, KCGMAP_IOC_INFO, &info), 0);
	close(fd);
	assert_int_equal(!!(info.features & KCGMAP_INFO_KFUNCS), expected);
}

struct call {
	uint64_t tid, cgroup;
	int64_t by_thread, by_cgroup;
};

static struct call ask(struct bpf_object *object, const struct bpf_program *program, pid_t pid,
		       const char *cgroup)
{
	const struct bpf_map *variables = bpf_object__find_map_by_name(object, ".bss");
	struct call call = { .tid = pid, .cgroup = cg_id(0, cgroup) };
	struct bpf_link *link;
	int key = 0;

	must(!bpf_map__update_elem(variables, &key, sizeof(key), &call, sizeof(call), 0));
	link = bpf_program__attach(program);
	assert_non_null(link);
	probed_function();
	bpf_link__destroy(link);
	must(!bpf_map__lookup_elem(variables, &key, sizeof(key), &call, sizeof(call), 0));
	return call;
}

static void assert_calls(struct bpf_object *object, const struct bpf_program *program, pid_t pid)
{
	struct call call = ask(object, program, pid, container_path(1, 1));

	print_message("# %s\n", bpf_program__name(program));
	assert_true(call.by_thread > 0);
	assert_int_equal(call.by_thread, kcgmap_lookup(map, call.tid));
	assert_int_equal(call.by_cgroup, call.by_thread);
}

/* A program holds the module until a little after it is closed. */
static bool module_is_unused(void)
{
	char count = 0;
	int fd = open("/sys/module/kcgmap/refcnt", O_RDONLY);

	must(read(fd, &count, 1) == 1);
	close(fd);
	return count == '0';
}

static void programs_agree_with_the_flag(void **state)
{
	/* First, or it would inherit the programs and keep them loaded. */
	pid_t pid = child_start(container_path(1, 1));
	struct bpf_object *object = bpf_object__open(OBJECT);
	struct bpf_program *program = NULL;

	(void)state;
	assert_non_null(object);
	if (!expected)
		libbpf_set_print(NULL);
	assert_int_equal(!bpf_object__load(object), expected);
	while (expected && (program = bpf_object__next_program(object, program)))
		assert_calls(object, program, pid);
	bpf_object__close(object);
	assert_true(eventually(module_is_unused()));
}

/* The root of v2 is in no pod, unless a pod's threads may be there. */
static void an_unused_hierarchy_rules_no_pod_out(void **state)
{
	pid_t pid = child_start(NULL);
	struct bpf_object *object = bpf_object__open(OBJECT);
	struct bpf_program *program;

	(void)state;
	must(object && !bpf_object__load(object));
	program = bpf_object__find_program_by_name(object, "raw_tp");
	assert_int_equal(ask(object, program, pid, "/").by_cgroup, 0);
	cg_create(container_path(1, 1));
	cg_move_in(1, container_path(1, 1), pid);
	assert_int_equal(ask(object, program, pid, "/").by_cgroup, -EOPNOTSUPP);
	cg_move_in(0, container_path(1, 1), pid);
	assert_int_equal(ask(object, program, pid, "/").by_cgroup, 0);
	bpf_object__close(object);
	assert_true(eventually(module_is_unused()));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		module_test(the_flag_is_as_expected),
		module_test(programs_agree_with_the_flag),
	};
	const struct CMUnitTest hybrid[] = { module_test(an_unused_hierarchy_rules_no_pod_out) };
	int failed;

	must(argc == 2);
	expected = !strcmp(argv[1], "present");
	cg_mount("v2");
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	cg_unmount();
	if (expected) {
		cg_mount("hybrid");
		failed += cmocka_run_group_tests(hybrid, NULL, NULL);
		cg_unmount();
	}
	return failed;
}
