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

/* Is @value, which may be NULL, written as it is? */
bool kcg_format_is_plain(const char *value)
{
	return value && strcmp(value, "-") && !value[plain_prefix(value)];
}

/* UTF-8 is written as it is, except for the C1 controls, which some terminals obey. */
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

/* Write to @buf the ready columns of workload @id, whose cgroup is at the start of @path. */
struct kcg_ready_columns kcg_format_prepare(char *buf, size_t size, const char *path,
					    const struct kcg_identity *identity, s64 id)
{
	const char *container = identity->container_id ? path + identity->container_id : "-";
	size_t container_len = identity->container_id ? KCG_CONTAINER_ID_LEN : 1;
	const char *qos = kcg_qos_name(identity->qos);
	struct kcg_ready_columns ready = {};
	size_t len;
	char *end;

	/* With no pod in the path these columns come from the names. A short UID may be "-". */
	if (identity->uid_len < 2 || !qos || plain_prefix(path) < identity->len)
		return ready;
	len = 1 + identity->uid_len + 1 + strlen(qos) + 1 + container_len;
	if (len > U8_MAX || len + sizeof("\t9223372036854775807\t") > size)
		return ready;

	end = kcg_append(buf, "\t", 1);
	kcg_copy_uid(end, path, identity);
	end = kcg_append(end + identity->uid_len, "\t", 1);
	end = kcg_append(end, qos, strlen(qos));
	end = kcg_append(end, "\t", 1);
	end = kcg_append(end, container, container_len);
	ready.identity_len = len;
	ready.id_len = scnprintf(end, size - len, "\t%lld\t", id);
	return ready;
}
