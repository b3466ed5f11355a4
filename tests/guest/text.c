// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The text of /proc/kcgmap, change events, and what readers see of an unload. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/backends.h"

#define HEADER \
	"pid\tpod_uid\tqos\tcontainer_id\tnamespace\tpod\tcontainer\tverified\tworkload\tcgroup\n"

static void assert_text(const char *rows)
{
	char *text = read_file(KCGMAP_PATH);

	assert_non_null(text);
	assert_string_equal(text, fmt(HEADER "%s", rows));
	free(text);
}

static unsigned int count_rows(const char *text, pid_t pid)
{
	const char *start = fmt("\n%d\t", pid);
	unsigned int count = 0;

	for (; (text = strstr(text, start)); text++)
		count++;
	return count;
}

static void has_a_row_for_each_live_process_in_a_pod(void **state)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid);
	siginfo_t info;

	(void)state;
	child_start("/system.slice/cron.service");
	assert_text(fmt("%d\t%s\tBurstable\t%s\t-\t-\t-\t0\t%" PRId64 "\t%s\n", pid, pod_uid(1),
			container_id(1, 1), id, container_path(1, 1)));
	assert_int_equal(set_names(id, "shop", "web-1", "nginx"), 0);
	assert_text(fmt("%d\t%s\tBurstable\t%s\tshop\tweb-1\tnginx\t1\t%" PRId64 "\t%s\n", pid,
			pod_uid(1), container_id(1, 1), id, container_path(1, 1)));
	kill(pid, SIGKILL);
	waitid(P_PID, pid, &info, WEXITED | WNOWAIT);
	assert_text("");
}

static void escapes_values(void **state)
{
	pid_t pid = child_start("/kubepods/poda b\t\\\033[2J\177\302\233\303\251");
	int64_t id = kcgmap_lookup(map, pid);
	const char *uid = "a\\040b\\011\\134\\033[2J\\177\\302\\233\303\251";

	(void)state;
	assert_int_equal(set_names(id, "-", "x\ny", "--"), 0);
	assert_text(fmt("%d\t%s\tGuaranteed\t-\t\\055\tx\\012y\t--\t1\t%" PRId64
			"\t/kubepods/pod%s\n",
			pid, uid, id, uid));
}

static void *sleep_on(void *arg)
{
	for (;;)
		pause();
	return arg;
}

static void lists_a_process_whose_leader_has_exited(void **state)
{
	pthread_t thread;
	char *text = NULL;
	pid_t pid;

	(void)state;
	cg_create(container_path(1, 1));
	pid = fork();
	if (!pid) {
		cg_move(container_path(1, 1), getpid());
		pthread_create(&thread, NULL, sleep_on, NULL);
		syscall(SYS_exit, 0);
	}
	assert_true(eventually(
		(free(text), text = read_file(fmt("/proc/%d/stat", pid)), strstr(text, ") Z "))));
	free(text);
	text = read_file(KCGMAP_PATH);
	child_stop(pid);
	assert_int_equal(count_rows(text, pid), 1);
	assert_string_equal(strchr(text + strlen(HEADER), '\n'), "\n");
	free(text);
}

/* Rows that have been read go away meanwhile, which would shift a cursor that counts rows. */
static void shows_each_survivor_once_at_any_read_size(void **state)
{
	static const size_t sizes[] = { 1, 7, 300, 4096 };
	pid_t stays[20], goes[20];
	unsigned int i, s;

	(void)state;
	cg_create(container_path(1, 1));
	cg_move(container_path(1, 1), getpid());
	for (s = 0; s < ARRAY_SIZE(sizes); s++) {
		int fd = open(KCGMAP_PATH, O_RDONLY);
		static char text[65536];
		size_t len = 0, gone = 0;
		ssize_t got;

		for (i = 0; i < ARRAY_SIZE(stays); i++) {
			goes[i] = child_start(NULL);
			stays[i] = child_start(NULL);
		}
		while ((got = read(fd, text + len, sizes[s])) > 0) {
			len += got;
			for (; gone < ARRAY_SIZE(goes) && gone < len / 500; gone++)
				child_stop(goes[gone]);
		}
		text[len] = '\0';
		assert_int_equal(got, 0);
		for (i = 0; i < ARRAY_SIZE(stays); i++)
			assert_int_equal(count_rows(text, stays[i]), 1);
		close(fd);
		child_stop_all();
	}
}

static const char *row_of(int fd, pid_t tid)
{
	static char row[KCGMAP_ROW_SIZE];
	ssize_t len = pread(fd, row, sizeof(row) - 1, (1LL << 40) + 65536LL * tid);

	must(len >= 0);
	row[len] = '\0';
	return row;
}

