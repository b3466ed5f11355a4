// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sys/param.h>

#include "base/alloc.h"
#include "shared/clock.h"
#include "top/strain.h"

/* Below this percentage, nearly every thread that has woken up has waited. */
#define NOTABLE_PRESSURE 1.0

const struct strain strain_unknown = {
	.quota.millicpus = LIMIT_NOT_AVAILABLE,
	.pressure = { -1, -1, -1 },
	.io_bytes = { -1, -1 },
};

static const char *const pressure_keys[NR_RESOURCES] = {
	"cpu_pressure_percent",
	"io_pressure_percent",
	"memory_pressure_percent",
};
static const char *const io_keys[NR_DIRECTIONS] = { "io_read_bytes", "io_write_bytes" };

/* The kernel's totals for one cgroup, and their growth in the last interval. */
struct counts {
	struct bandwidth quota;
	int64_t waited_us[NR_RESOURCES];
	int64_t io_bytes[NR_DIRECTIONS];
	struct strain recent;
};

/* A total that has fallen is that of a new cgroup, which has counted from 0 in this interval. */
static int64_t growth(int64_t before, int64_t now)
{
	if (before < 0 || now < 0)
		return -1;
	return now < before ? now : now - before;
}

static void read_counts(struct strains *strains, const struct dict *before, const char *cgroup,
			uint64_t elapsed_ns)
{
	static const struct counts of_new_cgroup;
	const struct counts *old = dict_find_text(before, cgroup) ?: &of_new_cgroup;
	struct counts *counts;
	struct strain *recent;

	if (!cgroup || dict_find_text(&strains->cgroups, cgroup))
		return;
	counts = dict_get_text(&strains->cgroups, cgroup, sizeof(*counts));
	recent = &counts->recent;
	recent->quota = counts->quota = bandwidth_of_cgroup(&strains->mounts, cgroup);
	recent->quota.periods = growth(old->quota.periods, counts->quota.periods);
	recent->quota.throttled = growth(old->quota.throttled, counts->quota.throttled);
	for (int i = 0; i < NR_RESOURCES; i++) {
		int64_t waited_us;

		counts->waited_us[i] = pressure_of_cgroup(&strains->mounts, cgroup, i);
		waited_us = growth(old->waited_us[i], counts->waited_us[i]);
		recent->pressure[i] = waited_us < 0 ? -1 : MIN(100, 1e5 * waited_us / elapsed_ns);
	}
	io_of_cgroup(&strains->mounts, "/sys/dev/block", cgroup, counts->io_bytes);
	for (int i = 0; i < NR_DIRECTIONS; i++)
		recent->io_bytes[i] = growth(old->io_bytes[i], counts->io_bytes[i]);
}

void strains_update(struct strains *strains, struct kcgmap *map)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct dict before = strains->cgroups;
	struct snapshot snapshot;

	if (!strains->mounts.text)
		cgroup_mounts_read(&strains->mounts, NULL);
	if (snapshot_take(&snapshot, map))
		return;
	strains->cgroups = (struct dict){ 0 };
	for (size_t i = 0; i < snapshot.count; i++) {
		const struct kcgmap_workload *w = snapshot.workloads[i];
		char *pod;

		if (has_ended(w))
			continue;
		pod = pod_cgroup(w);
		read_counts(strains, &before, w->cgroup, now - strains->updated_ns);
		read_counts(strains, &before, pod, now - strains->updated_ns);
		free(pod);
	}
	snapshot_free(&strains->workloads);
	strains->workloads = snapshot;
	strains->updated_ns = now;
	dict_clear(&before, NULL);
}

static const struct strain *strain_of_cgroup(const struct strains *strains, const char *cgroup)
{
	const struct counts *counts = dict_find_text(&strains->cgroups, cgroup);

	return counts ? &counts->recent : &strain_unknown;
}

bool is_strained(const struct strains *strains, const struct kcgmap_workload *w)
{
	const struct strain *strain = strain_of_cgroup(strains, w->cgroup);

	/* A pod's own cgroup also counts what happens in its containers, which speak for themselves. */
	if (has_ended(w) || !w->container_id)
		return false;
	for (int i = 0; i < NR_RESOURCES; i++)
		if (strain->pressure[i] >= NOTABLE_PRESSURE)
			return true;
	return strain->quota.throttled || strain->io_bytes[IO_READ] > 0 ||
	       strain->io_bytes[IO_WRITE] > 0;
}

/* The kernel counts a period in the cgroup whose quota ran out, the container's or the pod's. */
static void take_worse(struct bandwidth *part, const struct bandwidth *recent, bool limits_part)
{
	if (!part->periods ||
	    recent->throttled * part->periods > part->throttled * recent->periods) {
		part->periods = recent->periods;
		part->throttled = recent->throttled;
	}
	if (limits_part && recent->millicpus != LIMIT_NOT_AVAILABLE &&
	    (part->millicpus == LIMIT_NOT_AVAILABLE || recent->millicpus < part->millicpus))
		part->millicpus = recent->millicpus;
}

