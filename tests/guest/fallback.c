// SPDX-License-Identifier: GPL-2.0 OR MIT
/* fallback LAYOUT: where /proc doesn't show enough, the back end without the module says so. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/backends.h"
#include "shared/names_file.h"

#define STATE void **state __attribute__((unused))
#define fallback_test(test) cmocka_unit_test_setup_teardown(test, fresh_fallback, clean_up_names)

static void flags_choose_the_back_end(STATE)
{
	struct kcgmap *other;

	assert_null(kcgmap_open(KCGMAP_REQUIRE_MODULE));
	assert_int_equal(errno, ENOENT);
	module_load("");
	other = kcgmap_open(KCGMAP_NO_MODULE | KCGMAP_HOST_TIDS);
	assert_non_null(other);
	assert_int_equal(kcgmap_get_backend(other), KCGMAP_BACKEND_PROCFS);
	kcgmap_close(other);
}

static long resident_mib(void)
{
	char *status = read_file("/proc/self/status");
	long kib = atol(strstr(status, "VmRSS:") + strlen("VmRSS:"));

	free(status);
	return kib / 1024;
}

static void a_handle_can_do_without_the_tid_table(STATE)
{
	pid_t pid = child_start(container_path(1, 1));
	long before = resident_mib();
	struct kcgmap *light;

	module_load("");
	assert_null(kcgmap_open(KCGMAP_NO_TID_TABLE | KCGMAP_HOST_TIDS));
	assert_int_equal(errno, EINVAL);
	light = kcgmap_open(KCGMAP_NO_TID_TABLE);
	assert_non_null(light);
	assert_int_equal(kcgmap_get_backend(light), KCGMAP_BACKEND_IOCTL);
	assert_true(resident_mib() - before < 16);
	child_stop(pid);
	assert_string_equal(cgroup_of(light, kcgmap_lookup(light, pid)), container_path(1, 1));
	kcgmap_close(light);
}

static void an_ended_thread_is_never_in_no_pod(STATE)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid);
	siginfo_t info;

	kill(pid, SIGKILL);
	waitid(P_PID, pid, &info, WEXITED | WNOWAIT);
	assert_int_equal(kcgmap_lookup(map, pid), cg_has_v2 ? id : -ESRCH);
	cg_remove(container_path(1, 1));
	assert_true(kcgmap_lookup(map, pid) == -ESRCH || kcgmap_lookup(map, pid) == id);
	child_stop(pid);
	assert_int_equal(kcgmap_lookup(map, pid), -ESRCH);
}

static void a_sample_just_before_the_start_is_refused(STATE)
{
	for (int i = 0; i < 10; i++) {
		uint64_t before = now_ns();
		int64_t answer = kcgmap_lookup_at(map, child_start(NULL), before);

		assert_true(answer == -ESTALE || answer == -EOPNOTSUPP);
	}
}

static void check_no_answers(pid_t target)
{
	struct kcgmap *inside;

	mount_own_cgroups(NULL);
	inside = kcgmap_open(0);
	must(inside);
	must(kcgmap_lookup(inside, target) == -EOPNOTSUPP);
	must(kcgmap_lookup(inside, getpid()) == -EOPNOTSUPP);
	must(kcgmap_lookup_cgroup(inside, cg_hierarchies[0], cg_id(0, "/")) == -EOPNOTSUPP);
}

/* From inside, the target's path names a pod, but it is the outer pod that counts. */
static void a_move_that_the_handle_has_seen_is_refused(STATE)
{
	pid_t pid;
	uint64_t before;

	cg_create(container_path(2, 1));
	child_start(container_path(2, 1));
	pid = child_start(container_path(1, 1));
	/* /proc gives a thread's start in hundredths of a second. */
	usleep(25000);
	before = now_ns();
	assert_string_equal(cgroup_of(map, kcgmap_lookup_at(map, pid, before)),
			    container_path(1, 1));
	cg_move(container_path(2, 1), pid);
	assert_int_equal(kcgmap_lookup_at(map, pid, before), -ESTALE);
	assert_string_equal(cgroup_of(map, kcgmap_lookup_at(map, pid, now_ns())),
			    container_path(2, 1));
}

