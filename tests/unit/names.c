// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The model of a workload's names: merging, owners, and the names of Java's methods. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/file.h"
#include "model/names.h"
#include "model/owner.h"
#include "perf/report/java.h"

static const struct kcgmap_label hashed[] = { { "pod-template-hash", "5d9c7" } };

static void a_merge_takes_no_name_away(void **state __always_unused)
{
	const struct kcgmap_workload first = {
		.pod = "a", .image = "i", .labels = hashed, .nr_labels = 1
	};
	const struct kcgmap_workload second = { .pod = "b", .image = "", .container = "c" };
	const struct kcgmap_workload unlabelled = { .flags = KCGMAP_WORKLOAD_LABELS_KNOWN };
	const struct kcgmap_workload *kept = NULL;

	assert_true(names_update(&kept, &first, NAMES_ALL, 0));
	assert_true(names_equal(kept, &first));
	assert_false(names_update(&kept, &second, NAMES_OF_POD, 0));
	assert_true(names_update(&kept, &second, NAMES_ALL, NAMES_ALL));
	assert_string_equal(kept->pod, "b");
	assert_string_equal(kept->container, "c");
	assert_string_equal(kept->image, "i");
	assert_int_equal(kept->nr_labels, 1);
	/* Labels that are known to be none are a value like any other. */
	assert_true(names_update(&kept, &unlabelled, NAMES_ALL, NAMES_LABELS));
	assert_int_equal(kept->nr_labels, 0);
	assert_false(names_update(&kept, &first, NAMES_LABELS, 0));
	assert_int_equal(kept->flags, KCGMAP_WORKLOAD_LABELS_KNOWN);
	kcgmap_release(kept);
}

static void expect_top(char *line)
{
	char *owner = strsep(&line, "\t"), *label = strsep(&line, "\t"), *text;
	struct kcgmap_label only = { .key = strsep(&label, "=") };
	struct kcgmap_workload w = { .owner_kind = strsep(&owner, "/"), .labels = &only };

	w.owner_name = owner;
	only.value = label;
	w.nr_labels = !!label;
	w.flags = strcmp(strsep(&line, "\t"), "cut") ? 0 : KCGMAP_WORKLOAD_LABELS_CUT;
	w.seen_unix_ns = strtoull(strsep(&line, "\t"), NULL, 10) * 60 * 1000000000;
	text = owner_text(top_owner_of(&w));
	assert_string_equal(text ?: "-", line);
	free(text);
}

static void top_owners(void **state __always_unused)
{
	char *text = file_read("tests/fixtures/top-owners.tsv"), *rest = text;
	int count = 0;

	while (rest) {
		char *line = strsep(&rest, "\n");

		if (*line != '#') {
			expect_top(line);
			count++;
		}
	}
	assert_true(count);
	free(text);
}

static void owners_as_kubectl_names_them(void **state __always_unused)
{
	const struct owner web = { "Deployment", "web-5d9c7", 3 };

	assert_true(owner_is(web, "Deployment/web"));
	assert_true(owner_is(web, "deploy/web"));
	assert_true(owner_is(web, "deployments.apps/web"));
	assert_false(owner_is(web, "deployment/web-5d9c7"));
	assert_false(owner_is(web, "deployment/we"));
	assert_false(owner_is(web, "ds/web"));
	assert_false(owner_is((struct owner){ 0 }, "deploy/web"));
}

static void expect_java(const char *symbol, const char *want)
{
	char *name = java_name(symbol);

	assert_string_equal(name ?: "unchanged", want);
	free(name);
}

static void java_names(void **state __always_unused)
{
	expect_java("Ljava/util/HashMap;::get", "java.util.HashMap.get");
	expect_java("Lshop/Cart$Item;::<init>", "shop.Cart$Item.<init>");
	expect_java("Ljava/lang/String;hashCode()I", "java.lang.String.hashCode()");
	expect_java("La/B;::f(I[[Ljava/lang/String;Z)La/C;",
		    "a.B.f(int, java.lang.String[][], boolean)");
	expect_java("La/B;::f->La/C;::g(J)V->La/D;::h", "a.B.f->a.C.g(long)->a.D.h");
	expect_java("int java.lang.String.hashCode()", "unchanged");
	expect_java("LazyCompile:*run a.js;1", "unchanged");
	expect_java("La/B;::f(I", "unchanged");
	expect_java("La/B;::f([", "unchanged");
	expect_java("La/B;", "unchanged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_merge_takes_no_name_away),
		cmocka_unit_test(top_owners),
		cmocka_unit_test(owners_as_kubectl_names_them),
		cmocka_unit_test(java_names),
	};

	return cmocka_run_group_tests_name("names", tests, NULL, NULL);
}
