// SPDX-License-Identifier: GPL-2.0 OR MIT
/* tracking LAYOUT [bpf]: the module follows threads through forks, moves, exec and removal. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/bpf.h"

static void assert_in(pid_t tid, const char *path)
{
	assert_string_equal(described(kcgmap_lookup(map, tid))->cgroup, path);
}

static void enter(const char *path)
{
	cg_create(path);
	cg_move(path, getpid());
}

static void covers_earlier_processes(void **state)
{
	pid_t in_pod = child_start(fmt("%s/deeper", container_path(1, 1)));
	pid_t zombie = child_start(container_path(2, 1));
	uint64_t before = now_ns();
	siginfo_t info;

	kill(zombie, SIGKILL);
	waitid(P_PID, zombie, &info, WEXITED | WNOWAIT);
	kcgmap_close(map);
	assert_int_equal(fresh_module(state), 0);
	assert_in(in_pod, container_path(1, 1));
	assert_int_equal(kcgmap_lookup(map, getpid()), 0);
	assert_int_equal(kcgmap_lookup(map, 1), 0);
	assert_int_equal(kcgmap_lookup_at(map, in_pod, before), -ESTALE);
	/* Some kernels have already put it back in the root cgroup. */
	if (kcgmap_lookup(map, zombie))
		assert_in(zombie, container_path(2, 1));
}

static void refuses_bad_tids(void **state)
{
	(void)state;
	assert_int_equal(kcgmap_lookup(map, 0), -EINVAL);
	assert_int_equal(kcgmap_lookup(map, -1), -EINVAL);
	assert_int_equal(kcgmap_lookup(map, 4 << 20), -EINVAL);
	assert_int_equal(kcgmap_lookup(map, (4 << 20) - 1), -ESRCH);
}

static void knows_a_child_from_its_first_instruction(void **state)
{
	int64_t id;
	pid_t pid;

	(void)state;
	enter(container_path(1, 1));
	id = kcgmap_lookup(map, getpid());
	assert_true(id > 0);
	pid = fork();
	if (!pid)
		_exit(kcgmap_lookup_at(map, getpid(), now_ns()) != id);
	assert_int_equal(child_wait(pid), 0);
	assert_int_equal(kcgmap_lookup(map, pid), id);
}

static void follows_a_move_and_dates_it(void **state)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t first = kcgmap_lookup(map, pid);
	uint64_t sampled = now_ns();

	(void)state;
	cg_create(fmt("%s/inner", container_path(1, 1)));
	cg_move(fmt("%s/inner", container_path(1, 1)), pid);
	assert_int_equal(kcgmap_lookup_at(map, pid, sampled), first);

	cg_create(container_path(1, 2));
	cg_move(container_path(1, 2), pid);
	assert_in(pid, container_path(1, 2));
	assert_int_equal(kcgmap_lookup_at(map, pid, sampled), -ESTALE);
	assert_true(kcgmap_lookup_at(map, pid, now_ns()) > first);
	cg_move("/", pid);
	assert_int_equal(kcgmap_lookup(map, pid), 0);
}

static void dates_a_reused_id(void **state)
{
	pid_t pid = child_start(container_path(1, 1)), again;
	uint64_t sampled = now_ns();
	int tries = 20;

	(void)state;
	child_stop(pid);
	assert_true(kcgmap_lookup_at(map, pid, sampled) > 0);
	do {
		assert_int_equal(write_file("/proc/sys/kernel/ns_last_pid", fmt("%d", pid - 1)), 0);
		again = child_start(NULL);
	} while (again != pid && --tries);
	assert_int_equal(again, pid);
	assert_int_equal(kcgmap_lookup(map, pid), 0);
	assert_int_equal(kcgmap_lookup_at(map, pid, sampled), -ESTALE);
}

static void enter_threaded_pod(void)
{
	unsigned int container;

	for (container = 1; container <= 2; container++) {
		cg_create(container_path(1, container));
		cg_make_threaded(container_path(1, container));
	}
	cg_move(container_path(1, 1), getpid());
}

static void *wait_twice(void *barrier)
{
	pthread_barrier_wait(barrier);
	pthread_barrier_wait(barrier);
	return NULL;
}

static pid_t other_tid;

static void *tell_tid_and_wait(void *barrier)
{
	other_tid = gettid();
	return wait_twice(barrier);
}

static void follows_each_thread(void **state)
{
	pthread_barrier_t barrier;
	pthread_t thread;

	(void)state;
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, tell_tid_and_wait, &barrier);
	pthread_barrier_wait(&barrier);
	enter_threaded_pod();
	assert_in(other_tid, container_path(1, 1));
	cg_move_thread(container_path(1, 2), other_tid);
	assert_in(other_tid, container_path(1, 2));
	assert_in(getpid(), container_path(1, 1));
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
}

static void *move_and_exec(void *arg)
{
	(void)arg;
	cg_move_thread(container_path(1, 2), gettid());
	execl("/bin/busybox", "true", NULL);
	_exit(1);
}

