// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The client library is loaded only when it is needed, as libdw does. Debian's brings a second
 * libcurl and GnuTLS, which every other command, and the daemon, would have to load for nothing.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "perf/symbols/debuginfod.h"

#define LIBRARY "libdebuginfod.so.1"

static struct {
	bool is_tried;
	void *client; /* NULL if there is none, or if it has failed */
	int (*find)(void *client, const char *build_id, int len, char **path);
} server;

static void start_client(void)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;

	server.find = begin ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	if (server.find)
		server.client = begin();
	else
		log_msg("DEBUGINFOD_URLS is set, but its client can't be loaded (%s); install libdebuginfod1 or elfutils-debuginfod-client",
			dlerror());
}

int debuginfod_open(const char *build_id)
{
	const char *urls = getenv("DEBUGINFOD_URLS") ?: "";
	int fd;

	if (urls[strspn(urls, " ")] && !server.is_tried)
		start_client();
	server.is_tried = true;
	if (!server.client)
		return -ENOSYS;
	/* A length of 0 says that the id is in hexadecimal. */
	fd = server.find(server.client, build_id, 0, NULL);
	/* A server that doesn't answer would cost its whole timeout again for each file. */
	if (fd < 0 && fd != -ENOENT && fd != -EFBIG) {
		log_msg("cannot get symbols from DEBUGINFOD_URLS (%s), so it isn't asked again; check the servers, or unset it",
			strerror(-fd));
		server.client = NULL;
	}
	return fd;
}