static void gives_the_row_of_one_thread(void **state)
{
	pid_t pid = child_start(container_path(1, 1)), host = child_start("/service");
	pid_t odd = child_start("/kubepods/poda b");
	int fd = open(KCGMAP_PATH, O_RDONLY);
	char *text, first[8];
	size_t len;

	(void)state;
	assert_int_equal(set_names(kcgmap_lookup(map, pid), "shop", "web-1", "nginx"), 0);
	/* A text that is half read must go on where it was. */
	assert_int_equal(read(fd, first, 3), 3);
	len = strlen(row_of(fd, pid));
	text = read_all(fd, 4096);
	assert_memory_equal(text + strlen(HEADER) - 3, row_of(fd, pid), len);
	assert_string_equal(text + strlen(HEADER) - 3 + len, row_of(fd, odd));
	free(text);
	assert_non_null(strstr(row_of(fd, pid), "\tshop\tweb-1\tnginx\t1\t"));
	assert_string_equal(row_of(fd, host), fmt("%d\t-\t-\t-\t-\t-\t-\t-\t0\t-\n", host));
	assert_string_equal(row_of(fd, 0), "");
	assert_string_equal(row_of(fd, 4000000), "");
	assert_string_equal(row_of(fd, INT32_MAX), "");

	child_stop(pid);
	assert_int_equal(lseek(fd, KCGMAP_ROW_OFFSET(pid), SEEK_SET), KCGMAP_ROW_OFFSET(pid));
	text = read_all(fd, 7);
	assert_int_equal(strlen(text), len);
	assert_string_equal(text, row_of(fd, pid));
	free(text);
	assert_int_equal(lseek(fd, 0, SEEK_CUR), KCGMAP_ROW_OFFSET(pid) + len);
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	assert_int_equal(read(fd, first, 4), 4);
	assert_memory_equal(first, "pid\t", 4);
	close(fd);
}

static void read_own_row(pid_t outsider)
{
	int fd = open(KCGMAP_PATH, O_RDONLY);

	must(!strncmp(row_of(fd, 1), fmt("1\t%s\t", pod_uid(1)), strlen(pod_uid(1)) + 3));
	must(!*row_of(fd, outsider));
}

static void numbers_single_rows_in_the_openers_namespace(void **state)
{
	pid_t outsider = child_start(container_path(2, 1));

	(void)state;
	cg_create(container_path(1, 1));
	cg_move(container_path(1, 1), getpid());
	assert_int_equal(in_namespaces(CLONE_NEWPID, read_own_row, outsider), 0);
}

static void tells_of_each_kind_of_change(void **state)
{
	pid_t pid;
	int64_t id;

	(void)state;
	assert_int_equal(kcgmap_wait(map, 0), 0);
	pid = child_start(container_path(1, 1));
	id = kcgmap_lookup(map, pid);
	assert_int_equal(poll(&(struct pollfd){ kcgmap_get_event_fd(map), POLLIN, 0 }, 1, 60000),
			 1);
	assert_int_equal(kcgmap_wait(map, 0), 1);
	assert_int_equal(set_names(id, "shop", "web", NULL), 0);
	assert_int_equal(kcgmap_wait(map, 60000), 1);
	assert_int_equal(set_names(id, "shop", NULL, NULL), 0);
	child_stop(pid);
	assert_int_equal(kcgmap_wait(map, 0), 0);
	cg_remove(pod_path(1));
	assert_int_equal(kcgmap_wait(map, 60000), 1);
}

static void readers_survive_an_unload(void **state)
{
	pid_t pid = child_start(container_path(1, 1));
	struct pollfd event = { kcgmap_get_event_fd(map), POLLIN, 0 };
	int64_t id = kcgmap_lookup(map, pid), *ids;
	const struct kcgmap_workload *workload;
	int fd = open(KCGMAP_PATH, O_RDONLY);
	struct kcgmap *old = map;
	char byte;

	described(id);
	kcgmap_wait(map, 0);
	module_unload();
	assert_int_equal(poll(&event, 1, 0), 1);
	assert_int_equal(read(fd, &byte, 1), -1);
	assert_int_equal(fresh_module(state), 0);
	assert_true(kcgmap_lookup(map, pid) > id);
	assert_int_equal(kcgmap_describe(map, id, &workload), -ESTALE);

	assert_int_equal(kcgmap_lookup(old, pid), -ENODEV);
	assert_int_equal(kcgmap_lookup(old, 4000000), -ENODEV);
	assert_int_equal(kcgmap_lookup_at(old, pid, 1), -ENODEV);
	assert_int_equal(kcgmap_lookup_cgroup(old, KCGMAP_HIERARCHY_V2, 12345), -ENODEV);
	assert_int_equal(kcgmap_describe(old, id, &workload), -ENODEV);
	assert_int_equal(kcgmap_list_workloads(old, &ids), -ENODEV);
	assert_int_equal(kcgmap_wait(old, -1), -ENODEV);
	kcgmap_close(old);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		module_test(has_a_row_for_each_live_process_in_a_pod),
		module_test(escapes_values),
		module_test(lists_a_process_whose_leader_has_exited),
		module_test(shows_each_survivor_once_at_any_read_size),
		module_test(gives_the_row_of_one_thread),
		module_test(numbers_single_rows_in_the_openers_namespace),
		module_test(tells_of_each_kind_of_change),
		module_test(readers_survive_an_unload),
	};
	int failed;

	cg_mount("v2");
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	cg_unmount();
	return failed;
}
