// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/table.h"
#include "cli/output.h"
#include "model/group.h"
#include "model/selector.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void table_aligns_characters_and_escapes(void **state __attribute__((unused)))
{
	struct table *table = table_new();
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	table_column(table, ">N");
	table_column(table, "NAME");
	table_column(table, "NOTE");
	table_cellf(table, "%d", 100);
	table_cell(table, "caf\xc3\xa9");
	table_cellf(table, "a b\033");
	table_cell(table, NULL);
	table_cell(table, "a b");
	table_cellf(table, "%s", "");
	table_print(table, out);
	fclose(out);
	assert_int_equal(table_rows(table), 2);
	assert_string_equal(text, "  N  NAME    NOTE\n"
				  "100  caf\xc3\xa9    a b\\033\n"
				  "  -  a\\040b\n");
	table_free(table);
	free(text);
}

/* Compare with "POD:MEMBERS" for each group, and "!" if it has ended. */
static void expect_groups(struct kcgmap_workload *workloads, size_t count, const char *want)
{
	struct snapshot snapshot = { xcalloc(count, sizeof(*snapshot.workloads)), count };
	struct pod_group *pods;
	char got[128] = "";
	size_t len = 0;

	for (size_t i = 0; i < count; i++) {
		workloads[i].id = i + 1;
		snapshot.workloads[i] = &workloads[i];
	}
	count = group_by_pod(&snapshot, &pods);
	for (size_t i = 0; i < count; i++)
		len += snprintf(got + len, sizeof(got) - len, "%s:%zu%s ",
				pods[i].named->pod ?: "-", pods[i].nr_members,
				pods[i].ended ? "!" : "");
	assert_string_equal(got, want);
	free_pod_groups(pods, count);
	free(snapshot.workloads);
}

static void one_uid_is_not_one_pod(void **state __attribute__((unused)))
{
	struct kcgmap_workload workloads[] = {
		{ .pod_uid = "u", .cgroup = "/user/kubepods/podu/" ID },
		{ .pod_uid = "u", .cgroup = "/n2/kubepods/podu/" ID, .pod = "etcd-n2" },
		{ .pod_uid = "u", .cgroup = "/n1/kubepods/podu" },
		{ .pod_uid = "u", .cgroup = "/n1/kubepods/podu/" ID, .pod = "etcd-n1" },
	};

	expect_groups(workloads, ARRAY_SIZE(workloads), "etcd-n1:2 etcd-n2:1 -:1 ");
}

static void pods_without_a_cgroup_go_by_name(void **state __attribute__((unused)))
{
	struct kcgmap_workload workloads[] = {
		{ .pod_uid = "u", .cgroup = "/k8s.io/a", .pod = "web" },
		{ .cgroup = "/k8s.io/b" },
		{ .pod_uid = "u", .cgroup = "/k8s.io/c", .pod = "web" },
		{ .cgroup = "/k8s.io/d" },
		{ .pod_uid = "v", .cgroup = "/kubepods-podv.slice:cri-containerd:" ID },
		{ .pod_uid = "v", .cgroup = "/x/kubepods-podv.slice:cri-containerd:" ID },
	};

	expect_groups(workloads, ARRAY_SIZE(workloads), "web:2 -:2 -:1 -:1 ");
}

static void a_pod_ends_with_its_last_workload(void **state __attribute__((unused)))
{
	struct kcgmap_workload workloads[] = {
		{ .pod_uid = "u", .cgroup = "/kubepods/podu/" ID, .flags = KCGMAP_WORKLOAD_ENDED },
		{ .pod_uid = "u", .cgroup = "/kubepods/podu" },
		{ .pod_uid = "v", .cgroup = "/kubepods/podv", .flags = KCGMAP_WORKLOAD_ENDED },
	};

	expect_groups(workloads, ARRAY_SIZE(workloads), "-:2 -:1! ");
	expect_groups(workloads, 0, "");
}

/* What a filter with only @key makes of @w: "keep", "drop", or the lack that it counted. */
static const char *judged(const char *key, const char *value, const struct kcgmap_workload *w)
{
	static const char *const lacks[NR_MISSING] = { "pod", "names", "labels", "cut" };
	struct listing listing = {};
	const char *result;
	char *error = NULL;

	assert_int_equal(filter_add(&listing.filter, key, value, &error), 0);
	result = listing_selects(&listing, w) ? "keep" : "drop";
	for (int what = 0; what < NR_MISSING; what++)
		if (listing.left_out.count[what])
			result = lacks[what];
	filter_free(&listing.filter);
	return result;
}

static void only_what_is_known_is_judged(void **state __attribute__((unused)))
{
	struct kcgmap_workload w = { .pod_uid = "u" };

	assert_string_equal(judged("selector", "tier!=back", &origin_unknown), "pod");
	assert_string_equal(judged("selector", "tier!=back", &w), "names");
	w.pod = "web";
	assert_string_equal(judged("selector", "tier!=back", &w), "labels");
	assert_string_equal(judged("selector", "tier=back", &w), "labels");
	assert_string_equal(judged("owner", "deploy/web", &w), "labels");
	assert_string_equal(judged("selector", "", &w), "keep");
	w.flags = KCGMAP_WORKLOAD_LABELS_KNOWN;
	assert_string_equal(judged("selector", "tier!=back", &w), "keep");
	assert_string_equal(judged("selector", "tier=back", &w), "drop");
	assert_string_equal(judged("owner", "deploy/web", &w), "drop");
	w.flags |= KCGMAP_WORKLOAD_LABELS_CUT;
	w.owner_kind = "ReplicaSet";
	w.owner_name = "web-5d9";
	assert_string_equal(judged("selector", "tier!=back", &w), "cut");
	assert_string_equal(judged("owner", "deploy/web", &w), "cut");
	assert_string_equal(judged("owner", "rs/web-5d9", &w), "keep");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_aligns_characters_and_escapes),
		cmocka_unit_test(one_uid_is_not_one_pod),
		cmocka_unit_test(pods_without_a_cgroup_go_by_name),
		cmocka_unit_test(a_pod_ends_with_its_last_workload),
		cmocka_unit_test(only_what_is_known_is_judged),
	};

	return cmocka_run_group_tests_name("listing", tests, NULL, NULL);
}
