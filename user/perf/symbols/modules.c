// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/symbols/modules.h"
#include "shared/clock.h"

/* The kernel's uevents are plain text, and start with these. */
#define LOADED "add@/module/"
#define UNLOADED "remove@/module/"

void modules_open(struct modules *modules)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && bind(fd, (const struct sockaddr *)&kernel, sizeof(kernel))) {
		close(fd);
		fd = -1;
	}
	*modules = (struct modules){ .socket = fd, .looked_ns = clock_ns(CLOCK_MONOTONIC) };
}

void modules_close(struct modules *modules)
{
	if (modules->socket >= 0)
		close(modules->socket);
	dict_clear(&modules->loaded, NULL);
}

/*
 * The events have no times. A module counts from our last look, unless another has left since then.
 * So does the code with which a module starts, and the next one may take its place.
 */
void modules_update(struct modules *modules)
{
	uint64_t from_ns = modules->looked_ns;
	char event[128];
	ssize_t len;

	modules->looked_ns = clock_ns(CLOCK_MONOTONIC);
	while ((len = recv(modules->socket, event, sizeof(event) - 1, 0)) >= 0 ||
	       errno == ENOBUFS) {
		event[len > 0 ? len : 0] = '\0';
		if (len < 0 || starts_with(event, UNLOADED)) {
			from_ns = UINT64_MAX;
		} else if (starts_with(event, LOADED)) {
			char *name = xasprintf("[%s]", event + strlen(LOADED));

			*(uint64_t *)dict_get_text(&modules->loaded, name, sizeof(from_ns)) =
				from_ns == UINT64_MAX ? clock_ns(CLOCK_MONOTONIC) : from_ns;
			from_ns = UINT64_MAX;
			free(name);
		}
	}
}
