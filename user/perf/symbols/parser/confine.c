// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perf/symbols/parser/protocol.h"

#define NOBODY 65534

static int close_others(void)
{
	const struct dirent *entry;
	DIR *dir;

	for (int fd = 0; fd < PARSER_SOCKET; fd++)
		close(fd);
	dir = opendir("/proc/self/fd");
	if (!dir)
		return -errno;
	while ((entry = readdir(dir)))
		if (atoi(entry->d_name) > PARSER_SOCKET)
			close(atoi(entry->d_name));
	closedir(dir);
	return 0;
}

static int drop_rights(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (int capability = 0; !prctl(PR_CAPBSET_DROP, capability); capability++)
		;
	/*
	 * A user who isn't root stays who they are. So does a root that has no other user to become,
	 * as under "unshare -r"; the filter still keeps it from opening or changing anything.
	 */
	setgroups(0, NULL);
	if (setresgid(NOBODY, NOBODY, NOBODY) && errno != EPERM && errno != EINVAL)
		return -errno;
	if (setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM && errno != EINVAL)
		return -errno;
	/* A change of user resets both of these settings. */
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_DUMPABLE, 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL))
		return -errno;
	return 0;
}

static int allow_calls(scmp_filter_ctx filter)
{
	/* qsort() asks sysinfo() how much memory there is. */
	static const int calls[] = {
		SCMP_SYS(pread64),  SCMP_SYS(close),	  SCMP_SYS(fstat),  SCMP_SYS(recvmsg),
		SCMP_SYS(recvfrom), SCMP_SYS(brk),	  SCMP_SYS(mremap), SCMP_SYS(munmap),
		SCMP_SYS(sysinfo),  SCMP_SYS(exit_group),
	};
	static const struct {
		int call;
		struct scmp_arg_cmp only_if;
	} limited[] = {
		{ SCMP_SYS(sendto), { 0, SCMP_CMP_EQ, PARSER_SOCKET, 0 } },
		{ SCMP_SYS(fcntl), { 1, SCMP_CMP_EQ, F_GETFD, 0 } },
		{ SCMP_SYS(newfstatat), { 3, SCMP_CMP_EQ, AT_EMPTY_PATH, 0 } },
	};
	const struct scmp_arg_cmp plain_memory[] = {
		{ 2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0 },
		{ 3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS | MAP_SHARED, MAP_ANONYMOUS },
	};
	int err = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap),
					 ARRAY_SIZE(plain_memory), plain_memory);

	for (size_t i = 0; i < ARRAY_SIZE(calls) && !err; i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	for (size_t i = 0; i < ARRAY_SIZE(limited) && !err; i++)
		err = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, limited[i].call, 1,
					     &limited[i].only_if);
	return err;
}

/* Other calls fail rather than kill, since each C library makes some that it can do without. */
static int filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = filter ? allow_calls(filter) ?: seccomp_load(filter) : -ENOSYS;

	seccomp_release(filter);
	return err;
}

int confine(int socket)
{
	if (dup2(socket, PARSER_SOCKET) < 0)
		return -errno;
	prctl(PR_SET_NAME, "kcgmap-parser");
	return close_others() ?: drop_rights() ?: filter_calls();
}
