// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Comparing answers with the truth. "Not known" is never wrong, but it is counted. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stress.h"

#define NOT_KNOWN (-1)

/* Return: whether there is a handle on a loaded module. */
bool reopen(void)
{
	if (map && kcgmap_lookup(map, 1) != -ENODEV)
		return true;
	/* One BPF table must last through all the daemons. */
	must(!board->on_bpf);
	kcgmap_close(map);
	map = kcgmap_open(KCGMAP_REQUIRE_MODULE);
	return map;
}

/* See pod_uid() and container_id(). */
place_t place_of(const char *uid, const char *container)
{
	unsigned int pod, number = 0;

	must(sscanf(uid, "%8x", &pod) == 1);
	if (container)
		sscanf(container, "%*8x%8x", &number);
	return PLACE(pod, number);
}

static place_t place_of_answer(int64_t answer)
{
	static struct {
		int64_t id;
		place_t place;
	} seen[8192];
	const struct kcgmap_workload *workload;
	size_t i = answer % ARRAY_SIZE(seen);

	if (answer <= 0)
		return answer ? NOT_KNOWN : NO_POD;
	if (seen[i].id != answer) {
		if (kcgmap_describe(map, answer, &workload))
			return NOT_KNOWN;
		seen[i].id = answer;
		seen[i].place = place_of(workload->pod_uid, workload->container_id);
		kcgmap_release(workload);
	}
	return seen[i].place;
}

void count(struct tally *tally, bool known, bool right, const char *what)
{
	tally->checked++;
	if (!known)
		tally->unknown++;
	else if (!right && tally->wrong++ < 10)
		dprintf(STDOUT_FILENO, "# wrong: %s\n", what);
}

static void judge(struct tally *tally, const struct fact *fact, int64_t answer)
{
	place_t got = place_of_answer(answer);
	const char *what = NULL;

	if (got != NOT_KNOWN && got != fact->place)
		what = fmt("thread %d was in %" PRIx64 " at %" PRIu64 " ns, not in %" PRIx64,
			   fact->tid, fact->place, fact->ns, got);
	count(tally, got != NOT_KNOWN, !what, what);
}

static void publish(const struct fact *fact)
{
	size_t i = board->nr_facts++ % NR_FACTS;

	board->facts[i].version++;
	board->facts[i].fact = *fact;
	board->facts[i].version++;
}

static uint64_t cgroup_id_of(pid_t tid)
{
	char *text = read_file(fmt("/proc/%d/cgroup", tid)),
	     *path = text ? strstr(text, "0::") : NULL;
	struct stat st = { 0 };

	if (path)
		stat(fmt("%s%s", cg_roots[0], strsep(&path, "\n") + strlen("0::")), &st);
	free(text);
	return st.st_ino;
}

/* Return: the place in the row of @tid, which it leaves in @row. */
static place_t read_single_row(pid_t tid, char row[static 512])
{
	static int fd = -1;
	ssize_t len = pread(fd, row, 511, KCGMAP_ROW_OFFSET(tid));
	char uid[64], container[80], workload[24];
	int own_tid;

	/* At first, and after an unload. */
	if (len < 0) {
		close(fd);
		fd = open(KCGMAP_PATH, O_RDONLY | O_CLOEXEC);
		len = pread(fd, row, 511, KCGMAP_ROW_OFFSET(tid));
	}
	row[len > 0 ? len : 0] = '\0';
	if (len <= 0)
		return NOT_KNOWN;
	must(sscanf(row, "%d %63s %*s %79s %*s %*s %*s %*s %23s", &own_tid, uid, container,
		    workload) == 4);
	must(own_tid == tid && strchr(row, '\n') == row + len - 1);
	if (!strcmp(workload, "-"))
		return NOT_KNOWN;
	return strcmp(workload, "0") ? place_of(uid, container) : NO_POD;
}

static void check_single_row(pid_t tid, place_t place)
{
	char row[512];
	place_t got = read_single_row(tid, row);

	count(&board->single_rows, got != NOT_KNOWN, got == place, row);
}

void check_thread(pid_t tid, place_t place)
{
	struct fact fact = { tid, now_ns(), place, board->has_sampler ? cgroup_id_of(tid) : 0 };

	if (board->on_bpf)
		judge(&board->live, &fact, lookup_when_settled(tid));
	else
		judge(&board->live, &fact, reopen() ? kcgmap_lookup(map, tid) : -ENODEV);
	if (!board->on_bpf)
		check_single_row(tid, place);
	publish(&fact);
}

static place_t place_in(const char *cgroups, int hierarchy)
{
	const char *line = cgroups, *pod;

	while (atoi(line) != hierarchy)
		line = strchr(line, '\n') + 1;
	pod = strstr(line, "/pod");
	if (!pod || pod > strchr(line, '\n'))
		return NO_POD;
	return place_of(pod + strlen("/pod"), strchr(pod + 1, '/') + 1);
}

/* @place is the test's own record, if it has one. */
void check_thread_by_proc(pid_t pid, pid_t tid, const place_t *place)
{
	char *cgroups = read_file(fmt("/proc/%d/task/%d/cgroup", pid, tid));
	bool agree = true;
	unsigned int i;
	place_t truth;

	must(cgroups);
	truth = place_in(cgroups, cg_hierarchies[0]);
	for (i = 1; i < cg_count; i++)
		agree &= place_in(cgroups, cg_hierarchies[i]) == truth;
	free(cgroups);
	must(!place || (agree && *place == truth));
	/* A child born while its parent was between hierarchies has no one right answer. */
	if (agree)
		check_thread(tid, truth);
}

/* Mostly a recent one: an old fact's id has been reused many times. */
bool pick_fact(struct fact *fact)
{
	unsigned long total = board->nr_facts, age = random() % (random() % 4 ? 128 : NR_FACTS);
	size_t i = (total - 1 - age) % NR_FACTS;
	unsigned long version = board->facts[i].version;

	*fact = board->facts[i].fact;
	atomic_thread_fence(memory_order_acquire);
	return version && version % 2 == 0 && version == board->facts[i].version;
}

void check_random_fact(void)
{
	struct fact fact;

	if (pick_fact(&fact))
		judge(&board->timed, &fact,
		      reopen() ? kcgmap_lookup_at(map, fact.tid, fact.ns) : -ENODEV);
}
