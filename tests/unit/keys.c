// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Recognising keys, choosing their workloads and annotating lines, on a made-up node. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "model/annotate.h"
#include "model/names.h"

#define STATE void **state __attribute__((unused))
#define REST "00112233445566778899aabbccddeeff00112233445566778899"
#define WEB "a1b2c3d4e5f6" REST
#define WEB_TWIN "a1b2c3d4e5f6f0112233445566778899aabbccddeeff00112233445566778899"
#define JOB "123456789012" REST
#define COLON "cccccccccccc" REST
#define BARE "dddddddddddd" REST
#define NAMELESS "eeeeeeeeeeee" REST
#define STRANGER "ffffffffffff" REST
#define WEB_UID "0f1e2d3c-4b5a-4697-8877-a1b2c3d4e5f7"
#define WEB_SD "0f1e2d3c_4b5a_4697_8877_a1b2c3d4e5f7"
#define WEB_UNIT "0f1e2d3c\\x2d4b5a\\x2d4697\\x2d8877\\x2da1b2c3d4e5f7"
#define STATIC_UID "5be0c1f4a7d3429b8e6f0a1c2d3e4f50"
#define WEB_SLICE "kubepods-burstable-pod" WEB_SD ".slice"
#define WEB_POD "/kubepods.slice/kubepods-burstable.slice/" WEB_SLICE
#define WEB_PATH WEB_POD "/cri-containerd-" WEB ".scope"
#define JOB_POD "/kubepods/pod" STATIC_UID
#define COLON_PATH "/system.slice/containerd.service/kubepods-podc.slice:cri-containerd:" COLON
#define FAKE_PATH "/user.slice/me" WEB_PATH
#define WEB_PID 4711
#define WEB_SINCE_NS 10000000000

#define NAMED(namespace, pod_name, container_name)                                      \
	.flags = KCGMAP_WORKLOAD_VERIFIED, .pod_namespace = namespace, .pod = pod_name, \
	.container = container_name

/* A workload's id is its place here, from 1. */
static const struct kcgmap_workload workloads[] = {
	{ .pod_uid = WEB_UID, .container_id = WEB, .cgroup = FAKE_PATH },
	{ NAMED("shop", "web", "app"), .pod_uid = WEB_UID, .container_id = WEB,
	  .cgroup = WEB_PATH },
	{ NAMED("shop", "web", "POD"), .pod_uid = WEB_UID, .container_id = WEB_TWIN,
	  .cgroup = WEB_POD "/cri-containerd-" WEB_TWIN ".scope" },
	{ NAMED("batch", "job", "main"), .pod_uid = STATIC_UID, .container_id = JOB,
	  .cgroup = JOB_POD "/" JOB },
	{ NAMED("odd", "a\"b\033", "c,d"), .pod_uid = "c", .container_id = COLON,
	  .cgroup = COLON_PATH },
	{ .pod_uid = "n", .container_id = NAMELESS, .cgroup = "/kubepods/podn/" NAMELESS },
	{ NAMED("flat", "bare", "app"), .pod_uid = "b", .container_id = BARE,
	  .cgroup = "/k8s.io/" BARE },
};
static size_t nr_workloads;
static bool changed;

static struct kcgmap *map;
static struct annotator annotator;

int __wrap_kcgmap_wait(struct kcgmap *handle, int timeout_ms);
ssize_t __wrap_kcgmap_list_workloads(struct kcgmap *handle, int64_t **ids);
int __wrap_kcgmap_describe(struct kcgmap *handle, int64_t id, const struct kcgmap_workload **w);
int64_t __wrap_kcgmap_lookup_at(struct kcgmap *handle, pid_t tid, uint64_t ns);
int64_t __wrap_kcgmap_lookup_cgroup(struct kcgmap *handle, int hierarchy, uint64_t id);

#pragma GCC diagnostic ignored "-Wunused-parameter"

int __wrap_kcgmap_wait(struct kcgmap *handle, int timeout_ms)
{
	bool was = changed;

	changed = false;
	return was;
}

ssize_t __wrap_kcgmap_list_workloads(struct kcgmap *handle, int64_t **ids)
{
	*ids = xcalloc(nr_workloads, sizeof(**ids));
	for (size_t i = 0; i < nr_workloads; i++)
		(*ids)[i] = i + 1;
	return nr_workloads;
}

