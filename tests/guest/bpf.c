// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * bpf LAYOUT [floods|races]: what is particular to the BPF table. The cases that it shares
 * with the module are in library.c and tracking.c.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/backends.h"
#include "lib/bpf.h"
#include "shared/bpf_files.h"
#include "shared/names_file.h"
#include "sync/bpf/layout.h"

#define STATE void **state __attribute__((unused))
#define READERS 4242
/* More than the innermost loop of the programs' walk takes. */
#define MANY_THREADS 300

static void assert_in(pid_t tid, const char *path)
{
	assert_string_equal(cgroup_of(map, kcgmap_lookup(map, tid)), path);
}

static bool is_in(pid_t tid, const char *path)
{
	return !strcmp(cgroup_of(map, kcgmap_lookup(map, tid)), path);
}

static long metric(const char *name)
{
	FILE *page = popen("timeout 30 wget -qO- http://127.0.0.1:" BPF_METRICS_PORT "/metrics",
			   "r");
	char *text = read_all(fileno(page), 4096);
	const char *line = text ? strstr(text, fmt("\nkcgmap_%s ", name)) : NULL;
	long value = line ? atol(strchr(line, ' ')) : -1;

	pclose(page);
	free(text);
	return value;
}

static bool has_programs(void)
{
	uint32_t id;

	return !bpf_prog_get_next_id(0, &id);
}

/* A process that has run in @path and ended. */
static pid_t brief_process(const char *path)
{
	pid_t pid = child_start(path);

	child_stop(pid);
	return pid;
}

static void covers_threads_from_before_the_daemon(STATE)
{
	pid_t pid;
	uint64_t before;

	bpf_remove();
	assert_int_equal(kcgmap_lookup(map, 1), -ENODEV);
	assert_true(eventually(!has_programs()));
	pid = child_start(fmt("%s/deeper", container_path(1, 1)));
	before = now_ns();
	kcgmap_close(map);
	assert_int_equal(fresh_bpf(NULL), 0);
	assert_in(pid, container_path(1, 1));
	assert_int_equal(kcgmap_lookup(map, 1), 0);
	assert_int_equal(kcgmap_lookup_at(map, pid, before), -ESTALE);
}

static void cannot_be_written(STATE)
{
	int table = kcg_receive_table(KCG_NAMES_DIR);
	void *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, table, 0);

	assert_ptr_not_equal(page, MAP_FAILED);
	assert_int_equal(mprotect(page, 4096, PROT_READ | PROT_WRITE), -1);
	assert_ptr_equal(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, table, 0), MAP_FAILED);
	assert_int_not_equal(bpf_map_update_elem(table, &(uint32_t){ 0 }, &(int64_t){ 0 }, 0), 0);
	assert_int_equal(errno, EPERM);
	munmap(page, 4096);
	close(table);
}

static int backend_for_group(gid_t group, pid_t target)
{
	pid_t pid = fork();

	if (pid)
		return child_wait(pid);
	become_user(NOBODY, group);
	map = kcgmap_open(0);
	must(map && is_in(target, container_path(1, 1)));
	must(kcgmap_get_table_error(map) ==
	     (kcgmap_get_backend(map) == KCGMAP_BACKEND_BPF ? 0 : -EACCES));
	_exit(kcgmap_get_backend(map));
}

static void serves_the_group_of_the_names_file(STATE)
{
	pid_t pid = child_start(container_path(1, 1));

	assert_int_equal(backend_for_group(READERS, pid), KCGMAP_BACKEND_PROCFS);
	bpf_daemon_start(fmt("--group=%d", READERS), NULL);
	assert_int_equal(backend_for_group(READERS, pid), KCGMAP_BACKEND_BPF);
	assert_int_equal(backend_for_group(NOBODY, pid), KCGMAP_BACKEND_PROCFS);
	/* Those who had the table under the old rights lose it. */
	assert_int_equal(kcgmap_lookup(map, pid), -ENODEV);
}

static void check_host_tids(pid_t target)
{
	map = kcgmap_open(KCGMAP_HOST_TIDS);
	must(map && is_in(target, container_path(1, 1)));
}