static void follows_exec_from_another_thread(void **state)
{
	pthread_t thread;
	pid_t pid;

	(void)state;
	enter_threaded_pod();
	pid = fork();
	if (!pid) {
		pthread_create(&thread, NULL, move_and_exec, NULL);
		for (;;)
			pause();
	}
	assert_int_equal(child_wait(pid), 0);
	assert_in(pid, container_path(1, 2));
}

static void follows_clone_into_cgroup(void **state)
{
	pid_t pid;

	(void)state;
	cg_create(container_path(1, 1));
	pid = fork_into(container_path(1, 1));
	if (!pid)
		_exit(kcgmap_lookup(map, getpid()) <= 0);
	assert_int_equal(child_wait(pid), 0);
	assert_in(pid, container_path(1, 1));
}

static void outlives_the_cgroup(void **state)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid);

	(void)state;
	assert_false(described(id)->flags & KCGMAP_WORKLOAD_ENDED);
	child_stop(pid);
	cg_remove(pod_path(1));
	assert_int_equal(kcgmap_lookup(map, pid), id);
	assert_true(described(id)->ended_ns > described(id)->created_ns);
	assert_int_equal(set_names(id, "batch", "job", "run"), 0);
	assert_string_equal(described(id)->pod, "job");
	assert_true(kcgmap_lookup(map, child_start(container_path(1, 1))) > id);
}

static void finds_cgroups_by_id(void **state)
{
	char *inner = strdup(fmt("%s/a/b", container_path(1, 1)));
	pid_t pid = child_start(inner), host = child_start("/system.slice/cron.service");
	int64_t id = kcgmap_lookup(map, pid);
	uint64_t ids[4], perf_id = cg_id(cg_count - 1, inner);
	unsigned int i;

	(void)state;
	for (i = 0; i < cg_count; i++) {
		int hierarchy = cg_hierarchies[i];

		ids[i] = cg_id(i, inner);
		assert_int_equal(kcgmap_lookup_cgroup(map, hierarchy, cg_id(i, "/")), 0);
		assert_int_equal(kcgmap_lookup_cgroup(map, hierarchy,
						      cg_id(i, "/system.slice/cron.service")),
				 0);
		assert_int_equal(kcgmap_lookup_cgroup(map, hierarchy, 1ULL << 40), -ESRCH);
	}
	child_stop(pid);
	child_stop(host);
	cg_remove("/");
	for (i = 0; i < cg_count; i++)
		assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[i], ids[i]), id);
	if (cg_count > 1)
		assert_int_equal(kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_PERF, perf_id), id);
	free(inner);
}

static void keeps_two_nodes_apart(void **state)
{
	int64_t a = kcgmap_lookup(map, child_start(fmt("/node-a%s", container_path(1, 1))));
	int64_t b = kcgmap_lookup(map, child_start(fmt("/node-b%s", container_path(1, 1))));
	int64_t host = kcgmap_lookup(map, child_start(container_path(1, 1)));

	(void)state;
	assert_true(a > 0 && b > a && host > b);
	assert_int_equal(set_names(a, "kube-system", "etcd-a", "etcd"), 0);
	assert_null(described(b)->pod);
	assert_null(described(host)->pod);
}

static void finds_containers_without_pod_cgroups(void **state)
{
	pid_t inside = child_start(fmt("/node/k8s.io/%s/init", container_id(1, 1)));
	pid_t outside = child_start(fmt("/k8s.io/%s", container_id(2, 1)));
	int64_t id;

	(void)state;
	assert_int_equal(kcgmap_lookup(map, inside), -EAGAIN);
	assert_int_equal(set_cgroups_per_qos("/", true), 0);
	assert_int_equal(kcgmap_lookup(map, inside), -EAGAIN);
	assert_int_equal(set_cgroups_per_qos("/node", false), 0);
	id = kcgmap_lookup(map, inside);
	assert_string_equal(described(id)->container_id, container_id(1, 1));
	assert_null(described(id)->pod_uid);
	assert_int_equal(kcgmap_lookup(map, outside), 0);
	assert_int_equal(set_cgroups_per_qos("/node", true), 0);
	assert_int_equal(kcgmap_lookup(map, inside), 0);

	/* The setting goes with the node's cgroup. */
	assert_int_equal(set_cgroups_per_qos("/node", false), 0);
	child_stop(inside);
	cg_remove("/node");
	assert_true(described(id)->ended_ns);
	inside = child_start(fmt("/node/k8s.io/%s", container_id(1, 1)));
	assert_int_equal(kcgmap_lookup(map, inside), -EAGAIN);
}

static void any_hierarchy_may_name_the_pod(void **state)
{
	pid_t pid = child_start("/system.slice/containerd.service");

	(void)state;
	cg_create(container_path(1, 1));
	cg_move_in(1, pod_path(1), pid);
	assert_in(pid, pod_path(1));
	cg_move_in(cg_count - 1, container_path(1, 1), pid);
	assert_in(pid, container_path(1, 1));
}

