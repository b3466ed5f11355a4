// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "row.h"
#include "tested.h"
#include "view.h"

static struct seq_file *new_file(struct kunit *test, size_t size)
{
	struct seq_file *m = kunit_kzalloc(test, sizeof(*m), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, m);
	m->buf = kunit_kzalloc(test, size, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, m->buf);
	m->size = size;
	return m;
}

static const char *column(struct seq_file *m, const char *value)
{
	m->count = 0;
	kcg_format_value(m, value);
	seq_putc(m, '\0');
	return m->buf + 1;
}

static void keeps_unknown_apart_from_a_dash(struct kunit *test)
{
	struct seq_file *m = new_file(test, 64);

	KUNIT_EXPECT_STREQ(test, column(m, NULL), "-");
	KUNIT_EXPECT_STREQ(test, column(m, "-"), "\\055");
	KUNIT_EXPECT_STREQ(test, column(m, "--"), "--");
}

/* The scan goes a word at a time, so each position in a word is a case of its own. */
static void escapes_each_byte_at_each_position(struct kunit *test)
{
	struct seq_file *m = new_file(test, 64);
	unsigned int byte;
	int at;

	for (byte = 1; byte < 256; byte++) {
		bool special = byte <= ' ' || byte == '\\' || byte == 0x7f;

		for (at = 0; at < 18; at++) {
			char value[] = "abcdefghijklmnopqr", want[32];

			value[at] = byte;
			snprintf(want, sizeof(want), special ? "%.*s\\%03o%s" : "%.*s%c%s", at,
				 value, byte, value + at + 1);
			KUNIT_ASSERT_STREQ(test, column(m, value), want);
		}
	}
}

static void passes_utf8_but_not_its_controls(struct kunit *test)
{
	struct seq_file *m = new_file(test, 64);

	KUNIT_EXPECT_STREQ(test, column(m, "caf\303\251\302\240"), "caf\303\251\302\240");
	KUNIT_EXPECT_STREQ(test, column(m, "\302\2332J\302"), "\\302\\2332J\302");
}

static void writes_the_columns_in_order(struct kunit *test)
{
	struct kcg_view *view = kunit_kzalloc(test, sizeof(*view), GFP_KERNEL);
	struct seq_file *m = new_file(test, 256);

	KUNIT_ASSERT_NOT_NULL(test, view);
	view->id = 77;
	view->verified = true;
	view->fields = (struct kcg_fields){
		.strings = { "uid", "id", "/a b", "ns", "pod", "ctr", "image" },
		.qos = KCGMAP_QOS_BURSTABLE,
	};
	kcg_row_write(m, view);
	kcg_row_write(m, NULL);
	KUNIT_EXPECT_STREQ(test, m->buf,
			   "\tuid\tBurstable\tid\tns\tpod\tctr\t1\t77\t/a\\040b\n"
			   "\t-\t-\t-\t-\t-\t-\t-\t-\t-\n");
}

/* Return: whether the workload at @path has a ready row, which must then be the usual one. */
static bool is_ready(struct kunit *test, const char *path, const char *container)
{
	struct kcg_fields names = { .strings = { [KCGMAP_STR_NAMESPACE] = "shop",
						 [KCGMAP_STR_POD] = "web",
						 [KCGMAP_STR_CONTAINER] = container } };
	struct seq_file *quick = new_file(test, 1024), *usual = new_file(test, 1024);
	struct kcg_view *view = kunit_kzalloc(test, sizeof(*view), GFP_KERNEL);
	struct kcg_anchor anchor = { .cgroup = kcg_table.header->nr_live + 1, .path = path };
	bool ready;
	s64 id;

	KUNIT_ASSERT_NOT_NULL(test, view);
	KUNIT_ASSERT_TRUE(test, kcg_classify(path, strlen(path), &anchor.identity));
	id = locked(kcg_workload_bind(&anchor));
	if (container)
		KUNIT_ASSERT_EQ(test, kcg_workload_name(id, &names), 0);
	KUNIT_ASSERT_EQ(test, kcg_workload_view(id, view), 0);
	kcg_row_write(usual, view);
	rcu_read_lock();
	ready = kcg_row_write_ready(quick, id);
	rcu_read_unlock();
	KUNIT_EXPECT_STREQ(test, quick->buf, ready ? usual->buf : "");
	KUNIT_EXPECT_EQ(test, quick->count, ready ? usual->count : 0);
	return ready;
}

static void a_ready_row_is_the_usual_row(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, is_ready(test, "/kubepods/podab", NULL));
	KUNIT_EXPECT_TRUE(test, is_ready(test, "/kubepods/burstable/podab/" ID "/in side", "app"));
	KUNIT_EXPECT_TRUE(test, is_ready(test, "/kubepods-poda_b.slice/crio-" ID ".scope", "app"));
	KUNIT_EXPECT_FALSE(test, is_ready(test, "/kubepods/podab/" ID, "-"));
	KUNIT_EXPECT_FALSE(test, is_ready(test, "/kubepods/podab/" ID, "a\tb"));
	KUNIT_EXPECT_FALSE(test, is_ready(test, "/kubepods/pod-", NULL));
	KUNIT_EXPECT_FALSE(test, is_ready(test, "/a b/kubepods/podab", NULL));
}

/* The ready columns share a buffer with the path, so try each length up to the buffer's. */
static void ready_columns_stay_in_their_buffer(struct kunit *test)
{
	char *path = kunit_kzalloc(test, PATH_MAX, GFP_KERNEL);
	unsigned int nr_ready = 0;
	int width;

	KUNIT_ASSERT_NOT_NULL(test, path);
	for (width = 200; width < KCG_NODE_PATH - 64; width++) {
		sprintf(path, "/%0*d/kubepods/podab/" ID, width, 0);
		nr_ready += is_ready(test, path, "app");
	}
	KUNIT_EXPECT_GT(test, nr_ready, 0);
	KUNIT_EXPECT_LT(test, nr_ready, KCG_NODE_PATH - 64 - 200);
}

static void overflows_rather_than_cuts(struct kunit *test)
{
	struct seq_file *m = new_file(test, 8);

	kcg_format_value(m, "a b c d");
	KUNIT_EXPECT_TRUE(test, seq_has_overflowed(m));
}

static struct kunit_case format_cases[] = {
	KUNIT_CASE(keeps_unknown_apart_from_a_dash),
	KUNIT_CASE(escapes_each_byte_at_each_position),
	KUNIT_CASE(passes_utf8_but_not_its_controls),
	KUNIT_CASE(writes_the_columns_in_order),
	KUNIT_CASE(a_ready_row_is_the_usual_row),
	KUNIT_CASE(ready_columns_stay_in_their_buffer),
	KUNIT_CASE(overflows_rather_than_cuts),
	{},
};

static struct kunit_suite format_suite = {
	.name = "kcgmap-format",
	.init = store_init,
	.exit = store_exit,
	.test_cases = format_cases,
};
kunit_test_suite(format_suite);