static void obeys_the_flags(STATE)
{
	pid_t ended = brief_process(container_path(1, 1));
	struct kcgmap *small = kcgmap_open(KCGMAP_NO_TID_TABLE);
	struct kcgmap *proc = kcgmap_open(KCGMAP_NO_MODULE);

	assert_int_equal(kcgmap_get_backend(small), KCGMAP_BACKEND_PROCFS);
	assert_int_equal(kcgmap_get_backend(proc), KCGMAP_BACKEND_PROCFS);
	assert_null(kcgmap_open(KCGMAP_REQUIRE_MODULE));
	assert_int_equal(in_namespaces(CLONE_NEWPID, check_host_tids, ended), 0);
	kcgmap_close(small);
	kcgmap_close(proc);
}

static pthread_barrier_t barrier;

static void *tell_tid_and_wait(void *tid)
{
	*(pid_t *)tid = gettid();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void moves_every_thread_of_a_large_process(STATE)
{
	pthread_t threads[MANY_THREADS];
	pid_t tids[MANY_THREADS];
	unsigned int nr_right = 0;

	pthread_barrier_init(&barrier, NULL, MANY_THREADS + 1);
	for (int i = 0; i < MANY_THREADS; i++)
		must(!pthread_create(&threads[i], NULL, tell_tid_and_wait, &tids[i]));
	pthread_barrier_wait(&barrier);
	cg_create(container_path(1, 1));
	cg_move(container_path(1, 1), getpid());
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < MANY_THREADS; i++) {
		pthread_join(threads[i], NULL);
		nr_right += is_in(tids[i], container_path(1, 1));
	}
	assert_int_equal(nr_right, MANY_THREADS);
}

static void goes_on_while_the_daemon_is_dead(STATE)
{
	pid_t known = child_start(container_path(1, 1)), moved = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, known), job;
	uint64_t job_cgroup;
	pid_t brief;

	bpf_name(id, "web-0");
	bpf_daemon_stop(SIGKILL);
	assert_int_equal(kcgmap_lookup(map, child_start(container_path(1, 1))), id);
	assert_string_equal(described(id)->pod, "web-0");
	cg_create(container_path(2, 1));
	cg_move(container_path(2, 1), moved);
	assert_int_equal(kcgmap_lookup(map, moved), -EAGAIN);
	brief = brief_process(container_path(3, 1));
	job_cgroup = cg_id(0, container_path(3, 1));
	cg_remove(pod_path(3));

	bpf_daemon_start(NULL, NULL);
	assert_int_equal(kcgmap_lookup(map, known), id);
	assert_string_equal(described(id)->pod, "web-0");
	assert_in(moved, container_path(2, 1));
	assert_in(brief, container_path(3, 1));
	job = kcgmap_lookup(map, brief);
	assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[0], job_cgroup), job);
	assert_true(described(job)->ended_ns > described(job)->created_ns);
	bpf_name(job, "job-0");
}

static void starts_anew_when_its_files_are_lost(STATE)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid);

	bpf_daemon_stop(SIGKILL);
	must(!system("rm -r " KCG_NAMES_DIR));
	bpf_daemon_start(NULL, NULL);
	assert_int_equal(kcgmap_lookup(map, pid), -ENODEV);
	kcgmap_close(map);
	map = kcgmap_open(0);
	assert_in(pid, container_path(1, 1));
	assert_int_not_equal(kcgmap_lookup(map, pid), id);
}

static bool is_healthy(void)
{
	return !system("timeout 30 wget -qO/dev/null http://127.0.0.1:" BPF_METRICS_PORT
		       "/healthz 2>/dev/null");
}

static bool doctor_says(const char *text)
{
	return !system(fmt("kcgmap doctor --sources=files | grep -q \"%s\"", text));
}

/* @limit is nr_inodes or nr_blocks. Shrunk to what it holds, the tmpfs needs no filler. */
static int limit_run(const char *limit, bool full)
{
	struct statvfs fs;
	unsigned long used;

	must(!statvfs("/run", &fs));
	used = strcmp(limit, "nr_inodes") ? fs.f_blocks - fs.f_bfree : fs.f_files - fs.f_ffree;
	return mount(NULL, "/run", NULL, MS_REMOUNT, fmt("%s=%lu", limit, full ? used : 100000));
}

