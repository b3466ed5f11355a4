// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/string.h>

#include "format.h"

/* Has any byte of @word a value below @limit? Only the top bit of each byte counts. */
static unsigned long any_below(unsigned long word, u8 limit)
{
	return (word - REPEAT_BYTE(limit)) & ~word;
}

/* Rows are mostly long ids and paths, so this goes a word at a time. */
static size_t plain_prefix(const char *s, size_t len)
{
	unsigned long word;
	size_t n;

	for (n = 0; len - n >= sizeof(word); n += sizeof(word)) {
		memcpy(&word, s + n, sizeof(word));
		if ((any_below(word, ' ' + 1) | any_below(word ^ REPEAT_BYTE('\\'), 1) |
		     (word + REPEAT_BYTE(1)) | word) &
		    REPEAT_BYTE(0x80))
			break;
	}
	while (n < len && (u8)s[n] > ' ' && (u8)s[n] < 0x7f && s[n] != '\\')
		n++;
	return n;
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
	const char *end;

	seq_putc(m, '\t');
	if (!value) {
		seq_putc(m, '-');
		return;
	}
	end = value + strlen(value);
	if (end == value + 1 && *value == '-')
		put_escaped(m, *value++);
	while (value < end) {
		size_t plain = plain_prefix(value, end - value);

		seq_write(m, value, plain);
		value += plain;
		if (value == end)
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
