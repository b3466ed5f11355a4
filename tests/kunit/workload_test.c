// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The workload store and its names. */
#include "tested.h"
#include "view.h"

#define USER 1000

static struct kcg_view view;

static u32 cgroup_of(unsigned int pod)
{
	return pod + 1;
}

static s64 bind_in(unsigned int hierarchy, unsigned int pod, uid_t creator)
{
	struct kcg_anchor anchor = { cgroup_of(pod), hierarchy, .creator = KUIDT_INIT(creator) };
	char path[32] __aligned(8);

	anchor.path = path;
	kcg_classify(path, scnprintf(path, sizeof(path), "/kubepods/pod%u", pod), &anchor.identity);
	return locked(kcg_workload_bind(&anchor));
}

static bool unbind_in(unsigned int hierarchy, unsigned int pod)
{
	char name[32];

	snprintf(name, sizeof(name), "pod%u", pod);
	return locked(kcg_workload_unbind(cgroup_of(pod), hierarchy, name));
}

static const struct kcg_view *viewed(struct kunit *test, s64 id)
{
	KUNIT_ASSERT_EQ(test, kcg_workload_view(id, &view), 0);
	return &view;
}

static void lives_while_any_hierarchy_has_it(struct kunit *test)
{
	s64 id = bind_in(0, 1, 0);

	KUNIT_EXPECT_EQ(test, bind_in(0, 1, 0), id);
	KUNIT_EXPECT_EQ(test, bind_in(1, 1, 0), id);
	KUNIT_EXPECT_NE(test, bind_in(2, 1, USER), id);
	unbind_in(0, 1);
	KUNIT_EXPECT_EQ(test, viewed(test, id)->ended_ns, 0);
	unbind_in(1, 1);
	KUNIT_EXPECT_NE(test, viewed(test, id)->ended_ns, 0);
	KUNIT_EXPECT_STREQ(test, view.fields.strings[KCGMAP_STR_POD_UID], "1");
	KUNIT_EXPECT_NE(test, bind_in(0, 1, 0), id);
}

static void holds_the_promised_numbers(struct kunit *test)
{
	s64 oldest = 0, second = 0;
	unsigned int pod;

	for (pod = 0; pod < KCG_NODE_ENDED; pod++) {
		s64 id = bind_in(0, pod, 0);

		second = pod == 1 ? id : second;
		oldest = oldest ?: id;
		unbind_in(0, pod);
	}
	for (pod = 0; pod < KCG_NODE_LIVE; pod++)
		KUNIT_ASSERT_GT(test, bind_in(0, pod, 0), 0);
	KUNIT_EXPECT_GE(test, kcg_table.header->nr_live, 8192);
	KUNIT_EXPECT_GE(test, kcg_table.header->nr_ended, 4096);
	KUNIT_EXPECT_EQ(test, bind_in(0, pod, 0), -ENOSPC);
	viewed(test, oldest);

	KUNIT_EXPECT_TRUE(test, unbind_in(0, 0));
	KUNIT_EXPECT_GT(test, bind_in(0, pod, 0), 0);
	KUNIT_EXPECT_EQ(test, kcg_workload_view(oldest, &view), -ESTALE);
	KUNIT_EXPECT_EQ(test, kcg_table.header->nr_recycled, 1);
	viewed(test, second);
}

static void users_have_a_pool_of_their_own(struct kunit *test)
{
	unsigned int pod;

	for (pod = 0; pod < KCG_FOREIGN_LIVE; pod++)
		KUNIT_ASSERT_GT(test, bind_in(0, pod, USER), 0);
	KUNIT_EXPECT_EQ(test, bind_in(0, pod, USER), -ENOSPC);
	KUNIT_EXPECT_GT(test, kcg_answer_rank(bind_in(0, pod + 1, 0)),
			kcg_answer_rank(bind_in(0, 0, USER)));
}

static s64 bind_undecided(unsigned int n)
{
	struct kcg_anchor anchor = { cgroup_of(n), .undecided = true };
	char path[80] __aligned(8);

	anchor.path = path;
	kcg_classify_bare(path, scnprintf(path, sizeof(path), "/k8s.io/%064u", n), 0,
			  &anchor.identity);
	return locked(kcg_workload_bind(&anchor));
}

