// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "lib/procfs/procfs.h"
#include "shared/workload.h"
#include "sync/names_writer.h"

static char dir[] = "/tmp/kcgmap-names.XXXXXX", path[64];

static int setup(void **state __attribute__((unused)))
{
	return !mkdtemp(dir) || snprintf(path, sizeof(path), "%s/names", dir) < 0;
}

/* This fails if a temporary file was left. */
static int teardown(void **state __attribute__((unused)))
{
	return unlink(path) || rmdir(dir);
}

/* As a daemon that starts, writes and ends. */
static int write_once(gid_t group, const char *bare_node, const struct kcgmap_workload *workloads,
		      size_t count)
{
	struct names_writer writer = {};
	int result;

	names_writer_begin(&writer,
			   &(struct names_target){ .path = path,
						   .group = group,
						   .node_root = bare_node,
						   .layout = bare_node ? KCG_LAYOUT_BARE : 0 });
	for (size_t i = 0; i < count; i++)
		names_writer_put(&writer, &workloads[i]);
	result = names_writer_end(&writer);
	names_writer_free(&writer);
	return result;
}

static const struct kcgmap_workload *find(const struct kcg_names *names, const char *cgroup)
{
	return kcg_names_workload(names, kcg_workload_id(cgroup, strlen(cgroup)));
}

static void any_bytes_come_back(void **state __attribute__((unused)))
{
	static const struct kcgmap_label labels[] = { { "a\tb", "" }, { "-", "\\040\n\xff" } };
	const struct kcgmap_workload workloads[] = {
		{ .cgroup = "/a b", .pod = "-", .labels = labels, .nr_labels = 2 },
		{ .cgroup = "/b", .flags = 3, .creator_uid = UINT32_MAX, .created_ns = 9 },
	};
	const struct kcgmap_workload *w;
	struct kcg_names names;

	assert_int_equal(write_once(NO_GROUP, "/node", workloads, 2), 1);
	assert_int_equal(kcg_names_read(path, &names), 0);
	assert_string_equal(names.node_root, "/node");
	assert_int_equal(names.layout, KCG_LAYOUT_BARE);
	w = find(&names, "/a b");
	assert_string_equal(w->cgroup, "/a b");
	assert_string_equal(w->pod, "-");
	assert_null(w->container);
	assert_int_equal(w->nr_labels, 2);
	assert_string_equal(kcgmap_get_label(w, "a\tb"), "");
	assert_string_equal(kcgmap_get_label(w, "-"), "\\040\n\xff");
	w = find(&names, "/b");
	assert_true(w->flags == 3 && w->creator_uid == UINT32_MAX && w->created_ns == 9);
	kcg_names_free(&names);
}

static void one_workload_is_read_alone(void **state __attribute__((unused)))
{
	static const struct kcgmap_label label = { "app", "\nworkload\t1\t" };
	struct kcgmap_workload workloads[] = {
		{ .id = 1, .cgroup = "/a", .labels = &label, .nr_labels = 1 },
		{ .id = 12, .cgroup = "/b" },
		{ .id = 120, .cgroup = "/c", .labels = &label, .nr_labels = 1 },
	};
	struct kcg_names all = { .workloads = workloads,
				 .nr_workloads = 3,
				 .cgroups = &(struct kcg_named_cgroup){ .id = 5, .workload = 12 } },
			 one;

	for (; all.nr_cgroups <= 1; all.nr_cgroups++) {
		FILE *file = fopen(path, "we");

		kcg_names_print(&all, file);
		assert_int_equal(fclose(file), 0);
		for (size_t i = 0; i < all.nr_workloads; i++) {
			assert_int_equal(kcg_names_read_one(path, workloads[i].id, &one), 0);
			assert_int_equal(one.nr_workloads, 1);
			assert_true(kcg_workload_equal(one.workloads, &workloads[i]));
			kcg_names_free(&one);
		}
	}
	assert_int_equal(kcg_names_read_one(path, 2, &one), 0);
	assert_null(kcg_names_workload(&one, 2));
	kcg_names_free(&one);
	assert_int_equal(truncate(path, 0), 0);
	assert_int_equal(kcg_names_read_one(path, 1, &one), -EBADMSG);
}

