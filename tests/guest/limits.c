// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * limits LAYOUT [--exhaust]: past a limit the answer is "not known", and nothing
 * that a user does costs the node's pods their place. --exhaust also fills the
 * node's own pool, which takes a minute.
 */
#include <errno.h>
#include <netlink/attr.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/guest.h"

#define MIB (1024 * 1024)
/* The figures of docs/guarantees.md. */
#define NODE_LIVE 8704
#define NODE_ENDED 4096
#define FOREIGN_LIVE 768
#define FOREIGN_ENDED 256
#define MEMORY_CAP (102 * MIB)

static struct kcgmap_stats stats(void)
{
	struct kcgmap_stats now;

	assert_int_equal(kcgmap_get_stats(map, &now, sizeof(now)), 0);
	return now;
}

static int64_t answer_in(const char *path, pid_t pid)
{
	cg_create(path);
	cg_move(path, pid);
	return kcgmap_lookup(map, pid);
}

/* From fmt(): @text, @count times. */
static const char *repeat(const char *text, unsigned int count)
{
	static char buf[65536];
	char *end = buf;

	must(strlen(text) * count < sizeof(buf));
	for (*end = '\0'; count; count--)
		end = stpcpy(end, text);
	return fmt("%s", buf);
}

static void takes_names_of_any_bytes_at_the_length_limit(void **state)
{
	char uid[256 - sizeof("pod") + 1];
	pid_t pid = child_start(NULL);
	unsigned int i;

	(void)state;
	for (i = 0; i < sizeof(uid) - 1; i++)
		uid[i] = strchr("/\n", 255 - i) ? 'x' : 255 - i;
	uid[i] = '\0';
	assert_string_equal(described(answer_in(fmt("/kubepods/pod%s", uid), pid))->pod_uid, uid);
}

static void finds_a_pod_behind_a_long_prefix(void **state)
{
	char *path =
		strdup(fmt("%s%s", repeat(fmt("/%s", repeat("x", 249)), 15), container_path(1, 1)));
	pid_t pid = child_start(NULL);

	(void)state;
	assert_string_equal(described(answer_in(path, pid))->cgroup, path);
	/* At load the path is read another way. */
	kcgmap_close(map);
	assert_int_equal(fresh_module(state), 0);
	assert_string_equal(described(kcgmap_lookup(map, pid))->cgroup, path);
	free(path);
}

static void a_deep_tree_below_a_container_is_that_container(void **state)
{
	pid_t pid = child_start(container_path(1, 1));
	int64_t id = kcgmap_lookup(map, pid);

	(void)state;
	assert_int_equal(answer_in(fmt("%s%s", container_path(1, 1), repeat("/d", 200)), pid), id);
	assert_int_equal(answer_in(fmt("%s%s", container_path(1, 1),
				       repeat(fmt("/%s", repeat("x", 255)), 20)),
				   pid),
			 id);
}

static void a_pod_out_of_sight_is_not_known(void **state)
{
	pid_t pid = child_start(NULL);
	char *text;

	(void)state;
	assert_int_equal(answer_in(fmt("%s%s", repeat("/d", 140), container_path(1, 1)), pid),
			 -ENOSPC);
	assert_int_equal(answer_in(fmt("%s%s", repeat(fmt("/%s", repeat("x", 255)), 17),
				       container_path(1, 1)),
				   pid),
			 -ENOSPC);
	assert_int_equal(stats().overflows, 2 * cg_count);
	text = read_file(KCGMAP_PATH);
	assert_string_equal(text, fmt(KCGMAP_TEXT_HEADER "%d%s\n", pid, repeat("\t-", 9)));
	free(text);
}

/* A cgroup whose path has @len bytes. Return: the status of a request for that path. */
static int ask_for_a_path_of(unsigned int len)
{
	char *path = strdup(fmt("%s/%s", repeat(fmt("/%s", repeat("x", 199)), (len - 2) / 200),
				repeat("y", (len - 2) % 200 + 1)));
	int err;

	must(strlen(path) == len);
	cg_create(path);
	err = get_cgroup_path(cg_hierarchies[0], cg_id(0, path));
	if (!err)
		assert_string_equal(request_text, path);
	free(path);
	return err;
}

static void a_path_is_given_whole_or_refused(void **state)
{
	(void)state;
	assert_int_equal(ask_for_a_path_of(4095), 0);
	assert_int_equal(ask_for_a_path_of(4096), -ENAMETOOLONG);
	assert_int_equal(ask_for_a_path_of(5020), -ENAMETOOLONG);
}

/* As a user with a delegated subtree: enter @count look-alikes of pods from @first on. */
static void flood(unsigned int first, unsigned int count, bool remove)
{
	pid_t pid = fork();
	unsigned int i;

	if (pid) {
		assert_int_equal(child_wait(pid), 0);
		return;
	}
	cg_move("/user", getpid());
	become_user(NOBODY, NOBODY);
	for (i = first; i < first + count; i++) {
		cg_create(fmt("/user%s", pod_path(i)));
		cg_move(fmt("/user%s", pod_path(i)), getpid());
		if (remove && i > first)
			cg_remove(fmt("/user%s", pod_path(i - 1)));
	}
	_exit(0);
}