static void a_held_workload_answers_once_it_is_decided(struct kunit *test)
{
	static struct kcg_nodes nodes;
	s64 id = bind_undecided(1);
	kcg_word_t word = kcg_make_word(id, ktime_get_ns());

	KUNIT_EXPECT_EQ(test, kcg_word_answer(word), -EAGAIN);
	KUNIT_EXPECT_EQ(test, kcg_word_target(word), id);
	KUNIT_EXPECT_EQ(test, kcg_workload_view(id, &view), -ESTALE);
	nodes.host = KCG_LAYOUT_POD_CGROUPS;
	kcg_workload_decide_all(&nodes);
	KUNIT_EXPECT_EQ(test, kcg_word_answer(word), 0);
	KUNIT_EXPECT_EQ(test, kcg_table.header->nr_live, 0);
	nodes.host = KCG_LAYOUT_BARE;
	kcg_workload_decide_all(&nodes);
	KUNIT_EXPECT_EQ(test, kcg_word_answer(word), id);
	KUNIT_EXPECT_EQ(test, viewed(test, id)->id, id);
	KUNIT_EXPECT_EQ(test, kcg_table.header->nr_live, 1);
}

/* "In no pod" in its slot would answer for the ended threads of the slot's last workload. */
static void no_used_slot_is_held(struct kunit *test)
{
	unsigned int pod;

	for (pod = 0; pod < KCG_NODE_LIVE + KCG_NODE_ENDED; pod++) {
		bind_in(0, pod, 0);
		unbind_in(0, pod);
	}
	KUNIT_EXPECT_EQ(test, bind_undecided(1), -ENOSPC);
}

static void names_are_merged_and_never_lost(struct kunit *test)
{
	struct kcg_fields first = {
		.strings[KCGMAP_STR_POD] = "web",
		.labels = "a\0b",
		.labels_len = 4,
	};
	struct kcg_fields second = { .strings[KCGMAP_STR_NAMESPACE] = "shop" };
	s64 id = bind_in(0, 1, 0);
	u64 generation;

	KUNIT_EXPECT_FALSE(test, viewed(test, id)->verified);
	KUNIT_EXPECT_EQ(test, kcg_workload_name(id, &first), 0);
	KUNIT_EXPECT_EQ(test, kcg_workload_name(id, &second), 0);
	generation = kcg_table.header->generation;
	KUNIT_EXPECT_EQ(test, kcg_workload_name(id, &first), 0);
	KUNIT_EXPECT_EQ(test, kcg_table.header->generation, generation);

	KUNIT_EXPECT_TRUE(test, viewed(test, id)->verified);
	KUNIT_EXPECT_STREQ(test, view.fields.strings[KCGMAP_STR_POD], "web");
	KUNIT_EXPECT_STREQ(test, view.fields.strings[KCGMAP_STR_NAMESPACE], "shop");
	KUNIT_ASSERT_EQ(test, view.fields.labels_len, 4);
	KUNIT_EXPECT_MEMEQ(test, view.fields.labels, "a\0b", 4);
}

static void names_go_with_a_recycled_workload(struct kunit *test)
{
	struct kcg_fields names = { .strings[KCGMAP_STR_POD] = "web" };
	u64 memory = kcg_table.header->memory;
	s64 id = bind_in(0, 0, USER), last = 0;
	unsigned int pod;

	KUNIT_EXPECT_EQ(test, kcg_workload_name(id, &names), 0);
	KUNIT_EXPECT_GT(test, kcg_table.header->memory, memory);
	for (pod = 0; pod < KCG_FOREIGN_LIVE + KCG_FOREIGN_ENDED; pod++) {
		unbind_in(0, pod);
		last = bind_in(0, pod + 1, USER);
	}
	KUNIT_EXPECT_EQ(test, last & KCGMAP_SLOT_MASK, id & KCGMAP_SLOT_MASK);
	KUNIT_EXPECT_NULL(test, viewed(test, last)->fields.strings[KCGMAP_STR_POD]);
	KUNIT_EXPECT_EQ(test, kcg_workload_name(id, &names), -ESTALE);
	KUNIT_EXPECT_EQ(test, kcg_table.header->memory, memory);
}

