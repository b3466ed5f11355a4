// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "shared/classify.h"
#include "tested.h"

static const struct path_case {
	const char *name, *workload, *below, *uid, *qos;
	bool container;
} cases[] = {
	{ "cgroupfs", "/kubepods/poda_b/" ID, "", "a_b", "Guaranteed", true },
	{ "a prefix", "/x/y/kubepods/besteffort/poda/crio-" ID, "/exec", "a", "BestEffort", true },
	{ "systemd", "/kubepods.slice/kubepods-burstable-poda_b.slice/docker-" ID ".scope", "",
	  "a-b", "Burstable", true },
	{ "a cgroupRoot", "/r_1-kubepods-poda.slice/kata_cri-containerd-" ID, "", "a", "Guaranteed",
	  true },
	{ "colons", "/s/kubepods-besteffort-poda_b.slice:cri-containerd:" ID, "/in", "a-b",
	  "BestEffort", true },
	{ "conmon", "/kubepods/poda", "/crio-conmon-" ID, "a", "Guaranteed" },
	{ "an id too deep", "/kubepods/poda", "/x/" ID, "a", "Guaranteed" },
	{ "an id too long", "/kubepods/poda", "/0" ID, "a", "Guaranteed" },
	{ "a nested cluster", "/kubepods/poda/" ID, "/kubepods/podb/" ID, "a", "Guaranteed", true },
	{ "the root", "", "/" },
	{ "a class", "", "/kubepods/burstable" },
	{ "no UID", "", "/kubepods/pod/" ID },
	{ "an agent's level", "/kubepods/x/besteffort/poda/" ID, "", "a", "BestEffort", true },
	{ "two such levels", "/kubepods/x/y/poda", "", "a", "-" },
	{ "a level named like a pod", "", "/kubepods/x/y/pods" },
	{ "two classes", "/kubepods/burstable/besteffort/poda", "", "a", "-" },
	{ "another word", "", "/mykubepods-poda.slice" },
};

KUNIT_ARRAY_PARAM_DESC(paths, cases, name);

/* Without a NUL and in an allocation of its own, so that KASAN sees any read past the end. */
static char *exact_copy(struct kunit *test, const char *s, size_t len)
{
	char *copy = kunit_kmalloc(test, len, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, copy);
	return memcpy(copy, s, len);
}

static void classifies(struct kunit *test)
{
	const struct path_case *c = test->param_value;
	struct kcg_identity id;
	char path[320], uid[16];
	int len = scnprintf(path, sizeof(path), "%s%s", c->workload, c->below);

	KUNIT_ASSERT_EQ(test, kcg_classify(exact_copy(test, path, len), len, &id), !!c->uid);
	if (!c->uid)
		return;
	kcg_copy_uid(uid, path, &id);
	KUNIT_EXPECT_STREQ(test, uid, c->uid);
	KUNIT_EXPECT_STREQ(test, kcg_qos_name(id.qos) ?: "-", c->qos);
	KUNIT_EXPECT_EQ(test, id.len, strlen(c->workload));
	KUNIT_EXPECT_EQ(test, id.container_id, c->container ? strstr(path, ID) - path : 0);
}

static void stays_within_every_prefix(struct kunit *test)
{
	static const char path[] = "/kubepods/kubepods-poda.slice:cri-containerd:" ID;
	struct kcg_identity id;
	unsigned int len;

	for (len = 1; len < sizeof(path); len++) {
		kcg_classify(exact_copy(test, path, len), len, &id);
		KUNIT_EXPECT_LE(test, id.len, len);
		KUNIT_EXPECT_EQ(test, !!id.container_id, len == sizeof(path) - 1);
	}
}

static bool is_bare(const char *node, const char *path)
{
	struct kcg_identity id;

	return kcg_classify_bare(path, strlen(path), strlen(node), &id);
}

static void finds_default_container_cgroups(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, is_bare("", "/k8s.io/" ID "/init"));
	KUNIT_EXPECT_TRUE(test, is_bare("/n", "/n/system.slice/cri-containerd-" ID ".scope"));
	KUNIT_EXPECT_FALSE(test, is_bare("", "/n/k8s.io/" ID));
	KUNIT_EXPECT_FALSE(test, is_bare("", "/system.slice/" ID));
}

static struct kunit_case classify_cases[] = {
	KUNIT_CASE_PARAM(classifies, paths_gen_params),
	KUNIT_CASE(stays_within_every_prefix),
	KUNIT_CASE(finds_default_container_cgroups),
	{},
};

static struct kunit_suite classify_suite = { .name = "kcgmap-classify",
					     .test_cases = classify_cases };
kunit_test_suite(classify_suite);