int __wrap_kcgmap_describe(struct kcgmap *handle, int64_t id, const struct kcgmap_workload **w)
{
	struct kcgmap_workload copy = workloads[id - 1];

	copy.id = id;
	*w = names_keep(&copy);
	return 0;
}

int64_t __wrap_kcgmap_lookup_at(struct kcgmap *handle, pid_t tid, uint64_t ns)
{
	return tid != WEB_PID ? 0 : ns < WEB_SINCE_NS ? -ESTALE : 2;
}

int64_t __wrap_kcgmap_lookup_cgroup(struct kcgmap *handle, int hierarchy, uint64_t id)
{
	return id == WEB_PID ? 4 : -ESRCH;
}

/* All but the last workload, so that every container is in a pod's cgroup. */
static int set_up(STATE)
{
	nr_workloads = ARRAY_SIZE(workloads) - 1;
	map = kcgmap_open(KCGMAP_NO_MODULE);
	annotator = (struct annotator){ .resolver = resolver_new(map, KCGMAP_HIERARCHY_V2),
					.ns = RESOLVE_LATEST };
	return !map;
}

static int tear_down(STATE)
{
	for (size_t i = 0; i < NR_NUMBER_KINDS; i++)
		if (annotator.rules[i].given)
			regfree(&annotator.rules[i].before);
	resolver_free(annotator.resolver);
	kcgmap_close(map);
	return 0;
}

/* @want is the start of "ID POD/CONTAINER", of "no pod", of "no key" or of the failure. */
static void looks_up(const char *text, const char *want)
{
	char *copy = xstrdup(text), got[256] = "no key";
	struct match match;
	struct key key;

	if (key_parse(copy, &key)) {
		const char *failure = resolve(annotator.resolver, &key, RESOLVE_LATEST, &match);
		const struct kcgmap_workload *w = match.workload;

		if (w)
			snprintf(got, sizeof(got), "%d %s/%s", w->id < 0 ? -1 : (int)w->id,
				 w->pod ?: "-",
				 w->container		 ?:
					 w->container_id ?:
							   "-");
		else
			snprintf(got, sizeof(got), "%s", failure ?: "no pod");
	}
	free(copy);
	if (strncmp(got, want, strlen(want)))
		fail_msg("%s gives '%s', not '%s'", text, got, want);
}

static char *annotated(const char *line, size_t len, size_t *got_len)
{
	char *got;
	FILE *out = open_memstream(&got, got_len);

	annotate_line(&annotator, line, len, out);
	fclose(out);
	return got;
}

static void annotates(const char *line, const char *want)
{
	size_t len;
	char *got = annotated(line, strlen(line), &len);

	assert_string_equal(got, want);
	free(got);
}

static void leaves(const char *line)
{
	annotates(line, line);
}

static void add_rule(enum number_kind kind, const char *regex)
{
	assert_int_equal(regcomp(&annotator.rules[kind].before, regex, REG_EXTENDED), 0);
	annotator.rules[kind].given = true;
}

static void ids_find_the_verified_workload(STATE)
{
	looks_up(WEB, "2 web/app");
	looks_up("containerd://" WEB, "2 web/app");
	looks_up("\"cri-o://" WEB "\",", "2 web/app");
	looks_up("id:A1B2C3D4E5F60", "2 web/app");
	looks_up("123456789012", "4 job/main");
	looks_up("a1b2c3d4e5f6", "the ids of several");
	looks_up(STRANGER, "no such container");
	looks_up("a1b2c3d4e5f", "no key");
	looks_up(WEB "0", "no key");
	looks_up("containerd://a1b2", "no key");
	looks_up("web", "no key");
}

static void uids_find_the_pod_alone(STATE)
{
	looks_up(WEB_UID, "-1 web/-");
	looks_up("pod" WEB_SD, "-1 web/-");
	looks_up(WEB_UNIT, "-1 web/-");
	looks_up("kubepods-burstable-pod" WEB_UNIT ".slice", "-1 web/-");
	looks_up(STATIC_UID, "-1 job/-");
	looks_up("uid:n", "-1 -/-");
	looks_up("uid:5be0", "no such pod");
	looks_up("0f1e2d3c-4b5a-4697-8877-a1b2c3d4e5f8", "no such pod");
}

