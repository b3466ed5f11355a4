// SPDX-License-Identifier: GPL-2.0 OR MIT
/* library LAYOUT [bpf]: the same cases with the module and with /proc, or on the BPF table. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/backends.h"
#include "lib/bpf.h"

#define STATE void **state __attribute__((unused))
#define MINUTE_MS 60000
/* /proc gives a thread's start in hundredths of a second. */
#define PAST_A_TICK_US 25000

static void describes_a_container(STATE)
{
	pid_t pid = child_start(fmt("%s/below", container_path(1, 2)));
	int64_t id = kcgmap_lookup(map, pid);
	const struct kcgmap_workload *w = described(id);

	assert_int_equal(w->id, id);
	assert_string_equal(w->pod_uid, pod_uid(1));
	assert_string_equal(w->qos, "Burstable");
	assert_string_equal(w->container_id, container_id(1, 2));
	assert_string_equal(w->cgroup, container_path(1, 2));
	assert_true(!w->flags && !w->creator_uid && !w->pod && !w->ended_ns);
	assert_in_range(w->created_ns, 1, now_ns());
	assert_int_equal(kcgmap_lookup(map, child_start(container_path(1, 2))), id);
	assert_null(described(kcgmap_lookup(map, child_start(pod_path(1))))->container_id);
}

static void says_why_it_has_no_workload(STATE)
{
	const struct kcgmap_workload *w;

	errno = EDOM;
	assert_int_equal(kcgmap_lookup(map, getpid()), 0);
	assert_int_equal(kcgmap_lookup(map, 0), -EINVAL);
	assert_int_equal(kcgmap_lookup(map, 4 << 20), -EINVAL);
	assert_int_equal(kcgmap_lookup(map, (4 << 20) - 1), -ESRCH);
	assert_int_equal(kcgmap_describe(map, 12345, &w), -ESTALE);
	assert_int_equal(errno, EDOM);
}

static void follows_a_move_and_batches(STATE)
{
	pid_t tids[] = { child_start(container_path(1, 1)), getpid(), -5 };
	int64_t first = kcgmap_lookup(map, tids[0]), answers[3];

	cg_create(container_path(2, 1));
	cg_move(container_path(2, 1), tids[0]);
	kcgmap_lookup_batch(map, tids, NULL, answers, 3);
	assert_int_not_equal(answers[0], first);
	assert_string_equal(cgroup_of(map, answers[0]), container_path(2, 1));
	assert_true(answers[1] == 0 && answers[2] == -EINVAL);
}

static void refuses_a_sample_from_before_a_reuse(STATE)
{
	pid_t pid = child_start(container_path(1, 1));
	uint64_t times[2];
	int64_t answers[2];

	usleep(PAST_A_TICK_US);
	times[0] = now_ns();
	assert_string_equal(cgroup_of(map, kcgmap_lookup_at(map, pid, times[0])),
			    container_path(1, 1));
	child_stop(pid);
	usleep(PAST_A_TICK_US);
	must(!write_file("/proc/sys/kernel/ns_last_pid", fmt("%d", pid - 1)));
	assert_int_equal(child_start(container_path(2, 1)), pid);
	usleep(PAST_A_TICK_US);
	times[1] = now_ns();
	kcgmap_lookup_batch(map, (pid_t[]){ pid, pid }, times, answers, 2);
	assert_int_equal(answers[0], -ESTALE);
	assert_string_equal(cgroup_of(map, answers[1]), container_path(2, 1));
}

static void names_come_later_and_outlive_the_cgroup(STATE)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid);
	const struct kcgmap_workload *before, *w;
	struct kcgmap_stats stats;

	assert_int_equal(kcgmap_describe(map, id, &before), 0);
	publish_name(id, "web-0");
	assert_string_equal(described(id)->pod, "web-0");
	assert_null(before->pod);
	kcgmap_release(before);

	child_stop(pid);
	cg_remove(pod_path(1));
	/* A handle that never saw it alive. */
	kcgmap_close(map);
	map = kcgmap_open(0);
	w = described(id);
	assert_string_equal(w->pod, "web-0");
	assert_int_equal(w->flags, KCGMAP_WORKLOAD_VERIFIED | KCGMAP_WORKLOAD_ENDED);
	assert_in_range(w->ended_ns, 1, now_ns());
	assert_int_equal(kcgmap_get_stats(map, &stats, sizeof(stats)), 0);
	assert_true(!stats.live && stats.ended);
}

