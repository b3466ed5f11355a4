// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One lookup, by each of the library's paths and by what a profiler would use instead. */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"
#include "classify.h"

/* Methods that enter the kernel get this many samples. */
#define FEW 2000
#define ROUNDS 3
#define UNUSED_HIERARCHY "/tmp/freezer"

/* From Linux 6.13, which is newer than some build machines' headers. */
struct pidfd_info_v0 {
	uint64_t mask, cgroup_id;
	uint32_t ids[12];
};
#define PIDFD_GET_INFO_V0 _IOWR(0xff, 11, struct pidfd_info_v0)
#define PIDFD_OF_THREAD O_EXCL

static int bpf_map, module_fd;

static void by_cgroup_id(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		s->got[i] = kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_V2, s->cgroups[i]);
}

static void by_description(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct kcgmap_workload *w;

		s->got[i] = kcgmap_describe(map, s->want[i], &w) ?: w->id;
		kcgmap_release(w);
	}
}

static void by_ioctl(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct kcgmap_ioc_lookup arg = { .size = sizeof(arg), .tid = s->tids[i] };

		s->got[i] = ioctl(module_fd, KCGMAP_IOC_LOOKUP, &arg) ?: arg.answer;
	}
}

/* The workload is the last column but one. */
static void by_single_row(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char text[512];
		ssize_t len = pread(module_fd, text, sizeof(text), KCGMAP_ROW_OFFSET(s->tids[i]));
		const char *id;

		must(len > 0);
		id = memrchr(text, '\t', (char *)memrchr(text, '\t', len) - text) + 1;
		for (s->got[i] = 0; *id != '\t'; id++)
			s->got[i] = s->got[i] * 10 + *id - '0';
	}
}

static void by_bpf_map(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		bpf_map_lookup_elem(bpf_map, &s->tids[i], &s->got[i]);
}

/* Made-up container ids differ in their first 16 digits. */
static int64_t fingerprint(const char *id)
{
	int64_t halves[2];

	memcpy(halves, id, sizeof(halves));
	return halves[0] ^ halves[1] >> 56;
}

static void by_proc_unparsed(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char text[512];
		size_t len = read_proc_cgroup(s->tids[i], text, sizeof(text));

		s->got[i] = fingerprint(text + len - 1 - KCG_CONTAINER_ID_LEN);
	}
}

static void by_proc(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct kcg_identity id;
		char text[512];

		kcg_classify(text, read_proc_cgroup(s->tids[i], text, sizeof(text)) - 1, &id);
		s->got[i] = fingerprint(text + id.container_id);
	}
}

static void by_pidfd(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int fd = syscall(SYS_pidfd_open, s->tids[i], PIDFD_OF_THREAD);
		struct pidfd_info_v0 info = {};

		s->got[i] = ioctl(fd, PIDFD_GET_INFO_V0, &info) ? -1 : (int64_t)info.cgroup_id;
		close(fd);
	}
}

/* Each process's workload is checked against where it was put. */
static void expect_workloads(struct samples *s, const struct node *node)
{
	for (size_t i = 0; i < node->nr_processes; i++) {
		const struct process *process = &node->processes[i];
		int64_t id = kcgmap_lookup(map, process->tids[0]);
		const struct kcgmap_workload *w;

		must(!kcgmap_describe(map, id, &w));
		must(!strcmp(w->container_id, container_id(process->pod, process->container)));
		kcgmap_release(w);
		for (size_t j = 0; j < THREADS_PER_PROCESS; j++) {
			s->tids[i * THREADS_PER_PROCESS + j] = process->tids[j];
			s->cgroups[i * THREADS_PER_PROCESS + j] = process->cgroup;
			s->want[i * THREADS_PER_PROCESS + j] = id;
		}
	}
	samples_shuffle(s);
}

static void row(const char *name, method_fn *method, const struct samples *s, size_t count)
{
	result(name, s->count, measure(method, s, count, ROUNDS, NULL));
}

