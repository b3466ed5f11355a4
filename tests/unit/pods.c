// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Pod lists, the node's records, and what the catalog makes of them. */
#include <iconv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "kube/splitter.h"
#include "sync/records.h"

#define EIGHT(s) s s s s s s s s
#define ID(digit) EIGHT(EIGHT(digit))
#define META(uid, more) "'metadata': {'namespace': 'ns', 'name': 'web', 'uid': '" uid "'" more "}"

/* Tests write ' for ". */
static FILE *json_file(const char *text)
{
	FILE *file = fdopen(memfd_create("json", 0), "w+");

	for (; *text; text++)
		fputc(*text == '\'' ? '"' : *text, file);
	rewind(file);
	return file;
}

static struct pod_list *load_file(FILE *file, char **error)
{
	char *path = xasprintf("/proc/self/fd/%d", fileno(file));
	struct pod_list *list;

	fflush(file);
	list = pod_list_load(path, error);
	free(path);
	fclose(file);
	return list;
}

static struct pod_list *load(const char *text)
{
	char *error = NULL;
	struct pod_list *list = load_file(json_file(text), &error);

	assert_string_equal(error ?: "", "");
	return list;
}

static void expect_error(FILE *file, const char *cause)
{
	char *error = NULL;

	assert_null(load_file(file, &error));
	assert_non_null(strstr(error, cause));
	free(error);
}

static void test_every_kind_of_container(void **state)
{
	/* clang-format off */
	struct pod_list *list = load("{'items': [{" META("u", ", 'ownerReferences': ["
		"{'kind': 'A', 'name': 'a'}, {'kind': 'Job', 'name': 'j', 'controller': true}]") ","
		"'spec': {'initContainers': [{'name': 'init', 'image': 'tool@sha256:1'}]},"
		"'status': {'qosClass': 'BestEffort',"
		"'containerStatuses': [{'name': 'app', 'image': 'v2', 'containerID': 'cri-o://" ID("1") "',"
		"  'lastState': {'terminated': {'containerID': 'cri-o://" ID("2") "'}}},"
		"  {'name': 'waiting', 'containerID': ''}],"
		"'initContainerStatuses': [{'name': 'init', 'image': 'sha256:9', 'containerID': 'docker://" ID("3") "',"
		"  'state': {'terminated': {'containerID': 'docker://" ID("3") "'}}}],"
		"'ephemeralContainerStatuses': [{'name': 'debug', 'containerID': 'x://" ID("4") "'}]}}]}");
	/* clang-format on */

	(void)state;
	assert_int_equal(list->nr_containers, 4);
	assert_string_equal(pod_list_container(list, ID("1"))->names->image, "v2");
	assert_string_equal(pod_list_container(list, ID("2"))->names->container, "app");
	assert_null(pod_list_container(list, ID("2"))->names->image);
	assert_string_equal(pod_list_container(list, ID("3"))->names->image, "tool@sha256:1");
	assert_string_equal(pod_list_container(list, ID("4"))->names->container, "debug");
	assert_string_equal(pod_list_find(list, NULL, ID("4"))->names->owner_name, "j");
	assert_string_equal(pod_list_find(list, "u", ID("5"))->names->qos, "BestEffort");
	assert_null(pod_list_find(list, "other", ID("1")));
	pod_list_free(list);
}

#define MIRROR(uid, node)                                                                                                \
	"{" META(                                                                                                        \
		uid,                                                                                                     \
		", 'labels': {'on': '" node "'}, 'annotations': {"                                                       \
		"'kubernetes.io/config.hash': 'h', 'kubernetes.io/config.mirror': 'h'}") ", 'spec': {'nodeName': '" node \
											 "'}}"

static void test_mirror_pods(void **state)
{
	/* clang-format off */
	struct pod_list *list = load("{'kind': 'List', 'items': [" MIRROR("m1", "a") "," MIRROR("m2", "b")
		",{" META("forger", ", 'annotations': {'kubernetes.io/config.hash': 'h',"
				    "'kubernetes.io/config.source': 'file'}") "}"
		",{" META("plain", ", 'annotations': {'kubernetes.io/config.hash': 'h'}") "}]}");
	/* clang-format on */
	const struct kcgmap_workload workload = { .pod_uid = "h" };
	struct catalog catalog = { 0 };
	struct kcgmap_workload names;

	(void)state;
	assert_non_null(pod_list_find(list, "forger", NULL));
	assert_non_null(pod_list_find(list, "plain", NULL));
	assert_null(pod_list_find(list, "h", NULL));
	catalog_add_list(&catalog, list, "c");
	assert_int_equal(catalog_find(&catalog, &workload, &names), TRUST_NONE);
	catalog_add_list(&catalog, list, "a");
	assert_int_equal(catalog_find(&catalog, &workload, &names), TRUST_API);
	assert_string_equal(names.labels[0].value, "a");
	catalog_free(&catalog);
	pod_list_free(list);
}