static void containers_share_their_pods_labels(struct kunit *test)
{
	static char labels[1000] = "key";
	struct kcg_fields names = { .labels = labels, .labels_len = sizeof(labels) };
	s64 first = bind_in(0, 1, 0), second = bind_in(0, 2, 0);
	u64 base = kcg_table.header->memory, alone;

	memset(labels + 4, 'v', sizeof(labels) - 5);
	names.strings[KCGMAP_STR_OWNER_NAME] = "web";
	names.strings[KCGMAP_STR_CONTAINER] = "app";
	KUNIT_ASSERT_EQ(test, kcg_workload_name(first, &names), 0);
	alone = kcg_table.header->memory - base;
	names.strings[KCGMAP_STR_CONTAINER] = "sidecar";
	KUNIT_ASSERT_EQ(test, kcg_workload_name(second, &names), 0);
	KUNIT_EXPECT_LT(test, kcg_table.header->memory - base, alone + alone / 4);

	/* The borrower keeps what it borrowed when the lender's workload gets other names. */
	names = (struct kcg_fields){ .labels = "a\0b", .labels_len = 4 };
	KUNIT_ASSERT_EQ(test, kcg_workload_name(first, &names), 0);
	rcu_barrier();
	KUNIT_EXPECT_STREQ(test, viewed(test, second)->fields.strings[KCGMAP_STR_CONTAINER],
			   "sidecar");
	KUNIT_EXPECT_STREQ(test, view.fields.strings[KCGMAP_STR_OWNER_NAME], "web");
	KUNIT_ASSERT_EQ(test, view.fields.labels_len, sizeof(labels));
	KUNIT_EXPECT_MEMEQ(test, view.fields.labels, labels, sizeof(labels));

	KUNIT_ASSERT_EQ(test, kcg_workload_name(second, &names), 0);
	KUNIT_EXPECT_LT(test, kcg_table.header->memory - base, alone / 4);
}

static void a_reader_notices_a_recycling(struct kunit *test)
{
	s64 id = bind_in(0, 0, 0);

	KUNIT_ASSERT_NOT_NULL(test, kcg_workload_find(id));
	KUNIT_EXPECT_TRUE(test, kcg_workload_is_current(id));
	locked(kcg_slot_vacate(id & KCGMAP_SLOT_MASK));
	KUNIT_EXPECT_FALSE(test, kcg_workload_is_current(id));
	KUNIT_EXPECT_EQ(test, kcg_workload_view(id, &view), -ESTALE);
}

static void labels_must_be_pairs(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, kcg_labels_count("", 0), 0);
	KUNIT_EXPECT_EQ(test, kcg_labels_count("a\0\0b\0c", 7), 2);
	KUNIT_EXPECT_EQ(test, kcg_labels_count("a", 2), -EINVAL);
	KUNIT_EXPECT_EQ(test, kcg_labels_count("a\0b", 3), -EINVAL);
	KUNIT_EXPECT_EQ(test, kcg_labels_count("\0b", 3), -EINVAL);
}

static struct kunit_case workload_cases[] = {
	KUNIT_CASE(lives_while_any_hierarchy_has_it),
	KUNIT_CASE_SLOW(holds_the_promised_numbers),
	KUNIT_CASE(users_have_a_pool_of_their_own),
	KUNIT_CASE(a_held_workload_answers_once_it_is_decided),
	KUNIT_CASE(no_used_slot_is_held),
	KUNIT_CASE(names_are_merged_and_never_lost),
	KUNIT_CASE(names_go_with_a_recycled_workload),
	KUNIT_CASE(containers_share_their_pods_labels),
	KUNIT_CASE(a_reader_notices_a_recycling),
	KUNIT_CASE(labels_must_be_pairs),
	{},
};

static struct kunit_suite workload_suite = {
	.name = "kcgmap-workload",
	.init = store_init,
	.exit = store_exit,
	.test_cases = workload_cases,
};
kunit_test_suite(workload_suite);