static void only_the_owner_and_group_may_read(void **state __attribute__((unused)))
{
	struct stat st;

	assert_int_equal(write_once(NO_GROUP, NULL, NULL, 0), 1);
	assert_int_equal(stat(path, &st) ? 0 : st.st_mode & 0777, 0600);
	assert_int_equal(write_once(getegid(), NULL, NULL, 0), 1);
	assert_int_equal(stat(path, &st) ? 0 : st.st_mode & 0777, 0640);
}

static void put_ended(struct names_writer *writer, size_t number)
{
	char cgroup[32];

	snprintf(cgroup, sizeof(cgroup), "/c%zu", number);
	names_writer_put(writer, &(struct kcgmap_workload){ .cgroup = cgroup,
							    .flags = KCGMAP_WORKLOAD_ENDED,
							    .ended_ns = number });
}

/* Write "/live" and the ended ones from @first to @last. Return: how many the file then has. */
static size_t write_ended(struct names_writer *writer, bool beside_module, size_t first,
			  size_t last, const char *oldest)
{
	struct kcg_names names;
	size_t count;

	names_writer_begin(writer, &(struct names_target){ .path = path,
							   .group = NO_GROUP,
							   .beside_module = beside_module });
	names_writer_put(writer, &(struct kcgmap_workload){ .cgroup = "/live" });
	for (size_t i = first; i <= last; i++)
		put_ended(writer, i);
	assert_int_equal(names_writer_end(writer), 1);
	assert_int_equal(kcg_names_read(path, &names), 0);
	assert_true(find(&names, "/live") && find(&names, oldest));
	count = names.nr_workloads - 1;
	kcg_names_free(&names);
	return count;
}

static void the_oldest_ended_are_left_out(void **state __attribute__((unused)))
{
	struct names_writer writer = {};

	unlink(path);
	assert_int_equal(write_ended(&writer, false, 1, 9000, "/c4905"), 4096);
	/* Beside a module: each of a burst is written once, and then only the latest stay. */
	assert_int_equal(write_ended(&writer, true, 9001, 9500, "/c9001"), 500);
	assert_int_equal(write_ended(&writer, true, 9501, 9501, "/c9374"), 128);
	/* When the module goes, the rest come back. */
	assert_int_equal(write_ended(&writer, false, 1, 0, "/c5406"), 4096);
	names_writer_free(&writer);
}

/* Each version is copied from the last, so changes must land between the runs that are copied. */
static void versions_differ_only_by_what_was_put(void **state __attribute__((unused)))
{
	const struct names_target target = { .path = path, .group = NO_GROUP, .beside_bpf = true };
	unsigned int versions[50] = {};
	struct names_writer writer = {};
	char cgroup[32], pod[64];
	struct kcg_names names;

	unlink(path);
	for (unsigned int round = 1; round <= 60; round++) {
		assert_true(names_writer_begin(&writer, &target));
		for (unsigned int n = round % 4 + 1; n--;) {
			size_t i = random() % 50;

			versions[i] = round;
			snprintf(cgroup, sizeof(cgroup), "/c%zu", i);
			snprintf(pod, sizeof(pod), "%0*u", round, round);
			names_writer_put(&writer,
					 &(struct kcgmap_workload){ .cgroup = cgroup, .pod = pod });
		}
		assert_int_equal(names_writer_end(&writer), 1);
		assert_int_equal(kcg_names_read(path, &names), 0);
		for (size_t i = 0; i < 50; i++) {
			snprintf(cgroup, sizeof(cgroup), "/c%zu", i);
			assert_int_equal(find(&names, cgroup) ? atoi(find(&names, cgroup)->pod) : 0,
					 versions[i]);
		}
		kcg_names_free(&names);
		/* A file that was removed comes back whole. */
		if (round % 7 == 0)
			unlink(path);
	}
	assert_int_equal(truncate(path, 100), 0);
	assert_false(names_writer_begin(&writer, &target));
	names_writer_free(&writer);
}

