// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Print each program that starts in the chosen pods, after the id of its pod's
 * cgroup. The kernel drops the events of all others. It needs no module.
 *
 *   clang -O2 -g -target bpf -idirafter /usr/include/$(cc -dumpmachine) -c execs.bpf.c
 *   cc execs.c -o execs $(pkg-config --cflags --libs libbpf)
 *   sudo kcgmap cgroupmap -n shop /sys/fs/bpf/shop -- ./execs execs.bpf.o /sys/fs/bpf/shop
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

struct event {
	uint64_t pod;
	char comm[16];
};

static void __attribute__((noreturn)) die(const char *what)
{
	fprintf(stderr, "execs: %s: %s\n", what, strerror(errno));
	exit(1);
}

static int print(void *context, void *data, size_t size)
{
	const struct event *event = data;

	(void)context;
	(void)size;
	printf("%" PRIu64 " ", event->pod);
	/* A pod chooses its programs' names, and may put any byte in them. */
	for (const char *c = event->comm; *c; c++)
		putchar(*c >= ' ' && *c <= '~' ? *c : '?');
	putchar('\n');
	return fflush(stdout);
}

int main(int argc, char **argv)
{
	struct ring_buffer *events;
	struct bpf_object *object;
	int pods, count;

	if (argc != 3) {
		fprintf(stderr, "usage: %s execs.bpf.o PIN\n", argv[0]);
		return 2;
	}
	object = bpf_object__open(argv[1]);
	if (!object)
		die(argv[1]);
	pods = bpf_obj_get(argv[2]);
	if (pods < 0 ||
	    bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "kcgmap_cgroups"), pods))
		die(argv[2]);
	if (bpf_object__load(object) ||
	    !bpf_program__attach(bpf_object__find_program_by_name(object, "on_exec")))
		die("loading the program");
	events = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "events"), print, NULL,
				  NULL);
	if (!events)
		die("opening the ring");
	fputs("tracing\n", stderr);
	do
		count = ring_buffer__poll(events, -1);
	while (count >= 0 || count == -EINTR);
	die("reading the ring");
}