static void test_odd_pods_leave_the_rest(void **state)
{
	/* clang-format off */
	struct pod_list *list = load("{'items': [7, null, [{}], {'metadata': []},"
		"{'metadata': {'name': 'a\\u0000b', 'uid': 'nul'}},"
		"{" META("odd", ", 'labels': {'a': {}, 'b': 'x\\u0000', 'c': 'y', '': 'z'}") ", 'status': 1},"
		"{" META("latin", ", 'labels': {'c': '\xff'}") "},"
		"{" META("good", ", 'annotations': {'a': '\xff]\\'}\\\\'}, 'new': [1e999]") "}]}");
	/* clang-format on */

	(void)state;
	assert_int_equal(list->nr_pods, 2);
	assert_int_equal(list->nr_skipped, 3);
	assert_int_equal(pod_list_find(list, "odd", NULL)->names->nr_labels, 1);
	assert_true(pod_list_find(list, "odd", NULL)->names->flags & KCGMAP_WORKLOAD_LABELS_CUT);
	assert_int_equal(pod_list_find(list, "good", NULL)->names->flags,
			 KCGMAP_WORKLOAD_LABELS_KNOWN);
	pod_list_free(list);
}

static void test_labels_are_cut_whole(void **state)
{
	const int fit = KCGMAP_LABELS_MAX / (sizeof("k000") + sizeof("0123456789"));

	(void)state;
	for (int count = fit; count <= fit + 1; count++) {
		char *labels = xstrdup(""), *text;
		struct pod_list *list;

		for (int i = count; i--;)
			set_string(&labels, "%s'k%03d': '0123456789'%s", labels, i, i ? "," : "");
		text = xasprintf("{'kind': 'Pod', " META("u", ", 'labels': {%s}") "}", labels);
		list = load(text);
		assert_int_equal(list->pods->names->nr_labels, fit);
		assert_int_equal(!!(list->pods->names->flags & KCGMAP_WORKLOAD_LABELS_CUT),
				 count > fit);
		assert_string_equal(list->pods->names->labels[0].key, "k000");
		assert_string_equal(list->pods->names->labels[fit - 1].value, "0123456789");
		pod_list_free(list);
		free(text);
		free(labels);
	}
}

/* The padding moves a surrogate pair across the end of the reader's buffer. */
static void expect_decoded(const char *encoding, const char *mark, int padding)
{
	char *text = xasprintf(
		"%s{\r\n%*s\"kind\": \"Pod\", \"metadata\": {\"uid\": \"u\", \"name\": \"é€😀\"}}\r\n",
		mark, padding, "");
	size_t left = strlen(text), room = 4 * left;
	char *bytes = xmalloc(room), *in = text, *out = bytes, *error = NULL;
	iconv_t converter = iconv_open(encoding, "UTF-8");
	FILE *file = json_file("");
	struct pod_list *list;

	assert_int_equal(iconv(converter, &in, &left, &out, &room), 0);
	fwrite(bytes, 1, out - bytes, file);
	list = load_file(file, &error);
	assert_non_null(list);
	assert_string_equal(list->pods->names->pod, "é€😀");
	pod_list_free(list);
	iconv_close(converter);
	free(bytes);
	free(text);
}

static void test_encodings(void **state)
{
	static const char *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE" };

	(void)state;
	expect_decoded("UTF-8", "", 0);
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		for (int padding = 8100; padding < 8192; padding++)
			expect_decoded(encodings[i], "\xef\xbb\xbf", padding);
	}
}

static void test_bad_lists(void **state)
{
	FILE *huge = json_file("{");

	(void)state;
	expect_error(json_file(""), "it is empty");
	expect_error(json_file("{'items': [{" META("u", "") "}"), "malformed JSON");
	expect_error(json_file("{'items': []} {}"), "malformed JSON");
	expect_error(json_file("apiVersion: v1\nitems: []"), "-o json");
	expect_error(json_file("{'items': [{} {}]}"), "malformed JSON");
	expect_error(json_file("{'items': [{},]}"), "malformed JSON");
	expect_error(json_file("{'items': [{'a': 1 'b': 2}]}"),
		     "malformed JSON at byte 21 or later");
	expect_error(json_file("{'items': [{'a': [{]}}]}"), "malformed JSON at byte 20 ");
	expect_error(json_file("\xff\xfe{"), "damaged UTF-16");
	expect_error(json_file("[]"), "not a JSON object");
	expect_error(json_file("{'kubeletconfig': {}}"), "not a list of pods");
	expect_error(json_file("{'kind': 'NodeList', 'items': []}"), "not a list of pods");
	expect_error(json_file(EIGHT(EIGHT(EIGHT("[")))), "nested");
	assert_int_equal(ftruncate(fileno(huge), SPLITTER_BYTES_MAX + 1), 0);
	expect_error(huge, "larger than 128 MiB");
}