static void lists_processes_and_workloads(STATE)
{
	pid_t first = child_start(container_path(1, 1)), second = child_start(container_path(2, 1));
	struct kcgmap_process *processes;
	int64_t *ids;
	ssize_t count;
	int found = 0;

	child_start("/system.slice/cron.service");
	assert_int_equal(kcgmap_list_processes(map, &processes), 2);
	assert_true(processes[0].pid == first && processes[1].pid == second);
	assert_int_equal(processes[1].workload, kcgmap_lookup(map, second));
	count = kcgmap_list_workloads(map, &ids);
	for (ssize_t i = 0; i < count; i++) {
		assert_true(!i || ids[i - 1] < ids[i]);
		found += ids[i] == processes[0].workload || ids[i] == processes[1].workload;
	}
	assert_int_equal(found, 2);
	free(ids);
	free(processes);
}

static void looks_cgroups_up(STATE)
{
	const char *below = strdupa(fmt("%s/below", container_path(1, 1)));
	pid_t pid = child_start(below);
	int64_t id = kcgmap_lookup(map, pid), listed = 0;
	uint64_t perf_id = cg_id(cg_count - 1, below);
	struct kcgmap_cgroup *cgroups;
	ssize_t count;

	child_start("/service");
	for (unsigned int i = 0; i < cg_count; i++) {
		assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[i], cg_id(i, below)), id);
		assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[i], cg_id(i, "/service")),
				 0);
	}
	child_stop(pid);
	cg_remove(pod_path(1));
	count = kcgmap_list_cgroups(map, KCGMAP_HIERARCHY_PERF, &cgroups);
	for (ssize_t i = 0; i < count; i++)
		listed += cgroups[i].id == perf_id ? cgroups[i].workload : 0;
	assert_int_equal(listed, id);
	assert_int_equal(kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_PERF, perf_id), id);
	assert_int_equal(kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_PERF, 1 << 30), -ESRCH);
	assert_int_equal(kcgmap_lookup_cgroup(map, 999, perf_id), -ESRCH);
	assert_int_equal(kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_V2, 0), -EINVAL);
	assert_int_equal(kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_PERF, 0), -EINVAL);
	free(cgroups);
}

static void expect_one_change(void)
{
	struct pollfd event = { .fd = kcgmap_get_event_fd(map), .events = POLLIN };

	assert_int_equal(poll(&event, 1, MINUTE_MS), 1);
	assert_int_equal(kcgmap_wait(map, MINUTE_MS), 1);
	assert_int_equal(kcgmap_wait(map, 0), 0);
}

static void waits_for_each_kind_of_change(STATE)
{
	pid_t pid;

	assert_int_equal(kcgmap_wait(map, 20), 0);
	pid = child_start(container_path(1, 1));
	expect_one_change();
	publish_name(kcgmap_lookup(map, pid), "web-0");
	expect_one_change();
	child_stop(pid);
	cg_remove(pod_path(1));
	expect_one_change();
}

static void knows_who_made_a_pod(STATE)
{
	cg_create(container_path(1, 1));
	for (unsigned int i = 0; i < cg_count; i++)
		must(!chown(fmt("%s%s", cg_roots[i], pod_path(1)), NOBODY, NOBODY));
	assert_int_equal(
		described(kcgmap_lookup(map, child_start(container_path(1, 1))))->creator_uid,
		NOBODY);
}

