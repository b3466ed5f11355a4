// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "format.h"
#include "tested.h"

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
	kcg_format_row(m, 12, view);
	kcg_format_row(m, 13, NULL);
	KUNIT_EXPECT_STREQ(test, m->buf,
			   "12\tuid\tBurstable\tid\tns\tpod\tctr\t1\t77\t/a\\040b\n"
			   "13\t-\t-\t-\t-\t-\t-\t-\t-\t-\n");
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
	KUNIT_CASE(overflows_rather_than_cuts),
	{},
};

static struct kunit_suite format_suite = { .name = "kcgmap-format", .test_cases = format_cases };
kunit_test_suite(format_suite);
