// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The forms of a pod's cgroup, under any prefix:
 *
 *   cgroupfs          kubepods/[burstable/|besteffort/]pod<UID>
 *   systemd           [<root>-]kubepods-[burstable-|besteffort-]pod<UID>.slice
 *   drivers disagree  the systemd form, then :<runtime>:<id>, in one segment
 *
 * Colocation agents add levels of their own between kubepods and the pod, such
 * as kubepods/offline/besteffort/pod<UID>.
 *
 * Paths are chosen by whoever can make a cgroup, so this runs in time linear in
 * their length, allocates nothing and assumes nothing of their bytes.
 */
#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <string.h>
#endif

#include "classify.h"

struct span {
	const char *p;
	unsigned int len;
};

static bool eat(struct span *s, const char *prefix)
{
	unsigned int n = strlen(prefix);

	if (s->len < n || memcmp(s->p, prefix, n))
		return false;
	s->p += n;
	s->len -= n;
	return true;
}

static bool eat_suffix(struct span *s, const char *suffix)
{
	unsigned int n = strlen(suffix);

	if (s->len < n || memcmp(s->p + s->len - n, suffix, n))
		return false;
	s->len -= n;
	return true;
}

static bool is(struct span s, const char *word)
{
	return eat(&s, word) && !s.len;
}

/* Take what comes before the first @separator off @s, and the separator too. */
static struct span split(struct span *s, char separator)
{
	const char *end = memchr(s->p, separator, s->len);
	struct span head = { s->p, end ? (unsigned int)(end - s->p) : s->len };
	unsigned int taken = head.len + !!end;

	s->p += taken;
	s->len -= taken;
	return head;
}

/* The next segment of a path, or an empty one at its end. */
static struct span next_segment(struct span *rest)
{
	while (eat(rest, "/"))
		;
	return split(rest, '/');
}

static unsigned int end_of(const char *path, struct span s)
{
	return s.p + s.len - path;
}