static void a_restart_takes_no_name_away(void **state __attribute__((unused)))
{
	const struct kcgmap_workload named[] = { { .cgroup = "/a", .pod = "web" },
						 { .cgroup = "/gone", .pod = "job" } };
	struct kcg_names names;

	unlink(path);
	assert_int_equal(write_once(NO_GROUP, NULL, named, 2), 1);
	assert_int_equal(write_once(NO_GROUP, NULL, named, 2), 0);
	assert_int_equal(write_once(NO_GROUP, NULL, &(struct kcgmap_workload){ .cgroup = "/a" }, 1),
			 1);
	assert_int_equal(kcg_names_read(path, &names), 0);
	assert_string_equal(find(&names, "/a")->pod, "web");
	assert_int_equal(find(&names, "/a")->flags, 0);
	assert_string_equal(find(&names, "/gone")->pod, "job");
	assert_int_equal(find(&names, "/gone")->flags, KCGMAP_WORKLOAD_ENDED);
	kcg_names_free(&names);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void a_pod_is_written_with_its_container(void **state __attribute__((unused)))
{
	struct names_writer writer = {};
	struct kcg_names names;

	names_writer_begin(&writer, &(struct names_target){ .path = path,
							    .group = NO_GROUP,
							    .beside_module = true });
	names_writer_put(&writer, &(struct kcgmap_workload){ .cgroup = "/kubepods/podu/" ID,
							     .container_id = ID,
							     .pod = "web",
							     .container = "nginx" });
	assert_int_equal(names_writer_end(&writer), 1);
	assert_int_equal(kcg_names_read(path, &names), 0);
	assert_string_equal(find(&names, "/kubepods/podu")->pod, "web");
	assert_null(find(&names, "/kubepods/podu")->container);
	kcg_names_free(&names);
	names_writer_free(&writer);
}

/* Programs built against different versions of the library share one file. */
static void ids_are_part_of_the_format(void **state __attribute__((unused)))
{
	assert_int_equal(kcg_workload_id("foobar", 6), 0x45944171f73967e8);
}

static void a_collision_is_refused(void **state __attribute__((unused)))
{
	static const char pod[] = "/kubepods/podu";
	struct kcgmap_workload other = { .id = kcg_workload_id(pod, strlen(pod)), .cgroup = "/x" };
	struct kcg_procfs p = { .names = { .workloads = &other, .nr_workloads = 1 } };
	const struct kcg_hierarchy hierarchy = {};

	assert_int_equal(kcg_store_take_names(&p), 0);
	assert_int_equal(kcg_store_add(&p, &hierarchy, pod), -ENOSPC);
	assert_int_equal(p.overflows, 1);
	assert_true(kcg_store_add(&p, &hierarchy, "/kubepods/podv") > 0);
	kcg_store_free(&p);
}

static void paths_are_placed_from_the_namespace_root(void **state __attribute__((unused)))
{
	static const char *const cases[][3] = {
		{ "/", "/", "/" },	     { "/", "/a", "/a" },
		{ "/a/b", "/", "/a/b" },     { "/a/b", "/..", "/a" },
		{ "/a/b", "/../..", "/" },   { "/a", "/..x", "/a/..x" },
		{ "/a/b", "/../c", "/a/c" }, { "/a/b", "/../../c", "/c" },
		{ "/a", "/../..", NULL },    { "/", "/..", NULL },
		{ NULL, "/a", NULL },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const struct kcg_hierarchy h = { .ns_root = (char *)cases[i][0] };
		char host[PATH_MAX];

		assert_string_equal(kcg_host_path(&h, cases[i][1], host) ? host : "unknown",
				    cases[i][2] ?: "unknown");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_come_back),
		cmocka_unit_test(one_workload_is_read_alone),
		cmocka_unit_test(only_the_owner_and_group_may_read),
		cmocka_unit_test(the_oldest_ended_are_left_out),
		cmocka_unit_test(versions_differ_only_by_what_was_put),
		cmocka_unit_test(a_restart_takes_no_name_away),
		cmocka_unit_test(a_pod_is_written_with_its_container),
		cmocka_unit_test(ids_are_part_of_the_format),
		cmocka_unit_test(a_collision_is_refused),
		cmocka_unit_test(paths_are_placed_from_the_namespace_root),
	};

	return cmocka_run_group_tests_name("names_file", tests, setup, teardown);
}
