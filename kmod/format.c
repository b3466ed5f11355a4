// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/string.h>

#include "format.h"

static bool is_plain(u8 byte)
{
	return byte > ' ' && byte < 0x7f && byte != '\\';
}

/* Each term sets the top bit of a byte that is too low, too high or a backslash. */
static bool is_plain_word(unsigned long word)
{
	return !(((word - REPEAT_BYTE(' ' + 1)) | (word + REPEAT_BYTE(1)) |
		  ((word ^ REPEAT_BYTE('\\')) - REPEAT_BYTE(1))) &
		 REPEAT_BYTE(0x80));
}

/* Rows are mostly long ids and paths, so this goes by aligned words, as strscpy() does. */
static size_t plain_prefix(const char *start)
{
	const char *s = start;

	for (; !IS_ALIGNED((unsigned long)s, sizeof(long)); s++)
		if (!is_plain(*s))
			return s - start;
	while (is_plain_word(read_word_at_a_time(s)))
		s += sizeof(long);
	while (is_plain(*s))
		s++;
	return s - start;
}

/* UTF-8 passes, but for the C1 controls, which some terminals obey. */
static bool is_c1_control(const u8 *s)
{
	return s[0] == 0xc2 && s[1] >= 0x80 && s[1] < 0xa0;
}

static void put_escaped(struct seq_file *m, u8 byte)
{
	char octal[] = { '\\', '0' + (byte >> 6), '0' + (byte >> 3 & 7), '0' + (byte & 7) };

	seq_write(m, octal, sizeof(octal));
}

/* A tab, then @value as a column. */
void kcg_format_value(struct seq_file *m, const char *value)
{
	seq_putc(m, '\t');
	if (!value) {
		seq_putc(m, '-');
		return;
	}
	if (value[0] == '-' && !value[1])
		put_escaped(m, *value++);
	while (*value) {
		size_t plain = plain_prefix(value);

		seq_write(m, value, plain);
		value += plain;
		if (!*value)
			break;
		if (is_c1_control((const u8 *)value)) {
			put_escaped(m, *value++);
			put_escaped(m, *value++);
		} else if ((u8)*value >= 0x80) {
			seq_putc(m, *value++);
		} else {
			put_escaped(m, *value++);
		}
	}
}

void kcg_format_row(struct seq_file *m, pid_t pid, const struct kcg_view *view)
{
	const char *const *strings;

	seq_put_decimal_ull(m, "", pid);
	if (!view) {
		seq_puts(m, "\t-\t-\t-\t-\t-\t-\t-\t-\t-\n");
		return;
	}
	strings = view->fields.strings;
	kcg_format_value(m, strings[KCGMAP_STR_POD_UID]);
	kcg_format_value(m, kcg_qos_name(view->fields.qos));
	kcg_format_value(m, strings[KCGMAP_STR_CONTAINER_ID]);
	kcg_format_value(m, strings[KCGMAP_STR_NAMESPACE]);
	kcg_format_value(m, strings[KCGMAP_STR_POD]);
	kcg_format_value(m, strings[KCGMAP_STR_CONTAINER]);
	seq_put_decimal_ull(m, "\t", view->verified);
	seq_put_decimal_ull(m, "\t", view->id);
	kcg_format_value(m, strings[KCGMAP_STR_CGROUP]);
	seq_putc(m, '\n');
}