static void delegate(const char *path)
{
	unsigned int i;

	cg_create(path);
	for (i = 0; i < cg_count; i++) {
		must(!chown(fmt("%s%s", cg_roots[i], path), NOBODY, NOBODY));
		must(!chown(fmt("%s%s/cgroup.procs", cg_roots[i], path), NOBODY, NOBODY));
	}
}

static void a_flood_of_look_alikes_leaves_real_pods_alone(void **state)
{
	pid_t live = child_start(pod_path(1)), ended = child_start(pod_path(2));
	int64_t live_id = kcgmap_lookup(map, live), ended_id = kcgmap_lookup(map, ended);
	uint64_t ended_cgroup = cg_id(0, pod_path(2)), memory = stats().memory;

	(void)state;
	child_stop(ended);
	cg_remove(pod_path(2));
	delegate("/user");
	flood(1, FOREIGN_ENDED + 20, true);
	flood(1000, FOREIGN_LIVE + 20, false);
	assert_int_equal(stats().live, 1 + FOREIGN_LIVE);
	assert_true(stats().overflows >= 20 && stats().recycled > 0);
	assert_int_equal(stats().memory, memory);

	assert_int_equal(kcgmap_lookup(map, live), live_id);
	assert_int_equal(described(live_id)->creator_uid, 0);
	assert_string_equal(described(ended_id)->pod_uid, pod_uid(2));
	assert_int_equal(kcgmap_lookup_cgroup(map, cg_hierarchies[0], ended_cgroup), ended_id);
	assert_string_equal(described(answer_in(pod_path(3), live))->pod_uid, pod_uid(3));
	assert_int_equal(described(answer_in(fmt("/user%s", pod_path(1000)), live))->creator_uid,
			 NOBODY);

	/* One that was refused gets the first slot that comes free. */
	assert_int_equal(answer_in(fmt("/user%s", pod_path(1000 + FOREIGN_LIVE)), live), -ENOSPC);
	cg_remove(fmt("/user%s", pod_path(1000)));
	assert_true(eventually(kcgmap_lookup(map, live) > 0));
}

static void name_to_the_limits(int64_t id)
{
	struct nl_msg *request = request_new(KCGMAP_CMD_SET_NAMES);
	char labels[KCGMAP_LABELS_MAX] = "k";

	memset(labels + 2, 'v', sizeof(labels) - 3);
	nla_put_u64(request, KCGMAP_A_WORKLOAD, id);
	nla_put_string(request, KCGMAP_A_POD, repeat("p", KCGMAP_OBJECT_NAME_MAX));
	nla_put_string(request, KCGMAP_A_IMAGE, repeat("i", KCGMAP_IMAGE_MAX));
	nla_put(request, KCGMAP_A_LABELS, sizeof(labels), labels);
	assert_int_equal(request_send(request), 0);
}

static void fills_and_recycles_the_nodes_pool(void **state)
{
	pid_t pid = child_start(NULL), early = child_start(pod_path(0));
	int64_t oldest = kcgmap_lookup(map, early);
	uint64_t base = stats().memory, each;
	unsigned int pod;

	(void)state;
	child_stop(early);
	name_to_the_limits(oldest);
	each = stats().memory - base;
	/* With the pool of long paths and the users'. */
	assert_true(base + each * (NODE_LIVE + NODE_ENDED + 128 + FOREIGN_LIVE + FOREIGN_ENDED) <=
		    MEMORY_CAP);
	for (pod = 1; pod < NODE_LIVE + NODE_ENDED; pod++) {
		assert_true(answer_in(pod_path(pod), pid) > 0);
		if (pod <= NODE_ENDED)
			cg_remove(pod_path(pod - 1));
	}
	assert_int_equal(stats().live, NODE_LIVE);
	assert_int_equal(stats().ended, NODE_ENDED);
	assert_non_null(described(oldest)->pod);

	assert_int_equal(answer_in(pod_path(pod), pid), -ENOSPC);
	assert_int_equal(stats().overflows, cg_count);
	cg_remove(pod_path(NODE_ENDED));
	assert_true(eventually(kcgmap_lookup(map, pid) > 0));
	assert_null(described(kcgmap_lookup(map, pid))->pod);
	assert_int_equal(kcgmap_lookup(map, early), -ESTALE);
	assert_int_equal(stats().memory, base);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		module_test(takes_names_of_any_bytes_at_the_length_limit),
		module_test(finds_a_pod_behind_a_long_prefix),
		module_test(a_deep_tree_below_a_container_is_that_container),
		module_test(a_pod_out_of_sight_is_not_known),
		module_test(a_path_is_given_whole_or_refused),
		module_test(a_flood_of_look_alikes_leaves_real_pods_alone),
	};
	const struct CMUnitTest exhausting[] = { module_test(fills_and_recycles_the_nodes_pool) };
	int failed;

	must(argc >= 2);
	cg_mount(argv[1]);
	if (argc > 2)
		failed = cmocka_run_group_tests(exhausting, NULL, NULL);
	else
		failed = cmocka_run_group_tests(tests, NULL, NULL);
	cg_unmount();
	return failed;
}