static void a_users_look_alike_loses_to_a_real_pod(STATE)
{
	pid_t pid = child_start(pod_path(1));

	cg_create(container_path(2, 1));
	for (unsigned int i = 0; i < cg_count; i++)
		must(!chown(fmt("%s%s", cg_roots[i], pod_path(2)), NOBODY, NOBODY));
	cg_move_in(0, container_path(2, 1), pid);
	assert_string_equal(cgroup_of(map, kcgmap_lookup(map, pid)),
			    cg_count > 1 ? pod_path(1) : container_path(2, 1));
}

static void finds_containers_without_pod_cgroups(STATE)
{
	pid_t inside = child_start(fmt("/node/k8s.io/%s", container_id(1, 1)));
	pid_t outside = child_start(fmt("/k8s.io/%s", container_id(2, 1)));

	assert_int_equal(kcgmap_lookup(map, inside), -EAGAIN);
	publish_bare_node("/node");
	assert_string_equal(described(kcgmap_lookup(map, inside))->container_id,
			    container_id(1, 1));
	assert_null(described(kcgmap_lookup(map, inside))->pod_uid);
	assert_true(kcgmap_lookup(map, child_start(container_path(3, 1))) > 0);
	assert_true(eventually(!kcgmap_lookup(map, outside)));
}

static void combines_hierarchies(STATE)
{
	pid_t pid = child_start("/service");

	cg_create(container_path(1, 1));
	cg_move_in(0, pod_path(1), pid);
	assert_string_equal(cgroup_of(map, kcgmap_lookup(map, pid)), pod_path(1));
	cg_move_in(cg_count - 1, container_path(1, 1), pid);
	assert_string_equal(cgroup_of(map, kcgmap_lookup(map, pid)), container_path(1, 1));
	/* V2 comes first, and on v1 freezer before pids and perf_event. */
	cg_create(container_path(2, 1));
	cg_move_in(cg_has_v2 ? 0 : 1, container_path(2, 1), pid);
	assert_string_equal(cgroup_of(map, kcgmap_lookup(map, pid)), container_path(2, 1));
}

static void ignores_a_hierarchy_without_controllers(STATE)
{
	pid_t pid = child_start(NULL);

	mkdir("/tmp/named", 0755);
	must(!mount("cgroup", "/tmp/named", "cgroup", 0, "none,name=library"));
	must(!mkdir("/tmp/named/kubepods-podx.slice", 0755));
	must(!write_file("/tmp/named/kubepods-podx.slice/tasks", fmt("%d", pid)));
	assert_int_equal(kcgmap_lookup(map, pid), 0);
	must(!write_file("/tmp/named/tasks", fmt("%d", pid)));
	must(!rmdir("/tmp/named/kubepods-podx.slice") && !umount("/tmp/named"));
}

static void check_paths_are_the_hosts(pid_t target)
{
	struct kcgmap *inside = kcgmap_open(0);

	must(inside);
	must(!strcmp(cgroup_of(inside, kcgmap_lookup(inside, target)), container_path(2, 1)));
	must(!strcmp(cgroup_of(inside, kcgmap_lookup(inside, getpid())), container_path(1, 1)));
	must(kcgmap_lookup(inside, 1) == 0);
	/* So does a handle from before the namespace was entered. */
	must(kcgmap_lookup(map, target) == kcgmap_lookup(inside, target));
}

static void check_with_host_mount(pid_t target)
{
	mount_own_cgroups("/tmp/host cgroup");
	check_paths_are_the_hosts(target);
}

static void check_with_own_mount(pid_t target)
{
	mount_own_cgroups(NULL);
	check_paths_are_the_hosts(target);
}

static void answers_in_a_cgroup_namespace(STATE)
{
	pid_t target = child_start(container_path(2, 1));

	cg_create(container_path(1, 1));
	cg_move(container_path(1, 1), getpid());
	assert_int_equal(in_namespaces(CLONE_NEWCGROUP, check_with_host_mount, target), 0);
	publish_name(kcgmap_lookup(map, target), "web-0");
	assert_int_equal(in_namespaces(CLONE_NEWCGROUP, check_with_own_mount, target), 0);
}

