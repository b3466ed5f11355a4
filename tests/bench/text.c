// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Every process at once: /proc/kcgmap beside a walk of /proc. Figures are per process. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

#define BYTES_PER_PROCESS 1024
#define ROUNDS 2

/* These leave a line for each process in @text, and return its length. */
static size_t read_text(char *text, size_t chunk)
{
	int fd = open(KCGMAP_PATH, O_RDONLY | O_CLOEXEC);
	size_t len = 0;
	ssize_t got;

	while ((got = read(fd, text + len, chunk)) > 0)
		len += got;
	must(!got);
	close(fd);
	return len;
}

static size_t walk_proc(char *text, size_t chunk)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	size_t len = 0;

	must(proc);
	while ((entry = readdir(proc)))
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			len += read_proc_cgroup(atoi(entry->d_name), text + len, chunk);
	closedir(proc);
	return len;
}

static void check_lines(const struct node *node, char *text)
{
	size_t count = 0;

	while (text) {
		const char *line = strsep(&text, "\n");
		const struct process *process = &node->processes[count];

		if (!strstr(line, "/kubepods/"))
			continue;
		must(count++ < node->nr_processes);
		must(strstr(line, container_id(process->pod, process->container)));
		must(!atoi(line) || atoi(line) == process->tids[0]);
	}
	must(count == node->nr_processes);
}

static void row(const char *name, const struct node *node, size_t (*method)(char *, size_t),
		size_t chunk)
{
	char *text = malloc(node->nr_processes * BYTES_PER_PROCESS + chunk);
	uint64_t best = UINT64_MAX;

	must(text);
	/* The first round warms the buffer and the directory cache. */
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t time = now_ns();
		size_t len = method(text, chunk);

		time = now_ns() - time;
		best = time < best ? time : best;
		text[len] = '\0';
	}
	check_lines(node, text);
	result(name, node->nr_threads, (double)best / node->nr_processes);
	free(text);
}

void bench_text(const struct node *node)
{
	row("text", node, read_text, 65536);
	row("text_4k", node, read_text, 4096);
	row("walk", node, walk_proc, 4096);
}