static bool is_hex_digit(char c)
{
	return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

static bool is_container_id(struct span s)
{
	unsigned int i;

	if (s.len != KCG_CONTAINER_ID_LEN)
		return false;
	for (i = 0; i < s.len; i++)
		if (!is_hex_digit(s.p[i]))
			return false;
	return true;
}

/* As the API server and the kubelet make them. A static pod's manifest may give any other. */
static bool is_usual_uid(struct span s)
{
	unsigned int i;

	for (i = 0; i < s.len; i++)
		if (!is_hex_digit(s.p[i]) && s.p[i] != '-' && s.p[i] != '_')
			return false;
	return true;
}

/* Take a runtime's word and then @separator off @s. */
static bool eat_runtime(struct span *s, const char *separator)
{
	struct span rest = *s;

	if (!eat(&rest, "cri-containerd") && !eat(&rest, "crio") && !eat(&rest, "docker"))
		return false;
	if (!eat(&rest, separator))
		return false;
	*s = rest;
	return true;
}

static bool match_container(const char *path, struct span segment, struct kcg_identity *id)
{
	struct span s = segment;

	eat(&s, "kata_");
	eat_runtime(&s, "-");
	eat_suffix(&s, ".scope");
	if (!is_container_id(s))
		return false;
	id->container_id = s.p - path;
	id->len = end_of(path, segment);
	return true;
}

/* How far a path has come into the kubelet's tree. All zeroes is outside it. */
struct level {
	unsigned int depth; /* kubepods itself is 1 */
	unsigned int extra; /* how many of those levels the kubelet doesn't make */
	unsigned char qos; /* of a pod that comes next */
	bool has_class; /* a level has named a class */
};

static unsigned char class_named_by(struct span word)
{
	if (is(word, "burstable"))
		return KCGMAP_QOS_BURSTABLE;
	if (is(word, "besteffort"))
		return KCGMAP_QOS_BESTEFFORT;
	return is(word, "guaranteed") ? KCGMAP_QOS_GUARANTEED : KCGMAP_QOS_UNKNOWN;
}

/*
 * The kubelet's tree spells its levels as segments under cgroupfs and as the
 * dash-separated words of a slice's name under systemd. Go down by one, @word.
 */
static void descend(struct level *level, struct span word)
{
	unsigned char class;

	if (is(word, "kubepods")) {
		*level = (struct level){ .depth = 1, .qos = KCGMAP_QOS_GUARANTEED };
		return;
	}
	if (!level->depth || !word.len)
		return;
	class = class_named_by(word);
	level->depth++;
	level->extra += !class || level->has_class;
	/* Only the kubelet leaves the class out to mean Guaranteed. An agent moves any pod. */
	if (!level->has_class)
		level->qos = class;
	else if (class && class != level->qos)
		level->qos = KCGMAP_QOS_UNKNOWN;
	level->has_class |= !!class;
}

static bool match_pod(const char *path, struct span word, const struct level *level,
		      struct kcg_identity *id)
{
	if (!level->depth || !eat(&word, "pod") || !word.len)
		return false;
	/* Far from the known layouts, a name such as "pods" is likelier to be one more level. */
	if (level->extra > 1 && !is_usual_uid(word))
		return false;
	id->uid = word.p - path;
	id->uid_len = word.len;
	id->qos = level->qos;
	id->depth = level->depth;
	return true;
}

/* Go down by the words of the slice @name, which has lost its suffix, unless it is a pod. */
static bool match_slice(const char *path, struct span name, struct level *level,
			struct kcg_identity *id)
{
	while (name.len) {
		struct span word = split(&name, '-');

		/* Only the last word counts: more after it name a slice inside the pod's. */
		if (word.p + word.len == name.p && match_pod(path, word, level, id)) {
			id->systemd = true;
			return true;
		}
		descend(level, word);
	}
	return false;
}

/* runc under cgroupfs, and Kata, take systemd's "slice:prefix:name" for one directory name. */
static bool match_colon_form(const char *path, struct span segment, struct level level,
			     struct kcg_identity *id)
{
	struct span slice = split(&segment, ':');

	if (!eat_runtime(&segment, ":") || !eat_suffix(&slice, ".slice") ||
	    !match_slice(path, slice, &level, id))
		return false;
	if (is_container_id(segment))
		id->container_id = segment.p - path;
	return true;
}

/* Go down by @segment, unless it is a pod. */
static bool match_segment(const char *path, struct span segment, struct level *level,
			  struct kcg_identity *id)
{
	struct span rest = segment, slice = split(&rest, ':');

	if (eat_suffix(&segment, ".slice"))
		return match_slice(path, segment, level, id);
	/* The colon form of a runtime that we don't know shows only that it is below kubepods. */
	if (rest.len && eat_suffix(&slice, ".slice")) {
		while (slice.len)
			descend(level, split(&slice, '-'));
		return false;
	}
	if (match_pod(path, segment, level, id))
		return true;
	descend(level, segment);
	return false;
}

bool kcg_classify(const char *path, unsigned int len, struct kcg_identity *id)
{
	struct span rest = { path, len };
	struct level level = { 0 };

	memset(id, 0, sizeof(*id));
	while (rest.len) {
		struct span segment = next_segment(&rest);
		bool colon_form = match_colon_form(path, segment, level, id);

		if (colon_form || match_segment(path, segment, &level, id)) {
			id->pod_len = end_of(path, segment);
			id->len = id->pod_len;
			if (!colon_form)
				match_container(path, next_segment(&rest), id);
			return true;
		}
	}
	id->not_understood = level.extra;
	return false;
}

bool kcg_classify_bare(const char *path, unsigned int len, unsigned int node_len,
		       struct kcg_identity *id)
{
	struct span rest = { path + node_len, len - node_len };
	struct span parent = next_segment(&rest);
	struct span segment = next_segment(&rest);
	struct span unit = segment;
	bool is_default;

	memset(id, 0, sizeof(*id));
	if (is(parent, "system.slice"))
		is_default = eat_runtime(&unit, "-");
	else
		is_default = is(parent, "k8s.io") || is(parent, "crio") || is(parent, "docker");
	if (!is_default || !match_container(path, segment, id))
		return false;
	id->pod_len = end_of(path, parent);
	id->docker = is(parent, "docker") || eat(&segment, "docker-");
	return true;
}

void kcg_copy_uid(char *dst, const char *path, const struct kcg_identity *id)
{
	char *c = dst, *end = dst + id->uid_len;

	memcpy(dst, path + id->uid, id->uid_len);
	*end = '\0';
	for (; id->systemd && c < end; c++)
		if (*c == '_')
			*c = '-';
}

const char *kcg_qos_name(unsigned int qos)
{
	switch (qos) {
	case KCGMAP_QOS_GUARANTEED:
		return "Guaranteed";
	case KCGMAP_QOS_BURSTABLE:
		return "Burstable";
	case KCGMAP_QOS_BESTEFFORT:
		return "BestEffort";
	default:
		return NULL;
	}
}