static void loses_nothing_to_a_lack_of(const char *limit)
{
	pid_t ended = brief_process(container_path(1, 1)), brief, live;

	must(eventually(!limit_run(limit, true)));
	cg_remove(pod_path(1));
	brief = brief_process(container_path(2, 1));
	cg_remove(pod_path(2));
	live = child_start(container_path(3, 1));
	assert_int_equal(kcgmap_lookup(map, live), -EAGAIN);
	assert_true(eventually(!is_healthy()));
	assert_true(doctor_says("No space left"));
	assert_in(ended, container_path(1, 1));

	must(!limit_run(limit, false));
	assert_true(eventually(is_in(live, container_path(3, 1))));
	assert_in(brief, container_path(2, 1));
	assert_true(described(kcgmap_lookup(map, ended))->flags & KCGMAP_WORKLOAD_ENDED);
	assert_true(described(kcgmap_lookup(map, brief))->flags & KCGMAP_WORKLOAD_ENDED);
	assert_true(eventually(is_healthy()));
}

static void loses_nothing_to_a_lack_of_inodes(STATE)
{
	loses_nothing_to_a_lack_of("nr_inodes");
}

static void loses_nothing_to_a_full_disk(STATE)
{
	loses_nothing_to_a_lack_of("nr_blocks");
}

static void loses_nothing_to_a_lack_of_descriptors(STATE)
{
	pid_t ended = brief_process(container_path(1, 1)), live;
	struct rlimit usual, none;

	must(!prlimit(bpf_daemon_pid(), RLIMIT_NOFILE, NULL, &usual));
	/* poll() takes no more descriptors than the limit, and all below this one are in use. */
	none = (struct rlimit){ 8, usual.rlim_max };
	must(!prlimit(bpf_daemon_pid(), RLIMIT_NOFILE, &none, NULL));
	cg_changed = NULL;
	live = child_start(container_path(2, 1));
	assert_false(bpf_settle());
	assert_int_equal(kcgmap_lookup(map, live), -EAGAIN);
	must(!prlimit(bpf_daemon_pid(), RLIMIT_NOFILE, &usual, NULL));
	assert_true(eventually(is_in(live, container_path(2, 1))));
	assert_in(ended, container_path(1, 1));
	bpf_daemon_start(NULL, NULL);
}

static unsigned int nr_sockets(void)
{
	unsigned int count = 0;
	struct stat st;

	for (int fd = 0; fd < 100; fd++)
		count += !fstat(fd, &st) && S_ISSOCK(st.st_mode);
	return count;
}

/* The daemon stays stopped until all calls have returned, so none of them has waited for it. */
static void a_stopped_daemon_holds_up_no_reader(STATE)
{
	pid_t pid = child_start(container_path(1, 1)), child;
	unsigned int before = nr_sockets();
	struct kcgmap *follower;

	must(!kill(bpf_daemon_pid(), SIGSTOP) && waitpid(bpf_daemon_pid(), NULL, WUNTRACED) > 0);
	follower = kcgmap_open(KCGMAP_FOLLOW);
	must(kcgmap_get_table_error(follower) == -ETIMEDOUT);
	for (uint64_t end = now_ns() + 1500000000; now_ns() < end;) {
		must(!strcmp(cgroup_of(follower, kcgmap_lookup(follower, pid)),
			     container_path(1, 1)));
		child = fork();
		if (!child)
			_exit(0);
		must(!child_wait(child));
		/* All the while its request for the table stands. */
		must(nr_sockets() == before + 1);
	}
	must(!kill(bpf_daemon_pid(), SIGCONT));
	assert_true(eventually(kcgmap_get_backend(follower) == KCGMAP_BACKEND_BPF));
	assert_int_equal(kcgmap_get_table_error(follower), 0);
	kcgmap_close(follower);
}

static void gives_way_to_the_module_and_comes_back(STATE)
{
	pid_t pid = child_start(container_path(1, 1));
	struct kcgmap *follower = kcgmap_open(KCGMAP_FOLLOW);
	int64_t id = kcgmap_lookup(follower, pid);
	const struct kcgmap_workload *w;
	int result;

	assert_int_equal(metric("backend{name=\"bpf\"}"), 1);
	module_load("");
	while ((result = kcgmap_wait(map, 60000)) == 1)
		;
	assert_int_equal(result, -ENODEV);
	assert_int_equal(kcgmap_lookup(map, pid), -ENODEV);
	assert_int_equal(kcgmap_describe(map, id, &w), -ENODEV);
	assert_true(eventually(!has_programs() && access(BPF_PINS, F_OK)));
	assert_true(eventually(kcgmap_get_backend(follower) == KCGMAP_BACKEND_MAPPED));
	assert_string_equal(cgroup_of(follower, id), container_path(1, 1));
	assert_true(eventually(metric("backend{name=\"module\"}") == 1));

	module_unload();
	assert_true(eventually(kcgmap_get_backend(follower) == KCGMAP_BACKEND_BPF));
	assert_string_equal(cgroup_of(follower, kcgmap_lookup(follower, pid)),
			    container_path(1, 1));
	kcgmap_close(follower);
}