static void joins_a_container_under_different_prefixes(void **state)
{
	char *path = strdup(fmt("/kubepods-podx.slice:cri-containerd:%s", container_id(1, 1)));
	char *nested = strdup(fmt("/system.slice/containerd.service%s", path));
	pid_t pid = child_start(NULL);
	struct kcgmap_stats stats;
	unsigned int i;

	(void)state;
	cg_create(path);
	cg_create(nested);
	for (i = 0; i < cg_count; i++)
		cg_move_in(i, i % 2 ? path : nested, pid);
	assert_int_equal(kcgmap_get_stats(map, &stats, sizeof(stats)), 0);
	assert_int_equal(stats.live, 1);
	assert_string_equal(described(kcgmap_lookup(map, pid))->pod_uid, "x");
	free(nested);
	free(path);
}

static void ignores_named_hierarchies(void **state)
{
	pid_t pid = child_start(container_path(1, 1));

	(void)state;
	mkdir("/tmp/named", 0755);
	assert_int_equal(mount("cgroup", "/tmp/named", "cgroup", 0, "none,name=systemd"), 0);
	assert_int_equal(mkdir("/tmp/named/a", 0755), 0);
	assert_int_equal(write_file("/tmp/named/a/cgroup.procs", fmt("%d", pid)), 0);
	assert_int_equal(rename("/tmp/named/a", "/tmp/named/b"), 0);
	assert_in(pid, container_path(1, 1));
	assert_int_equal(write_file("/tmp/named/cgroup.procs", fmt("%d", pid)), 0);
	assert_int_equal(rmdir("/tmp/named/b"), 0);
	assert_int_equal(umount("/tmp/named"), 0);
}

static void follows_a_rename(void **state)
{
	pid_t pid = child_start(fmt("%s/inner", container_path(1, 1)));
	int64_t before = kcgmap_lookup(map, pid);

	(void)state;
	cg_rename(pod_path(1), pod_path(2));
	assert_in(pid, fmt("%s/%s", pod_path(2), container_id(1, 1)));
	assert_true(described(before)->ended_ns);
	cg_rename("/kubepods", "/other");
	assert_int_equal(kcgmap_lookup(map, pid), 0);
	cg_rename("/other", "/kubepods");
	assert_string_equal(described(kcgmap_lookup(map, pid))->pod_uid, pod_uid(2));
}

/* The cases that need neither netlink nor an answer before the daemon has seen the cgroup. */
static int run_on_bpf(void)
{
	const struct CMUnitTest any[] = {
		bpf_test(refuses_bad_tids),
		bpf_test(knows_a_child_from_its_first_instruction),
		bpf_test(dates_a_reused_id),
		bpf_test(follows_each_thread),
		bpf_test(follows_exec_from_another_thread),
		bpf_test(finds_cgroups_by_id),
	};
	const struct CMUnitTest only_v1[] = {
		bpf_test(any_hierarchy_may_name_the_pod),
		bpf_test(ignores_named_hierarchies),
		bpf_test(follows_a_rename),
	};
	int failed = cmocka_run_group_tests(any, NULL, NULL);

	if (!cg_has_v2)
		failed += cmocka_run_group_tests(only_v1, NULL, NULL);
	bpf_remove();
	cg_unmount();
	return failed;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest any[] = {
		module_test(covers_earlier_processes),
		module_test(refuses_bad_tids),
		module_test(knows_a_child_from_its_first_instruction),
		module_test(follows_a_move_and_dates_it),
		module_test(dates_a_reused_id),
		module_test(follows_each_thread),
		module_test(follows_exec_from_another_thread),
		module_test(outlives_the_cgroup),
		module_test(finds_cgroups_by_id),
		module_test(keeps_two_nodes_apart),
		module_test(finds_containers_without_pod_cgroups),
	};
	const struct CMUnitTest with_v2[] = { module_test(follows_clone_into_cgroup) };
	const struct CMUnitTest with_v1[] = {
		module_test(any_hierarchy_may_name_the_pod),
		module_test(joins_a_container_under_different_prefixes),
		module_test(ignores_named_hierarchies),
	};
	const struct CMUnitTest only_v1[] = { module_test(follows_a_rename) };
	int failed;

	must(argc == 2 || argc == 3);
	cg_mount(argv[1]);
	if (argc == 3)
		return run_on_bpf();
	failed = cmocka_run_group_tests(any, NULL, NULL);
	if (cg_has_v2)
		failed += cmocka_run_group_tests(with_v2, NULL, NULL);
	else
		failed += cmocka_run_group_tests(only_v1, NULL, NULL);
	if (cg_count > 1)
		failed += cmocka_run_group_tests(with_v1, NULL, NULL);
	cg_unmount();
	return failed;
}
