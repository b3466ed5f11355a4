// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "model/key.h"
#include "shared/clock.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
/* Systemd writes a '-' like this in a unit's name. The kubelet's slices have '_' instead. */
#define ESCAPED_DASH "\\x2d"
/* The library refuses times from here on, since no machine has been up for nine years. */
#define TIME_LIMIT_NS (1ULL << 58)

const char key_namespace_advice[] =
	"a path that starts with /.. was read inside a cgroup namespace, which hides its start; "
	"read it on the host, or with 'nsenter --cgroup --target 1'";

/* The length of the one of @words that @text starts with, or 0. */
static size_t prefix_len(const char *text, const char *const *words)
{
	for (; *words; words++)
		if (starts_with(text, *words))
			return strlen(*words);
	return 0;
}

/* The same for what the @len bytes at @text end with. */
static size_t suffix_len(const char *text, size_t len, const char *const *words)
{
	for (; *words; words++) {
		size_t n = strlen(*words);

		if (n <= len && !memcmp(text + len - n, *words, n))
			return n;
	}
	return 0;
}

/* A web page or a chat gives no-break spaces and curly quotes. */
#define SPACES_AND_QUOTES                                                                  \
	" ", "\t", "\r", "\n", "\"", "'", "`", "\xc2\xa0", "\xe2\x80\x98", "\xe2\x80\x99", \
		"\xe2\x80\x9c", "\xe2\x80\x9d"

static const char *const units[] = { ".scope", ".slice", NULL };

static char *trim(char *text)
{
	static const char *const before[] = { SPACES_AND_QUOTES, "(", "[", "<", NULL };
	static const char *const after[] = {
		"(deleted)", SPACES_AND_QUOTES, ")", "]", ">", ",", ":", ";", NULL,
	};
	size_t len, n;

	while ((n = prefix_len(text, before)))
		text += n;
	for (len = strlen(text); len; len -= n) {
		n = suffix_len(text, len, after);
		/* A sentence's full stop, but not the dots of "/..". */
		if (!n && len > 1 && text[len - 1] == '.' && !strchr("./", text[len - 2]))
			n = 1;
		if (!n)
			break;
	}
	text[len] = '\0';
	return text;
}

/* Cut off the next fields of a message, as in ".../ID.scope,task=java". */
static void cut_after_cgroup(char *segment)
{
	size_t len = strcspn(segment, " \t,\"'");

	if (suffix_len(segment, len, units) ||
	    (len >= KCG_CONTAINER_ID_LEN &&
	     strspn(segment + len - KCG_CONTAINER_ID_LEN, HEX_DIGITS) == KCG_CONTAINER_ID_LEN))
		segment[len] = '\0';
}

char *key_unpaste(char *text)
{
	char *slash;

	text = trim(text);
	slash = strchr(text, '/');
	if (!slash)
		return text;
	cut_after_cgroup(strrchr(slash, '/') + 1);
	/* Two slashes are those of "containerd://". */
	if (slash > text && strchr(":=\"' \t", slash[-1]) && slash[1] != '/')
		return slash;
	return text;
}

size_t key_path_ups(const char *path, size_t len)
{
	size_t n = 0;

	while (len - n >= 3 && !memcmp(path + n, "/..", 3) && (len - n == 3 || path[n + 3] == '/'))
		n += 3;
	return n;
}

/* The length of the ":RUNTIME:ID" that follows a slice's name in a directory's, or 0. */
static size_t colon_form_len(const char *text)
{
	size_t len = 1 + strspn(text + 1, "abcdefghijklmnopqrstuvwxyz-");

	if (text[len] != ':' || strspn(text + len + 1, HEX_DIGITS) != KCG_CONTAINER_ID_LEN)
		return 0;
	return len + 1 + KCG_CONTAINER_ID_LEN;
}

size_t key_scan_path(const char *text, struct key *key)
{
	size_t len = 0, n = 1;

	for (; n && text[len]; len += n) {
		if (text[len] == ':' && suffix_len(text, len, units))
			n = colon_form_len(text + len);
		else if (starts_with(text + len, ESCAPED_DASH))
			n = strlen(ESCAPED_DASH);
		else
			n = isalnum((unsigned char)text[len]) || strchr("/._-@", text[len]);
	}
	*key = (struct key){ .kind = KEY_PATH, .text = text, .len = len };
	/* A sentence's full stop. */
	key->len -= len && text[len - 1] == '.';
	return len;
}