static bool add_bundle(struct catalog *catalog, enum runtime runtime, const char *text)
{
	FILE *file = json_file(text);
	bool found = record_bundle(catalog, runtime, ID("1"), file);

	fclose(file);
	return found;
}

static struct kcgmap_workload find(struct catalog *catalog, const char *uid)
{
	const struct kcgmap_workload workload = { .pod_uid = uid, .container_id = ID("1") };
	struct kcgmap_workload names = { 0 };

	catalog_find(catalog, &workload, &names);
	return names;
}

static void expect_names(struct catalog *catalog, const char *uid, const char *want)
{
	const struct kcgmap_workload names = find(catalog, uid);
	char *got;

	got = xasprintf("%s/%s/%s", names.pod_namespace ?: "-", names.pod ?: "-",
			names.container ?: "-");
	assert_string_equal(got, want);
	free(got);
}

static void test_bundles(void **state)
{
	/* A pod's annotations imitate containerd's, and replace CRI-O's. */
	static const char crio[] =
		"{'annotations': {'io.kubernetes.cri.sandbox-name': 'forged',"
		"'io.kubernetes.cri-o.ContainerType': 'container', 'io.kubernetes.cri-o.ImageName': 'forged',"
		"'io.kubernetes.cri-o.Labels':"
		"'{\\'io.kubernetes.pod.uid\\': \\'victim\\', \\'io.kubernetes.pod.name\\': \\'forged\\'}',"
		"'io.kubernetes.pod.uid': 'u', 'io.kubernetes.pod.name': 'web',"
		"'io.kubernetes.pod.namespace': 'ns', 'io.kubernetes.container.name': 'POD'}}";
	static const char other_pod[] =
		"{'linux': {'cgroupsPath': '/kubepods/podu/crio-1'}, 'annotations': {"
		"'io.kubernetes.pod.uid': 'victim', 'io.kubernetes.pod.name': 'forged'}}";
	static const char old_containerd[] =
		"{'linux': {'cgroupsPath': 'kubepods-poda_b.slice:cri-containerd:1'}, 'annotations': {"
		"'io.kubernetes.cri.sandbox-name': 'web', 'io.kubernetes.cri.container-type': 'sandbox'}}";
	struct catalog catalog = { 0 };

	(void)state;
	assert_false(add_bundle(&catalog, RUNTIME_CRIO, "{'annotations': {'a': 'podman'}}"));
	assert_false(add_bundle(&catalog, RUNTIME_CRIO, "{'annotations': {'io.kuber"));
	assert_true(add_bundle(&catalog, RUNTIME_CRIO, crio));
	expect_names(&catalog, "u", "ns/web/POD");
	assert_null(find(&catalog, "u").image);
	assert_false(add_bundle(&catalog, RUNTIME_CRIO, other_pod));
	expect_names(&catalog, "victim", "-/-/-");
	catalog_free(&catalog);
	assert_true(add_bundle(&catalog, RUNTIME_CONTAINERD, old_containerd));
	expect_names(&catalog, "a-b", "-/web/POD");
	assert_false(catalog.evidence.bare_containers);
	catalog_free(&catalog);
}

static void test_logs_and_sweeps(void **state)
{
	const char *link = "web_ns_app-" ID("1") ".log";
	struct catalog catalog = { 0 };

	(void)state;
	assert_false(record_log_link(&catalog, link, "/var/log/pods/ns_other_u/app/0.log"));
	assert_false(record_log_link(&catalog, link, "0.log"));
	assert_false(record_log_dir(&catalog, "lost+found"));
	assert_true(record_log_link(&catalog, link, "/logs/ns_web_u/app/0.log"));
	assert_true(record_log_dir(&catalog, "ns_db_v"));
	expect_names(&catalog, NULL, "ns/web/app");
	/* The container is another pod's. */
	expect_names(&catalog, "v", "ns/db/-");
	catalog_sweep(&catalog);
	expect_names(&catalog, "u", "ns/web/app");
	catalog_sweep(&catalog);
	expect_names(&catalog, "u", "ns/web/app");
	expect_names(&catalog, "v", "-/-/-");
	catalog_free(&catalog);
}