static void says_so_past_the_deepest_path(STATE)
{
	char path[PATH_MAX], *end = stpcpy(path, container_path(1, 1));

	for (int level = 4; level < MAX_LEVELS - 1; level++)
		end = stpcpy(end, "/a");
	assert_in(child_start(path), container_path(1, 1));
	strcpy(end, "/a");
	assert_int_equal(kcgmap_lookup(map, child_start(path)), -ENOSPC);
}

/* As a user, run a process in each of @count look-alikes below @top, and remove them. */
static void flood(const char *top, unsigned int count, pid_t *pids)
{
	for (unsigned int i = 0; i < count; i++) {
		const char *path = strdupa(fmt("%s/kubepods-pod%x.slice", top, i));
		const char *dir = strdupa(fmt("%s%s", cg_roots[0], path));

		must(!mkdir(dir, 0755) && !chown(dir, NOBODY, NOBODY));
		pids[i] = fork_into(path);
		if (!pids[i])
			_exit(0);
		must(!child_wait(pids[i]) && eventually(!rmdir(dir)));
	}
}

/* Each has its own pod, or no answer. Return: how many have one. */
static unsigned int check_flood(unsigned int count, const pid_t *pids)
{
	unsigned int nr_known = 0;

	for (unsigned int i = 0; i < count; i++) {
		int64_t answer = kcgmap_lookup(map, pids[i]);
		const struct kcgmap_workload *w;

		assert_int_not_equal(answer, 0);
		if (answer < 0 || kcgmap_describe(map, answer, &w))
			continue;
		assert_string_equal(w->pod_uid, fmt("%x", i));
		kcgmap_release(w);
		nr_known++;
	}
	return nr_known;
}

static pid_t users_process(const char *path)
{
	cg_create(path);
	must(!chown(fmt("%s%s", cg_roots[0], path), NOBODY, NOBODY));
	return child_start(path);
}

static void a_full_ring_is_counted_and_mended(STATE)
{
	char top[PATH_MAX] = "", *end = top;
	pid_t pids[350], real, late;
	int64_t doomed = kcgmap_lookup(map, users_process(pod_path(3)));

	/* Long names fill the users' share of the ring quickly. */
	for (int level = 0; level < 14; level++)
		end += sprintf(end, "/%0250d", level);
	cg_create(top);
	bpf_daemon_stop(SIGKILL);
	flood(top, ARRAY_SIZE(pids), pids);
	child_stop_all();
	cg_remove(pod_path(3));
	late = users_process(pod_path(2));
	real = brief_process(container_path(1, 1));
	cg_remove(pod_path(1));
	assert_int_equal(kcgmap_lookup(map, late), -EAGAIN);

	bpf_daemon_start(NULL, NULL);
	assert_in(real, container_path(1, 1));
	assert_true(eventually(is_in(late, pod_path(2))));
	assert_true(described(doomed)->flags & KCGMAP_WORKLOAD_ENDED);
	assert_true(eventually(metric("bpf_lost_events_total{cause=\"ring_full\"}") > 0));
	check_flood(ARRAY_SIZE(pids), pids);
}