static void check_own_pids(pid_t target)
{
	struct kcgmap_process *processes;
	struct kcgmap *inside;
	int64_t *ids;

	must(!mount("proc", "/proc", "proc", 0, NULL));
	inside = kcgmap_open(0);
	must(inside);
	must(!strcmp(cgroup_of(inside, kcgmap_lookup(inside, 1)), container_path(1, 1)));
	must(kcgmap_lookup(inside, target) == -ESRCH);
	must(kcgmap_list_processes(inside, &processes) == 1 && processes[0].pid == 1);
	/* The daemon needs no hostPID. */
	must(kcgmap_list_workloads(inside, &ids) >= 2);
}

static void answers_in_a_pid_namespace(STATE)
{
	pid_t target = child_start(container_path(2, 1));

	cg_create(container_path(1, 1));
	cg_move(container_path(1, 1), getpid());
	assert_int_equal(in_namespaces(CLONE_NEWPID, check_own_pids, target), 0);
}

static void *look_up_and_describe(void *target)
{
	for (int i = 0; i < 20; i++) {
		must(!strcmp(cgroup_of(map, kcgmap_lookup(map, *(pid_t *)target)),
			     container_path(1, 1)));
		must(kcgmap_lookup(map, gettid()) == 0);
	}
	return NULL;
}

static void threads_share_a_handle(STATE)
{
	pid_t target = child_start(container_path(1, 1));
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		must(!pthread_create(&threads[i], NULL, look_up_and_describe, &target));
	publish_name(kcgmap_lookup(map, target), "web-0");
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
}

static void refuses_a_unix_time(STATE)
{
	const uint64_t times[] = { 1798000000000000000, 1ULL << 58, UINT64_MAX - 1, UINT64_MAX };
	pid_t pid = child_start(container_path(1, 1));
	uint64_t cgroup = cg_id(0, container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid), answers[4];

	kcgmap_lookup_batch(map, (pid_t[]){ pid, pid, pid, pid }, times, answers, 4);
	for (int i = 0; i < 4; i++) {
		int64_t want = times[i] == UINT64_MAX ? id : -EINVAL;

		assert_int_equal(answers[i], want);
		assert_int_equal(kcgmap_lookup_at(map, pid, times[i]), want);
		assert_int_equal(
			kcgmap_lookup_sample(map, pid, cg_hierarchies[0], cgroup, times[i]), want);
	}
	assert_int_equal(kcgmap_lookup_at(map, pid, (1ULL << 58) - 1), id);
}

static int64_t sample(pid_t tid, const char *cgroup, uint64_t ns)
{
	return kcgmap_lookup_sample(map, tid, cg_hierarchies[0], cgroup ? cg_id(0, cgroup) : 0, ns);
}

static void places_a_sample_by_what_it_has(STATE)
{
	pid_t pid = child_start(container_path(1, 1)), service = child_start("/service");
	int64_t id = kcgmap_lookup(map, pid);
	uint64_t then;

	usleep(PAST_A_TICK_US);
	then = now_ns();
	assert_int_equal(sample(0, "/service", then), 0);
	assert_int_equal(sample(pid, NULL, then), id);
	assert_int_equal(sample(0, container_path(1, 1), then), id);
	assert_int_equal(sample(0, NULL, then), -EINVAL);
	assert_int_equal(kcgmap_lookup_sample(map, pid, cg_hierarchies[0], 1 << 30, then), id);
	/* Both threads are elsewhere by the time that their samples are read. */
	cg_move("/service", pid);
	cg_move(container_path(1, 1), service);
	assert_int_equal(sample(pid, container_path(1, 1), then), id);
	assert_int_equal(sample(service, "/service", then), 0);
	assert_int_equal(sample(service, "/service", UINT64_MAX), 0);
	assert_int_equal(sample(-1, container_path(1, 1), then), id);
}