struct strain *strains_part(struct strains *strains, const struct row *row, const char *key)
{
	struct dict *parts = dict_get(&strains->rows, &row, sizeof(row), sizeof(*parts));
	struct strain *part = dict_find_text(parts, key);

	if (!part) {
		part = dict_get_text(parts, key, sizeof(*part));
		*part = strain_unknown;
	}
	return part;
}

void strains_add(struct strains *strains, const struct row *row, const struct kcgmap_workload *w,
		 bool by_container)
{
	char *pod = pod_cgroup(w);
	const char *key = by_container || !pod ? w->cgroup : pod;

	if (key) {
		const struct strain *own = strain_of_cgroup(strains, key);
		struct strain *part = strains_part(strains, row, key);

		take_worse(&part->quota, &strain_of_cgroup(strains, w->cgroup)->quota,
			   key == w->cgroup);
		take_worse(&part->quota, &strain_of_cgroup(strains, pod)->quota, true);
		memcpy(part->pressure, own->pressure, sizeof(own->pressure));
		memcpy(part->io_bytes, own->io_bytes, sizeof(own->io_bytes));
	}
	free(pod);
}

/* A sum that lacks a part would be too low, so it isn't available either. */
static void add_quota(struct bandwidth *sum, const struct bandwidth *part)
{
	sum->periods += part->periods;
	sum->throttled += part->throttled;
	if (sum->millicpus == LIMIT_NONE || part->millicpus == LIMIT_NONE)
		sum->millicpus = LIMIT_NONE;
	else if (sum->millicpus == LIMIT_NOT_AVAILABLE || part->millicpus == LIMIT_NOT_AVAILABLE)
		sum->millicpus = LIMIT_NOT_AVAILABLE;
	else
		sum->millicpus += part->millicpus;
}

const struct dict *strains_parts(const struct strains *strains, const struct row *row)
{
	static const struct dict none;

	return dict_find(&strains->rows, &row, sizeof(row)) ?: &none;
}

struct strain strains_of_row(const struct strains *strains, const struct row *row)
{
	const struct dict *parts = strains_parts(strains, row);
	struct strain sum = strain_unknown;

	if (parts->count)
		sum.quota.millicpus = 0;
	for (size_t at = 0; at < parts->count; at++) {
		const struct strain *part = dict_at(parts, at);

		add_quota(&sum.quota, &part->quota);
		for (int i = 0; i < NR_RESOURCES; i++)
			sum.pressure[i] = MAX(sum.pressure[i], part->pressure[i]);
		for (int i = 0; i < NR_DIRECTIONS; i++)
			if (part->io_bytes[i] >= 0)
				sum.io_bytes[i] = MAX(sum.io_bytes[i], 0) + part->io_bytes[i];
	}
	return sum;
}

static void release_parts(void *parts)
{
	dict_clear(parts, NULL);
}

void strains_forget_rows(struct strains *strains)
{
	dict_clear(&strains->rows, release_parts);
}

void strains_free(struct strains *strains)
{
	strains_forget_rows(strains);
	snapshot_free(&strains->workloads);
	dict_clear(&strains->cgroups, NULL);
	cgroup_mounts_free(&strains->mounts);
}

void strain_to_json(json_t *row, const struct strain *strain)
{
	const struct bandwidth *quota = &strain->quota;

	if (quota->millicpus != LIMIT_NOT_AVAILABLE) {
		json_object_set_new(row, "cpu_limit_millicpus",
				    quota->millicpus == LIMIT_NONE ?
					    json_null() :
					    json_integer(quota->millicpus));
		json_object_set_new(row, "periods", json_integer(quota->periods));
		json_object_set_new(row, "throttled_periods", json_integer(quota->throttled));
	}
	for (int i = 0; i < NR_RESOURCES; i++)
		if (strain->pressure[i] >= 0)
			json_object_set_new(row, pressure_keys[i], json_real(strain->pressure[i]));
	for (int i = 0; i < NR_DIRECTIONS; i++)
		if (strain->io_bytes[i] >= 0)
			json_object_set_new(row, io_keys[i], json_integer(strain->io_bytes[i]));
}

/* Return: -1 for what is no number, or is too large for many to be added up. */
static double number_in(const json_t *row, const char *key)
{
	const json_t *value = json_object_get(row, key);
	double number = json_number_value(value);

	return json_is_number(value) && number >= 0 && number < 1e15 ? number : -1;
}

struct strain strain_from_json(const json_t *row)
{
	struct strain strain = {
		.quota.millicpus = number_in(row, "cpu_limit_millicpus"),
		.quota.periods = MAX(0, number_in(row, "periods")),
		.quota.throttled = MAX(0, number_in(row, "throttled_periods")),
	};

	if (json_is_null(json_object_get(row, "cpu_limit_millicpus")))
		strain.quota.millicpus = LIMIT_NONE;
	for (int i = 0; i < NR_RESOURCES; i++)
		strain.pressure[i] = number_in(row, pressure_keys[i]);
	for (int i = 0; i < NR_DIRECTIONS; i++)
		strain.io_bytes[i] = number_in(row, io_keys[i]);
	return strain;
}