static void numbers_are_pids_or_cgroup_ids(STATE)
{
	looks_up("4711", "2 web/app");
	looks_up("cgroup:4711", "4 job/main");
	looks_up("cgroup:5", "no such cgroup");
	looks_up("cgroup:0", "no key");
	looks_up("cgroup:18446744073709551616", "no key");
	looks_up("2147483648", "no key");
}

static void paths_in_every_spelling(STATE)
{
	static const char *const spellings[] = {
		WEB_PATH,
		WEB_PATH "/",
		WEB_PATH "/init.scope",
		WEB_PATH " (deleted)",
		"'" WEB_PATH " (deleted)' ",
		"0::" WEB_PATH,
		"task_memcg=" WEB_PATH ",task=java,pid=1",
		"/sys/fs/cgroup/cpu,cpuacct" WEB_PATH,
		&WEB_PATH[1],
		WEB_POD "//cri-containerd-" WEB ".scope",
		"cri-containerd-" WEB ".scope",
		"0::/../cri-containerd-" WEB ".scope",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		looks_up(spellings[i], "2 web/app");
	looks_up(WEB_POD ":", "-1 web/-");
	looks_up(WEB_SLICE, "-1 web/-");
	looks_up(COLON_PATH, "5 ");
}

static void paths_without_a_known_container(STATE)
{
	looks_up(WEB_POD "/crio-conmon-" WEB ".scope", "-1 web/-");
	looks_up(JOB_POD "/" STRANGER, "-1 job/" STRANGER);
	looks_up("/kubepods/podx/" STRANGER, "its pod is not known");
	looks_up("/system.slice/cron.service", "no pod");
	looks_up("/system.slice/docker-" STRANGER ".scope", "no pod");
	looks_up("shop/web", "no known pod's cgroup");
	looks_up("/../../" STRANGER, "a path that starts with /..");
	looks_up("/..", "a path that starts with /..");
}

static void a_look_alike_gets_no_real_pods_name(STATE)
{
	looks_up(FAKE_PATH, "1 -/" WEB);
	looks_up("/sys/fs/cgroup" FAKE_PATH, "1 -/" WEB);
	looks_up(&FAKE_PATH[1], "1 -/" WEB);
	leaves("in " FAKE_PATH);
}

static void a_container_that_comes_later_is_found(STATE)
{
	looks_up(BARE, "no such container");
	nr_workloads++;
	changed = true;
	looks_up("/k8s.io/" BARE, "7 bare/app");
	/* This node has containers outside pods' cgroups, so "in no pod" would be a guess. */
	looks_up("/k8s.io/" STRANGER, "no such container");
}

static void annotates_tools_lines(STATE)
{
	annotates("cpuset=cri-containerd-" WEB ".scope,mems_allowed=0,oom_memcg=" WEB_POD
		  ",task_memcg=" WEB_PATH ",task=java,pid=4711\n",
		  "cpuset=shop/web/app,mems_allowed=0,oom_memcg=shop/web,task_memcg=shop/web/app,"
		  "task=java,pid=4711\n");
	annotates("stats for " WEB_POD ":\r\n", "stats for shop/web:\r\n");
	annotates(" 1.5 msec task-clock kubepods/pod" STATIC_UID "/" JOB " # x",
		  " 1.5 msec task-clock batch/job/main # x");
	annotates("Removed slice " WEB_SLICE ".", "Removed slice shop/web.");
	annotates("var-lib-kubelet-pods-" WEB_UNIT
		  "-volumes-kubernetes.io\\x7esecret-a.mount: Done",
		  "var-lib-kubelet-pods-shop/web-volumes-kubernetes.io\\x7esecret-a.mount: Done");
	annotates("0f1e2d3c\\\\x2d4b5a\\\\x2d4697\\\\x2d8877\\\\x2da1b2c3d4e5f7\"", "shop/web\"");
	annotates("0::" WEB_PATH " (deleted)", "0::shop/web/app (deleted)");
	annotates("/sys/fs/cgroup" WEB_PATH "/memory.max:5",
		  "/sys/fs/cgroup/shop/web/app/memory.max:5");
	annotates("{\"id\":\"containerd://" WEB "\",\"uid\":\"" WEB_UID "\"}",
		  "{\"id\":\"shop/web/app\",\"uid\":\"shop/web\"}");
	annotates("\033[31ma1b2c3d4e5f60\033[0m a_b_" STATIC_UID,
		  "\033[31mshop/web/app\033[0m a_b_batch/job");
	annotates(JOB_POD "/" STRANGER, "batch/job/id:ffffffffffff0");
	annotates("[" COLON_PATH "]", "[odd/a\\042b\\033/c\\054d]");
}

static void leaves_what_it_doesnt_know(STATE)
{
	leaves("4711 123456789012 a1b2c3d4e5f6 x" WEB " " WEB "0 0x" WEB);
	leaves("/system.slice/docker-" STRANGER ".scope containerd://" STRANGER);
	assert_int_equal(annotator.unnamed, 0);
	leaves("/kubepods/podn/" NAMELESS " " NAMELESS);
	assert_int_equal(annotator.unnamed, 2);
	annotates("containerd://123456789012 " JOB, "batch/job/main batch/job/main");
}

static void rules_say_what_numbers_are(STATE)
{
	add_rule(NUMBER_PID, "^|pid=|/proc/");
	add_rule(NUMBER_CGROUP_ID, "@\\[");
	annotates(
		"  4711 pid=4711,/proc/4711/maps 4711 pid=4711k pid=14711",
		"  shop/web/app pid=shop/web/app,/proc/shop/web/app/maps 4711 pid=4711k pid=14711");
	annotates("@[4711]: 4711 @[5]: 1", "@[batch/job/main]: 4711 @[5]: 1");
	assert_int_equal(annotator.unknown_pids, 0);
}

static void no_part_of_a_fraction_is_a_pid(STATE)
{
	add_rule(NUMBER_PID, "^|\\.| ");
	leaves("4711.267 0.4711");
	annotates("4711. a.4711", "shop/web/app. a.shop/web/app");
}

static void a_lines_time_guards_its_pids(STATE)
{
	add_rule(NUMBER_PID, "pid=");
	add_rule(NUMBER_TIME, "^\\[");
	annotates("[   10.000000] pid=4711", "[   10.000000] pid=shop/web/app");
	leaves("[    9.999999] pid=4711");
	leaves("[1800000000.5] pid=4711");
	leaves("[Mon Jan  1] pid=4711");
	assert_int_equal(annotator.unknown_pids, 3);
}

/* Pieces of keys in any order, for the sanitizers. Text that has no id in it must not change. */
static void any_bytes_pass_through(STATE)
{
	static const char *const pieces[] = {
		"/",	    ":",     ".",      "..",	 " ",	       "\"",
		"pod",	    "\033[", ".slice", ".scope", "\xff",       "",
		"kubepods", "uid:",  "-",      "4",	 " (deleted)", "docker://",
		STRANGER,   WEB_POD, WEB,      WEB_UID,	 COLON_PATH,
	};
	const size_t nr_harmless = ARRAY_SIZE(pieces) - 4;

	add_rule(NUMBER_PID, "x*");
	for (int round = 0; round < 20000; round++) {
		size_t len = 0, got_len;
		char line[2048], *copy, *got;
		struct match match;
		struct key key;

		for (int n = random() % 10; n; n--) {
			const char *piece =
				pieces[random() % (round % 2 ? ARRAY_SIZE(pieces) : nr_harmless)];

			/* The empty piece stands for a NUL. */
			len += sprintf(line + len, "%s", piece) ?: 1;
		}
		copy = xcalloc(len + 1, 1);
		memcpy(copy, line, len);
		got = annotated(copy, len, &got_len);
		assert_true(round % 2 || (got_len == len && !memcmp(got, copy, len)));
		if (key_parse(copy, &key))
			resolve(annotator.resolver, &key, RESOLVE_LATEST, &match);
		free(got);
		free(copy);
	}
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ids_find_the_verified_workload),
		TEST(uids_find_the_pod_alone),
		TEST(numbers_are_pids_or_cgroup_ids),
		TEST(paths_in_every_spelling),
		TEST(paths_without_a_known_container),
		TEST(a_look_alike_gets_no_real_pods_name),
		TEST(a_container_that_comes_later_is_found),
		TEST(annotates_tools_lines),
		TEST(leaves_what_it_doesnt_know),
		TEST(rules_say_what_numbers_are),
		TEST(no_part_of_a_fraction_is_a_pid),
		TEST(a_lines_time_guards_its_pids),
		TEST(any_bytes_pass_through),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