static int64_t listed_answer(unsigned int root, const char *path)
{
	struct kcgmap_cgroup *cgroups;
	ssize_t count = kcgmap_list_cgroups(map, cg_hierarchies[root], &cgroups);
	int64_t answer = -ESRCH;

	for (ssize_t i = 0; i < count; i++)
		if (cgroups[i].id == cg_id(root, path))
			answer = cgroups[i].workload;
	free(cgroups);
	return answer;
}

static void a_hierarchy_without_pods_rules_none_out(STATE)
{
	pid_t pid = child_start("/runtime");
	uint64_t then;

	/* With one hierarchy, that can only be because there is no pod. */
	assert_int_equal(sample(0, "/runtime", now_ns()), 0);
	assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[0], cg_id(0, "/runtime")), 0);
	if (cg_count == 1)
		return;
	cg_create(pod_path(1));
	must(!system(fmt("mkdir -p %s%s", cg_roots[1], container_path(1, 1))));
	cg_move_in(1, container_path(1, 1), pid);
	usleep(PAST_A_TICK_US);
	then = now_ns();
	assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[0], cg_id(0, "/runtime")),
			 -EOPNOTSUPP);
	assert_int_equal(listed_answer(0, "/runtime"), -EOPNOTSUPP);
	assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[1], cg_id(1, "/runtime")), 0);
	assert_int_equal(
		system(fmt(
			"kcgmap lookup --hierarchy %d cgroup:%llu 2>&1 | grep -q 'no pod can be seen'",
			cg_hierarchies[0], (unsigned long long)cg_id(0, "/runtime"))),
		0);
	assert_int_equal(sample(0, "/runtime", then), -EOPNOTSUPP);
	assert_string_equal(cgroup_of(map, sample(pid, "/runtime", then)), container_path(1, 1));
	child_stop(pid);
	must(!write_file("/proc/sys/kernel/ns_last_pid", fmt("%d", pid - 1)));
	usleep(PAST_A_TICK_US);
	assert_int_equal(child_start("/runtime"), pid);
	assert_int_equal(sample(pid, "/runtime", then), -ESTALE);
	/* Once a container shows there, the hierarchy counts again. */
	child_start(container_path(2, 1));
	assert_true(sample(0, container_path(2, 1), now_ns()) > 0);
	assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[0], cg_id(0, "/runtime")), 0);
}

static void refuses_a_sample_from_before_a_rename(STATE)
{
	const char *path = strdupa(container_path(1, 1));
	uint64_t then, cgroup;
	int64_t *ids;
	pid_t pid;

	/* Only cgroup v1 can rename. */
	if (cg_has_v2)
		return;
	pid = child_start(path);
	cgroup = cg_id(0, path);
	usleep(PAST_A_TICK_US);
	then = now_ns();
	assert_string_equal(cgroup_of(map, sample(0, path, then)), path);
	cg_rename(pod_path(1), pod_path(2));
	/* On /proc, this is what notices the rename. */
	assert_true(kcgmap_list_workloads(map, &ids) > 0);
	free(ids);
	assert_int_equal(kcgmap_lookup_sample(map, 0, cg_hierarchies[0], cgroup, then), -ESTALE);
	if (kcgmap_get_backend(map) != KCGMAP_BACKEND_PROCFS)
		assert_int_equal(kcgmap_lookup_sample(map, pid, cg_hierarchies[0], cgroup, then),
				 -ESTALE);
	assert_string_equal(
		described(kcgmap_lookup_sample(map, 0, cg_hierarchies[0], cgroup, now_ns()))
			->pod_uid,
		pod_uid(2));
}

/* Return: the one workload that has changed, or 0 for none. */
static int64_t only_change(uint64_t *cursor)
{
	int64_t *ids, id;
	ssize_t count = kcgmap_list_changes(map, cursor, &ids);

	assert_in_range(count, 0, 1);
	id = count ? ids[0] : 0;
	free(ids);
	return id;
}