static void a_namespace_that_cannot_be_placed(STATE)
{
	pid_t target = child_start(fmt("%s%s", container_path(1, 1), container_path(2, 1)));

	cg_move(container_path(1, 1), getpid());
	assert_int_equal(in_namespaces(CLONE_NEWCGROUP, check_no_answers, target), 0);
}

static void check_foreign_proc(pid_t target)
{
	struct kcgmap *inside = kcgmap_open(0);

	must(inside && kcgmap_lookup(inside, 1) == -EOPNOTSUPP);
	must(kcgmap_lookup(inside, target) == -EOPNOTSUPP);
	must(!kcgmap_open(KCGMAP_HOST_TIDS) && errno == EOPNOTSUPP);
}

static void proc_of_another_pid_namespace(STATE)
{
	assert_int_equal(in_namespaces(CLONE_NEWPID, check_foreign_proc, getpid()), 0);
}

static void check_as_nobody(pid_t target)
{
	const struct kcgmap_workload *w;
	struct kcgmap *own;

	become_user(NOBODY, NOBODY);
	own = kcgmap_open(0);
	must(own && !kcgmap_describe(own, kcgmap_lookup(own, target), &w));
	must(w->pod_uid && !w->pod && !w->flags);
}

static void check_hidepid(pid_t target)
{
	must(!mount("proc", "/proc", "proc", 0, "hidepid=2"));
	become_user(NOBODY, NOBODY);
	must(kcgmap_lookup(map, target) == -EOPNOTSUPP);
}

static void other_users_get_no_names(STATE)
{
	pid_t target = child_start(container_path(1, 1));

	publish_name(kcgmap_lookup(map, target), "web-0");
	assert_int_equal(in_namespaces(0, check_as_nobody, target), 0);
	assert_int_equal(in_namespaces(0, check_hidepid, target), 0);
}

static void a_lost_file_takes_no_name_away(STATE)
{
	int64_t id = kcgmap_lookup(map, child_start(container_path(1, 1)));

	publish_name(id, "web-0");
	assert_string_equal(described(id)->pod, "web-0");
	must(!truncate(KCG_NAMES_PATH, 70));
	assert_string_equal(described(id)->pod, "web-0");
	must(!unlink(KCG_NAMES_PATH));
	assert_string_equal(described(id)->pod, "web-0");
}

/* Or the daemon, which waits for changes too, would wake itself without end. */
static void the_same_names_are_not_written_again(STATE)
{
	int64_t id = kcgmap_lookup(map, child_start(container_path(1, 1)));

	publish_name(id, "web-0");
	assert_int_equal(kcgmap_wait(map, 0), 1);
	publish_name(id, "web-0");
	assert_int_equal(kcgmap_wait(map, 0), 0);
}

static void sample_times_are_the_hosts(STATE)
{
	uint64_t before = now_ns(), after;
	pid_t target, pid;

	usleep(25000);
	target = child_start(container_path(1, 1));
	usleep(25000);
	after = now_ns();
	pid = fork();
	if (!pid) {
		must(!unshare(CLONE_NEWTIME));
		must(!write_file("/proc/self/timens_offsets", "monotonic 500 0\nboottime 9000 0"));
		must(!setns(open("/proc/self/ns/time_for_children", O_RDONLY), CLONE_NEWTIME));
		map = kcgmap_open(0);
		must(map && kcgmap_lookup_at(map, target, after) > 0);
		_exit(kcgmap_lookup_at(map, target, before) != -ESTALE);
	}
	assert_int_equal(child_wait(pid), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		fallback_test(flags_choose_the_back_end),
		fallback_test(a_handle_can_do_without_the_tid_table),
		fallback_test(an_ended_thread_is_never_in_no_pod),
		fallback_test(a_sample_just_before_the_start_is_refused),
		fallback_test(a_move_that_the_handle_has_seen_is_refused),
		fallback_test(a_namespace_that_cannot_be_placed),
		fallback_test(proc_of_another_pid_namespace),
		fallback_test(other_users_get_no_names),
		fallback_test(a_lost_file_takes_no_name_away),
		fallback_test(the_same_names_are_not_written_again),
		fallback_test(sample_times_are_the_hosts),
	};
	int failed;

	must(argc == 2);
	cg_mount(argv[1]);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	cg_unmount();
	return failed;
}