static void test_cut_links(void **state)
{
	const struct kcgmap_workload sandbox = { .pod_uid = "u",
						 .container_id = "11111" EIGHT("2222222") "222" };

	(void)state;
	for (int digits = 0; digits <= KCG_CONTAINER_ID_LEN; digits++) {
		int width = 255 - strlen("_ns_app-.log") - digits;
		char *link = xasprintf("%0*d_ns_app-%.*s.log", width, 0, digits, ID("1"));
		char *target = xasprintf("/var/log/pods/ns_%0*d_u/app/0.log", width, 0);
		struct kcgmap_workload names = { 0 };
		struct catalog catalog = { 0 };

		assert_int_equal(record_log_link(&catalog, link, target), digits >= 6);
		assert_string_equal(find(&catalog, "u").container ?: "-",
				    digits >= 6 ? "app" : "-");
		if (digits >= 6)
			assert_string_equal(find(&catalog, "u").container_id, ID("1"));
		catalog_find(&catalog, &sandbox, &names);
		assert_null(names.container);
		catalog_free(&catalog);
		free(target);
		free(link);
	}
	assert_false(record_log_link(NULL, "web_ns_app-11111111.log", "/ns_web_u/app/0.log"));
}

static void add_pod_with_image(struct catalog *catalog, const char *image)
{
	/* clang-format off */
	char *text = xasprintf("{'kind': 'Pod', " META("u", "") ","
		"'spec': {'containers': [{'name': 'app', 'image': '%s'}]}, 'status': {'containerStatuses':"
		"[{'name': 'app', 'image': 'same-digest:0', 'containerID': 'x://" ID("1") "'}]}}", image);
	/* clang-format on */
	struct pod_list *list = load(text);

	catalog_add_list(catalog, list, "a");
	pod_list_free(list);
	free(text);
}

static void test_images(void **state)
{
	struct catalog catalog = { 0 };

	(void)state;
	add_pod_with_image(&catalog, "asked:1");
	assert_string_equal(find(&catalog, "u").image, "asked:1");
	add_pod_with_image(&catalog, "edited:2");
	assert_string_equal(find(&catalog, "u").image, "asked:1");
	catalog_free(&catalog);
	assert_true(add_bundle(&catalog, RUNTIME_CONTAINERD,
			       "{'annotations': {'io.kubernetes.cri.container-type': 'sandbox',"
			       "'io.kubernetes.cri.sandbox-uid': 'u',"
			       "'io.kubernetes.cri.podsandbox.image-name': 'pause:3'}}"));
	assert_string_equal(find(&catalog, "u").image ?: "", "pause:3");
	catalog_free(&catalog);
}

static void test_open_port_yields_to_files(void **state)
{
	/* clang-format off */
	struct pod_list *list = load("{'items': [{" META("u", ", 'labels': {'a': 'b'}") ", 'status':"
		"{'containerStatuses': [{'name': 'app', 'containerID': 'x://" ID("1") "'}]}}]}");
	/* clang-format on */
	struct catalog catalog = { 0 };

	(void)state;
	list->from_open_port = true;
	catalog_add_list(&catalog, list, "a");
	expect_names(&catalog, "u", "ns/web/app");
	assert_false(catalog_pod_is_named(&catalog, "u"));
	assert_true(record_log_dir(&catalog, "ns_db_u"));
	assert_false(catalog_container_is_named(&catalog, ID("1")));
	assert_true(record_log_link(&catalog, "db_ns_sql-" ID("1") ".log", "/ns_db_u/sql/0.log"));
	catalog_add_list(&catalog, list, "a");
	expect_names(&catalog, "u", "ns/db/sql");
	assert_int_equal(find(&catalog, "u").nr_labels, 1);
	catalog_free(&catalog);
	pod_list_free(list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_kind_of_container),
		cmocka_unit_test(test_mirror_pods),
		cmocka_unit_test(test_odd_pods_leave_the_rest),
		cmocka_unit_test(test_labels_are_cut_whole),
		cmocka_unit_test(test_encodings),
		cmocka_unit_test(test_bad_lists),
		cmocka_unit_test(test_bundles),
		cmocka_unit_test(test_logs_and_sweeps),
		cmocka_unit_test(test_cut_links),
		cmocka_unit_test(test_images),
		cmocka_unit_test(test_open_port_yields_to_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
