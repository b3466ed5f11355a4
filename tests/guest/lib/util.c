// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

void must_failed(const char *file, int line, const char *expr)
{
	dprintf(STDOUT_FILENO, "not ok - %s:%d: %s (errno: %s)\n", file, line, expr,
		strerror(errno));
	_exit(99);
}

const char *fmt(const char *format, ...)
{
	static __thread char *ring[16];
	static __thread unsigned int next;
	char **slot = &ring[next++ % ARRAY_SIZE(ring)], *s;
	va_list args;
	int len;

	va_start(args, format);
	len = vasprintf(&s, format, args);
	va_end(args);
	must(len >= 0);
	free(*slot);
	*slot = s;
	return s;
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

char *read_all(int fd, size_t chunk)
{
	size_t len = 0, size = 0;
	char *text = NULL;
	ssize_t got;

	do {
		if (len + chunk >= size) {
			size = 2 * (len + chunk);
			text = reallocarray(text, size, 1);
			must(text);
		}
		got = read(fd, text + len, chunk);
		len += got;
	} while (got > 0);
	if (got < 0) {
		free(text);
		return NULL;
	}
	text[len] = '\0';
	return text;
}

char *read_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text;

	if (fd < 0)
		return NULL;
	text = read_all(fd, 4096);
	close(fd);
	return text;
}

unsigned long env_number(const char *name, unsigned long fallback)
{
	const char *value = getenv(name);

	return value ? strtoul(value, NULL, 0) : fallback;
}