static void rows_with_workloads(const struct samples *s)
{
	row("lookup", by_lookup, s, s->count);
	row("lookup_at", by_lookup_at, s, s->count);
	row("batch", by_batch, s, s->count);
	row("batch_at", by_batch_at, s, s->count);
	row("cgroup", by_cgroup_id, s, s->count);
	row("describe", by_description, s, s->count);
	hash_table_fill(s);
	row("hash", by_hash_table, s, s->count);

	module_fd = open(KCGMAP_PATH, O_RDONLY | O_CLOEXEC);
	row("ioctl", by_ioctl, s, FEW);
	row("single_row", by_single_row, s, FEW);
	close(module_fd);

	bpf_map = bpf_map_create(BPF_MAP_TYPE_HASH, NULL, sizeof(pid_t), sizeof(int64_t), s->count,
				 NULL);
	for (size_t i = 0; i < s->count; i++)
		must(!bpf_map_update_elem(bpf_map, &s->tids[i], &s->want[i], BPF_ANY));
	row("bpf", by_bpf_map, s, FEW);
	close(bpf_map);
}

/* Measure one kind of sample, alone and in a batch. The members of @mask are 0 or all ones. */
static void sample_rows(const char *kind, const struct samples *s, struct kcgmap_sample mask)
{
	uint64_t now = now_ns();

	for (size_t i = 0; i < s->count; i++)
		s->whole[i] = (struct kcgmap_sample){ now & mask.monotonic_ns,
						      s->cgroups[i] & mask.cgroup_id,
						      s->tids[i] & mask.tid, 0 };
	row(fmt("sample%s", kind), by_sample, s, s->count);
	row(fmt("samples%s", kind), by_samples, s, s->count);
}

static bool has_only_v2(void)
{
	char *text = read_file("/proc/self/cgroup");
	bool only = text && *text == '0';

	free(text);
	return only;
}

/* As on a hybrid node whose runtime leaves a hierarchy unused, every thread is in its root. */
static void rows_in_unused_hierarchy(struct samples *s)
{
	struct stat root;
	char *text;

	must(!mkdir(UNUSED_HIERARCHY, 0755));
	must(!mount("cgroup", UNUSED_HIERARCHY, "cgroup", 0, "freezer"));
	text = read_file("/proc/self/cgroup");
	must(text && !stat(UNUSED_HIERARCHY, &root));
	s->hierarchy = atoi(text);
	free(text);
	for (size_t i = 0; i < s->count; i++)
		s->cgroups[i] = root.st_ino;
	sample_rows("_unused", s, (struct kcgmap_sample){ -1, -1, -1, 0 });
	must(!umount(UNUSED_HIERARCHY) && !rmdir(UNUSED_HIERARCHY) && eventually(has_only_v2()));
}

static void rows_of_samples(struct samples *s)
{
	sample_rows("", s, (struct kcgmap_sample){ -1, -1, -1, 0 });
	sample_rows("_no_cgroup", s, (struct kcgmap_sample){ -1, 0, -1, 0 });
	sample_rows("_no_thread", s, (struct kcgmap_sample){ -1, -1, 0, 0 });
	/* At time 0, every thread's id was another's. */
	sample_rows("_moved", s, (struct kcgmap_sample){ 0, -1, -1, 0 });
	rows_in_unused_hierarchy(s);
}

/* These give no workload id, so each gets its own kind of right answer. */
static void rows_without_the_module(const struct samples *s)
{
	struct kcgmap *module = map;

	for (size_t i = 0; i < FEW; i++)
		s->want[i] = fingerprint(described(s->want[i])->container_id);
	row("proc", by_proc, s, FEW);
	row("proc_unparsed", by_proc_unparsed, s, FEW);

	memcpy(s->want, s->cgroups, FEW * sizeof(*s->want));
	by_pidfd(s, 1);
	if (s->got[0] >= 0)
		row("pidfd", by_pidfd, s, FEW);

	map = kcgmap_open(KCGMAP_NO_MODULE);
	must(map);
	for (size_t i = 0; i < FEW; i++)
		s->want[i] = kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_V2, s->cgroups[i]);
	must(s->want[0] > 0);
	row("fallback", by_lookup, s, FEW);
	kcgmap_close(map);
	map = module;
}

void bench_lookups(const struct node *node)
{
	struct samples s;

	samples_init(&s, node->nr_threads);
	expect_workloads(&s, node);
	rows_with_workloads(&s);
	rows_without_the_module(&s);
	expect_workloads(&s, node);
	rows_of_samples(&s);
	samples_free(&s);
}
