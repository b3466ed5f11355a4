// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "sync/replace.h"

int replacement_open(struct replacement *next, const char *path, gid_t group)
{
	const char *dir = dirname(strdupa(path));
	int fd, err;

	/* The file's own mode decides who reads it, whatever the umask. */
	if (mkdir(dir, 0755) ? errno != EEXIST : chmod(dir, 0755))
		return -errno;
	next->temporary = xasprintf("%s.XXXXXX", path);
	fd = mkostemp(next->temporary, O_CLOEXEC);
	if (fd >= 0 && !fchown(fd, -1, group) && !fchmod(fd, group == NO_GROUP ? 0600 : 0640) &&
	    (next->file = fdopen(fd, "w")))
		return 0;
	err = -errno;
	if (fd >= 0) {
		close(fd);
		unlink(next->temporary);
	}
	free(next->temporary);
	return err;
}

int replacement_finish(struct replacement *next, const char *path)
{
	/* A stream that failed earlier may have nothing left to fail with. */
	int err = fflush(next->file) ? -errno : ferror(next->file) ? -(errno ?: EIO) : 0;

	if (fclose(next->file) && !err)
		err = -errno;
	if (!err && path && rename(next->temporary, path))
		err = -errno;
	if (err || !path)
		unlink(next->temporary);
	free(next->temporary);
	return err;
}

bool file_is_like(const char *path, FILE *file)
{
	FILE *old = fopen(path, "re");
	char ours[BUFSIZ], theirs[BUFSIZ];
	struct stat a, b;
	bool same = old && !fstat(fileno(old), &a) && !fstat(fileno(file), &b) &&
		    a.st_size == b.st_size && a.st_mode == b.st_mode && a.st_gid == b.st_gid;

	for (size_t len; same && (len = fread(ours, 1, sizeof(ours), file));)
		same = fread(theirs, 1, len, old) == len && !memcmp(ours, theirs, len);
	if (old)
		fclose(old);
	return same;
}

int replace_file(const char *path, gid_t group, const char *text)
{
	struct replacement next;
	int err = replacement_open(&next, path, group);

	if (err)
		return err;
	fputs(text, next.file);
	return replacement_finish(&next, path);
}
