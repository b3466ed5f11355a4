// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/annotate.h"

/* A name must not end the field or the string that it lands in. Valid names have none of these. */
#define SEPARATORS " \\/,;\"'"

/* One line on its way out. */
struct pass {
	struct annotator *annotator;
	FILE *out;
	const char *line, *end;
	const char *copied; /* what comes before this has been written */
	/* For each kind, where the next number starts: NULL once there are no more. */
	const char *numbers[NR_NUMBER_KINDS];
	uint64_t ns;
	bool has_time;
};

/* Whether a number starts at @text, which isn't the rest or the fraction of an earlier one. */
static bool starts_number(const struct pass *pass, const char *text)
{
	const char *before = text - (text > pass->line && text[-1] == '.');

	return isdigit((unsigned char)*text) &&
	       (before == pass->line || !isdigit((unsigned char)before[-1]));
}

/* The first number at or after @from that the rule of @kind points to, or NULL. */
static const char *find_number(const struct pass *pass, enum number_kind kind, const char *from)
{
	const struct number_rule *rule = &pass->annotator->rules[kind];

	while (rule->given && from < pass->end) {
		/* Given the end, regexec() doesn't measure the rest of a long line each time. */
		regmatch_t match = { 0, MIN(pass->end - from, INT_MAX) };
		int flags = REG_STARTEND | (from == pass->line ? 0 : REG_NOTBOL);
		const char *number;

		if (regexec(&rule->before, from, 1, &match, flags))
			break;
		number = from + match.rm_eo + strspn(from + match.rm_eo, " \t");
		if (starts_number(pass, number))
			return number;
		from += match.rm_eo ?: 1;
	}
	return NULL;
}

static void put_name(const char *before, const char *name, FILE *out)
{
	char *text = text_escape(name, SEPARATORS);

	fprintf(out, "%s%s", before, text);
	free(text);
}

/* Put the names of @w in place of the text from @start to @end, if it has any. */
static void replace(struct pass *pass, const char *start, const char *end,
		    const struct kcgmap_workload *w)
{
	if (!w->pod_namespace || !w->pod) {
		pass->annotator->unnamed++;
		return;
	}
	fwrite(pass->copied, 1, start - pass->copied, pass->out);
	pass->copied = end;
	put_name("", w->pod_namespace, pass->out);
	put_name("/", w->pod, pass->out);
	if (w->container)
		put_name("/", w->container, pass->out);
	else if (w->container_id)
		fprintf(pass->out, "/id:%.*s", SHORT_ID_LEN, w->container_id);
}

/* These three return how many bytes at @text they have dealt with, or 0. */

static size_t take_path(struct pass *pass, const char *text, const char **path_end)
{
	struct match match;
	struct key key;
	size_t len = key_scan_path(text, &key);

	*path_end = text + len;
	if (!key.len || resolve(pass->annotator->resolver, &key, 0, &match) || !match.workload)
		return 0;
	replace(pass, text + match.start, text + match.end, match.workload);
	return len;
}

static size_t take_id(struct pass *pass, const char *text)
{
	struct match match;
	struct key key;
	size_t len = key_scan_id(text, &key);

	if (!len || resolve(pass->annotator->resolver, &key, 0, &match))
		return 0;
	replace(pass, text, text + len, match.workload);
	return len;
}

static size_t take_number(struct pass *pass, const char *text, enum number_kind kind)
{
	struct annotator *annotator = pass->annotator;
	bool is_pid = kind == NUMBER_PID;
	struct match match;
	struct key key;
	size_t len;

	while (pass->numbers[kind] && pass->numbers[kind] < text)
		pass->numbers[kind] = find_number(pass, kind, pass->numbers[kind] + 1);
	if (pass->numbers[kind] != text)
		return 0;
	len = key_scan_number(text, is_pid ? KEY_PID : KEY_CGROUP_ID, &key);
	if (!len)
		return 0;
	if ((is_pid && !pass->has_time) || resolve(annotator->resolver, &key, pass->ns, &match))
		annotator->unknown_pids += is_pid;
	else if (match.workload)
		replace(pass, text, text + len, match.workload);
	return len;
}

/* The length of the terminal's escape sequence at @text, such as a colour, or 0. */
static size_t escape_len(const char *text)
{
	size_t len;

	if (text[0] != '\033' || text[1] != '[')
		return 0;
	len = 2 + strspn(text + 2, "0123456789;");
	return len + !!isalpha((unsigned char)text[len]);
}

static void start_pass(struct pass *pass)
{
	const struct number_rule *rules = pass->annotator->rules;
	const char *time;

	for (size_t kind = 0; kind < NR_NUMBER_KINDS; kind++)
		pass->numbers[kind] = find_number(pass, kind, pass->line);
	time = pass->numbers[NUMBER_TIME];
	pass->ns = pass->annotator->ns;
	/* A line that should have a time and has none says nothing sure about a pid. */
	pass->has_time = !rules[NUMBER_TIME].given || (time && key_scan_time(time, &pass->ns));
}

void annotate_line(struct annotator *annotator, const char *line, size_t len, FILE *out)
{
	struct pass pass = {
		.annotator = annotator,
		.out = out,
		.line = line,
		.end = line + len,
		.copied = line,
	};
	const char *path_end = line;
	bool in_word = false;

	start_pass(&pass);
	for (const char *text = line; text < pass.end;) {
		size_t taken = escape_len(text);

		/* The longest kind of key comes first: a path holds both kinds of id. */
		if (!taken && text >= path_end)
			taken = take_path(&pass, text, &path_end);
		if (!taken)
			taken = take_number(&pass, text, NUMBER_PID);
		if (!taken)
			taken = take_number(&pass, text, NUMBER_CGROUP_ID);
		if (!taken && !in_word)
			taken = take_id(&pass, text);
		in_word = !taken && isalnum((unsigned char)*text);
		text += taken ?: 1;
	}
	fwrite(pass.copied, 1, pass.end - pass.copied, out);
}