static void a_users_flood_takes_no_real_pods_slot(STATE)
{
	static pid_t first[FOREIGN_PLACES + 10], second[FOREIGN_PLACES / 2];
	pid_t earlier = brief_process(container_path(1, 1)), real, late;
	struct kcgmap_stats stats;

	cg_remove(pod_path(1));
	bpf_daemon_stop(SIGKILL);
	flood("", ARRAY_SIZE(first), first);
	late = users_process(pod_path(3));
	real = brief_process(container_path(2, 1));
	assert_int_equal(kcgmap_lookup(map, late), -ENOSPC);

	bpf_daemon_start(NULL, NULL);
	assert_true(eventually(is_in(late, pod_path(3))));
	assert_true(eventually(metric("bpf_lost_events_total{cause=\"no_slot\"}") > 0));
	/* These use the first flood's slots again, to which none of its words may lead. */
	flood("", ARRAY_SIZE(second), second);
	assert_true(bpf_settle());
	assert_in_range(check_flood(ARRAY_SIZE(first), first), 0, FOREIGN_LIVE + FOREIGN_ENDED);
	assert_in_range(check_flood(ARRAY_SIZE(second), second), FOREIGN_ENDED, ARRAY_SIZE(second));
	assert_in(earlier, container_path(1, 1));
	assert_in(real, container_path(2, 1));
	assert_in(late, pod_path(3));
	assert_int_equal(kcgmap_get_stats(map, &stats, sizeof(stats)), 0);
	assert_true(stats.overflows && stats.recycled);
}

/* The programs of kcgmap-slow-sweep linger just before and after they write this thread's word. */
#define SLOW_TID 31000

static void move_to_and_fro(pid_t pid, const int64_t *ids)
{
	cg_changed = NULL;
	for (unsigned int i = 0;; i ^= 1) {
		cg_move(container_path(i + 1, 1), pid);
		for (uint64_t end = now_ns() + 5000000; now_ns() < end;)
			must(kcgmap_lookup(map, pid) != ids[!i]);
	}
}

static void a_slow_sweep_brings_no_old_answer_back(STATE)
{
	int64_t ids[2];
	pid_t pid, mover;

	setenv("KCGMAP_PROGRAM", "kcgmap-slow-sweep", 1);
	kcgmap_close(map);
	assert_int_equal(fresh_bpf_table(NULL), 0);
	for (int i = 0; i < 2; i++)
		assert_true((ids[i] = kcgmap_lookup(map, child_start(container_path(i + 1, 1)))) >
			    0);
	must(!write_file("/proc/sys/kernel/ns_last_pid", fmt("%d", SLOW_TID - 1)));
	pid = child_start(NULL);
	assert_int_equal(pid, SLOW_TID);
	mover = fork();
	if (!mover)
		move_to_and_fro(pid, ids);
	/* Each daemon starts with a sweep. */
	for (int i = 0; i < 6; i++)
		bpf_daemon_start("--bpf=true", NULL);
	unsetenv("KCGMAP_PROGRAM");
	kill(mover, SIGKILL);
	assert_int_equal(child_wait(mover), 128 + SIGKILL);
	assert_true(eventually(metric("bpf_lost_events_total{cause=\"race\"}") > 0));
	assert_true(eventually(kcgmap_lookup(map, pid) > 0));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		bpf_test(cannot_be_written),
		bpf_test(obeys_the_flags),
		bpf_test(moves_every_thread_of_a_large_process),
		bpf_test(says_so_past_the_deepest_path),
		bpf_test(goes_on_while_the_daemon_is_dead),
		bpf_test(covers_threads_from_before_the_daemon),
		bpf_test(starts_anew_when_its_files_are_lost),
		bpf_test(loses_nothing_to_a_lack_of_inodes),
		bpf_test(loses_nothing_to_a_full_disk),
		bpf_test(loses_nothing_to_a_lack_of_descriptors),
		bpf_test(a_stopped_daemon_holds_up_no_reader),
		bpf_test(gives_way_to_the_module_and_comes_back),
		bpf_test(serves_the_group_of_the_names_file),
	};
	const struct CMUnitTest floods[] = {
		bpf_test(a_full_ring_is_counted_and_mended),
		bpf_test(a_users_flood_takes_no_real_pods_slot),
	};
	const struct CMUnitTest races[] = {
		bpf_test(a_slow_sweep_brings_no_old_answer_back),
	};
	int failed;

	must(argc == 2 || argc == 3);
	cg_mount(argv[1]);
	if (argc == 2)
		failed = cmocka_run_group_tests(tests, NULL, NULL);
	else if (!strcmp(argv[2], "floods"))
		failed = cmocka_run_group_tests(floods, NULL, NULL);
	else
		failed = cmocka_run_group_tests(races, NULL, NULL);
	bpf_remove();
	cg_unmount();
	return failed;
}