static void says_which_workloads_changed(STATE)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid), *ids;
	int64_t other = kcgmap_lookup(map, child_start(container_path(2, 1)));
	const struct kcgmap_workload *before;
	uint64_t cursor = 0;

	publish_name(other, "db-0");
	assert_true(kcgmap_list_changes(map, &cursor, &ids) >= 2);
	free(ids);
	assert_int_equal(kcgmap_describe(map, other, &before), 0);
	assert_int_equal(only_change(&cursor), 0);
	publish_name(id, "web-0");
	assert_int_equal(only_change(&cursor), id);
	child_stop(pid);
	cg_remove(container_path(1, 1));
	assert_int_equal(only_change(&cursor), id);
	assert_int_equal(only_change(&cursor), 0);
	/* The other's description has stayed in the cache. */
	assert_ptr_equal(described(other), before);
	kcgmap_release(before);
}

static void a_container_outside_any_pod_ranks_as_a_pod(STATE)
{
	const char *bare = strdupa(fmt("/k8s.io/%s", container_id(2, 1)));
	pid_t pid = child_start(container_path(1, 1));

	publish_bare_node("/");
	cg_create(bare);
	cg_move_in(cg_has_v2 ? 0 : 1, bare, pid);
	assert_string_equal(cgroup_of(map, kcgmap_lookup(map, pid)),
			    cg_count > 1 ? container_path(1, 1) : bare);
}

static int run_on(const char *backend, CMFixtureFunction setup)
{
	struct CMUnitTest tests[] = {
		cmocka_unit_test(describes_a_container),
		cmocka_unit_test(says_why_it_has_no_workload),
		cmocka_unit_test(follows_a_move_and_batches),
		cmocka_unit_test(refuses_a_sample_from_before_a_reuse),
		cmocka_unit_test(names_come_later_and_outlive_the_cgroup),
		cmocka_unit_test(lists_processes_and_workloads),
		cmocka_unit_test(looks_cgroups_up),
		cmocka_unit_test(waits_for_each_kind_of_change),
		cmocka_unit_test(knows_who_made_a_pod),
		cmocka_unit_test(a_users_look_alike_loses_to_a_real_pod),
		cmocka_unit_test(finds_containers_without_pod_cgroups),
		cmocka_unit_test(combines_hierarchies),
		cmocka_unit_test(ignores_a_hierarchy_without_controllers),
		cmocka_unit_test(answers_in_a_cgroup_namespace),
		cmocka_unit_test(answers_in_a_pid_namespace),
		cmocka_unit_test(threads_share_a_handle),
		cmocka_unit_test(refuses_a_unix_time),
		cmocka_unit_test(places_a_sample_by_what_it_has),
		cmocka_unit_test(a_hierarchy_without_pods_rules_none_out),
		cmocka_unit_test(refuses_a_sample_from_before_a_rename),
		cmocka_unit_test(says_which_workloads_changed),
		cmocka_unit_test(a_container_outside_any_pod_ranks_as_a_pod),
	};
	char names[ARRAY_SIZE(tests)][80];

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		snprintf(names[i], sizeof(names[i]), "%s: %s", backend, tests[i].name);
		tests[i].name = names[i];
		tests[i].setup_func = setup;
		/* A new BPF table is slow to make, but these two would see earlier tests' pods. */
		if (setup == fresh_bpf &&
		    (tests[i].test_func == says_which_workloads_changed ||
		     tests[i].test_func == a_hierarchy_without_pods_rules_none_out))
			tests[i].setup_func = fresh_bpf_table;
		tests[i].teardown_func = setup == fresh_bpf ? clean_up_bpf : clean_up_names;
	}
	return cmocka_run_group_tests_name(backend, tests, NULL, NULL);
}

int main(int argc, char **argv)
{
	int failed;

	must(argc == 2 || argc == 3);
	cg_mount(argv[1]);
	if (argc == 3) {
		failed = run_on("bpf", fresh_bpf);
		bpf_remove();
	} else {
		failed = run_on("module", fresh_module) + run_on("procfs", fresh_fallback);
	}
	cg_unmount();
	return failed;
}