/* The length of what stands for a UID's '-' at @text, or 0. JSON doubles the backslash. */
static size_t dash_len(const char *text)
{
	static const char *const dashes[] = { "-", "_", ESCAPED_DASH, "\\" ESCAPED_DASH, NULL };

	return prefix_len(text, dashes);
}

char *key_plain_uid(const char *uid, size_t len)
{
	char *plain = xstrndup(uid, len), *to = plain;

	for (const char *from = plain; *from; to++) {
		size_t dash = dash_len(from);

		*to = dash ? '-' : *from;
		from += dash ?: 1;
	}
	*to = '\0';
	return plain;
}

static size_t uuid_len(const char *text)
{
	static const size_t groups[] = { 8, 4, 4, 4, 12 };
	size_t len = 0;

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		if (i && !dash_len(text + len))
			return 0;
		len += i ? dash_len(text + len) : 0;
		if (strspn(text + len, HEX_DIGITS) != groups[i])
			return 0;
		len += groups[i];
	}
	return len;
}

static size_t scan_id(const char *text, struct key *key)
{
	static const char *const runtimes[] = { "containerd://", "cri-o://", "docker://", NULL };
	bool is_pod = starts_with(text, "pod");
	size_t skipped = is_pod ? strlen("pod") : prefix_len(text, runtimes);

	text += skipped;
	*key = (struct key){ .kind = KEY_POD_UID, .text = text, .len = uuid_len(text) };
	if (!key->len) {
		key->kind = is_pod ? KEY_POD_UID : KEY_HEX_ID;
		key->len = strspn(text, HEX_DIGITS);
	}
	if (key->len < KEY_MIN_ID_LEN || key->len > KCG_CONTAINER_ID_LEN ||
	    isalnum((unsigned char)text[key->len]))
		return 0;
	return skipped + key->len;
}

size_t key_scan_id(const char *text, struct key *key)
{
	size_t len = scan_id(text, key);

	return len < KCG_CONTAINER_ID_LEN && strspn(text, DIGITS) == len ? 0 : len;
}

size_t key_scan_number(const char *text, enum key_kind kind, struct key *key)
{
	size_t len = strspn(text, DIGITS);

	/* A number with a fraction, such as a time or a share, is no id. */
	if (!len || isalnum((unsigned char)text[len]) ||
	    (text[len] == '.' && isdigit((unsigned char)text[len + 1])))
		return 0;
	errno = 0;
	*key = (struct key){ .kind = kind, .number = strtoull(text, NULL, 10) };
	return errno || !key->number || (kind == KEY_PID && key->number > INT_MAX) ? 0 : len;
}

size_t key_scan_time(const char *text, uint64_t *ns)
{
	size_t len = strspn(text, DIGITS);
	uint64_t seconds = strtoull(text, NULL, 10), unit = NS_PER_SEC;

	if (!len || seconds >= TIME_LIMIT_NS / NS_PER_SEC)
		return 0;
	*ns = seconds * NS_PER_SEC;
	if (text[len] == '.')
		for (len++; isdigit((unsigned char)text[len]); len++)
			*ns += (text[len] - '0') * (unit /= 10);
	return len;
}

static bool is_all(const char *text, size_t scanned)
{
	return scanned && !text[scanned];
}

/* If *@text starts with @prefix, step past that. */
static bool skip(char **text, const char *prefix)
{
	if (!starts_with(*text, prefix))
		return false;
	*text += strlen(prefix);
	return true;
}

bool key_parse(char *text, struct key *key)
{
	if (is_all(text, key_scan_number(text, KEY_PID, key)))
		return true;
	text = key_unpaste(text);
	if (skip(&text, "cgroup:"))
		return is_all(text, key_scan_number(text, KEY_CGROUP_ID, key));
	/* Our own tables have these two for what has no name. A UID may be any text. */
	if (skip(&text, "uid:")) {
		*key = (struct key){ .kind = KEY_POD_UID, .text = text, .len = strlen(text) };
		return key->len;
	}
	skip(&text, "id:");
	if (is_all(text, scan_id(text, key)))
		return true;
	*key = (struct key){ .kind = KEY_PATH, .text = text, .len = strlen(text) };
	if (strstr(text, "://"))
		return false;
	return strchr(text, '/') || suffix_len(text, key->len, units) || strstr(text, ".slice:");
}
