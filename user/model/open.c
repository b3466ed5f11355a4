// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "model/open.h"
#include "shared/names_file.h"
#include "uapi/kcgmap.h"

#define LOAD_IT "load it with 'modprobe kcgmap'"

struct kcgmap *open_map(unsigned int flags)
{
	struct kcgmap *map = kcgmap_open(flags);

	if (map)
		return map;
	if (errno == ENOENT && (flags & KCGMAP_REQUIRE_MODULE))
		log_msg("the kcgmap module is not loaded; " LOAD_IT);
	else if (errno == ENOENT)
		log_msg("cannot read /proc/self/cgroup; mount /proc for this pid namespace");
	else if (errno == EACCES || errno == EPERM)
		log_msg("no permission to use " KCGMAP_PATH "; run as root or with CAP_PERFMON, "
			"or join the group in the module's gid parameter");
	else if (errno == EPROTO)
		log_msg("the loaded kcgmap module has an interface that version " KCGMAP_VERSION
			" doesn't know; install matching versions and reload the module");
	else if (errno == EOPNOTSUPP)
		log_msg("outside the host's pid namespace this needs the kcgmap module; " LOAD_IT
			", or run with hostPID, and on Talos with workloadIsolation: false");
	else
		log_msg("cannot open " KCGMAP_PATH ": %s", strerror(errno));
	return NULL;
}

const char *explain_table_error(int err)
{
	switch (err) {
	case -EACCES:
		return "no permission to ask the daemon for it; run as root, or join the group in the daemon's setting 'group'";
	case -EPERM:
		return "the kernel withheld its descriptor; check the limit on open files, and that SELinux lets this process use the daemon's BPF maps";
	case -ETIMEDOUT:
		return "the daemon doesn't answer; check whether it is stopped, frozen or out of file descriptors";
	case -EOPNOTSUPP:
		return "it has only the host's thread ids; run in the host's pid namespace";
	default:
		return strerror(-err);
	}
}

static bool is_refused_the_table(const struct kcgmap *map)
{
	int err = kcgmap_get_table_error(map);

	return err && err != -ENOENT;
}

bool note_refusal(const struct kcgmap *map)
{
	if (kcgmap_get_backend(map) != KCGMAP_BACKEND_PROCFS || !is_refused_the_table(map))
		return false;
	log_msg("reading /proc, which shows live processes only, and not the BPF table: %s",
		explain_table_error(kcgmap_get_table_error(map)));
	return true;
}

void note_fallback(const struct kcgmap *map)
{
	const char *names = "";

	if (kcgmap_get_backend(map) != KCGMAP_BACKEND_PROCFS || note_refusal(map))
		return;
	if (access(KCG_NAMES_PATH, R_OK))
		names = errno == ENOENT ? ", and names need 'kcgmap sync'" :
					  ", and names need permission to read " KCG_NAMES_PATH;
	log_msg("the module is not loaded ('modprobe kcgmap'); "
		"reading /proc instead, which shows live processes only%s",
		names);
}

struct kcgmap *open_noting_fallback(void)
{
	struct kcgmap *map = open_map(0);

	if (map)
		note_fallback(map);
	return map;
}

const char *explain_failure(const struct kcgmap *map, int64_t answer)
{
	enum kcgmap_backend backend = kcgmap_get_backend(map);

	if (is_refused_the_table(map) && (answer == -ESRCH || answer == -EOPNOTSUPP))
		return "/proc doesn't show it, and this process can't use the BPF table";
	if (backend == KCGMAP_BACKEND_PROCFS && answer == -ESRCH)
		return "not running, and only the module remembers ended processes; " LOAD_IT;
	if (backend == KCGMAP_BACKEND_PROCFS && answer == -EOPNOTSUPP)
		return "its cgroup's full path can't be seen from here without the module; " LOAD_IT
		       ", or mount the host's cgroup file system";
	if (backend == KCGMAP_BACKEND_IOCTL && answer == -ESRCH)
		return "not running in this pid namespace; ask on the host for ended processes";
	if (backend == KCGMAP_BACKEND_BPF && answer == -ESRCH)
		return "never seen: no thread has had this id since the BPF table was made";
	if (answer == -ESRCH)
		return "never seen: no thread has had this id since the module was loaded";
	if (answer == -EAGAIN)
		return "not classified yet; a container outside any pod's cgroup stays so until a pod starts, or 'kcgmap sync' finds out how this node works";
	if (answer == -ENODATA)
		return "its cgroup is below kubepods or is a pod's container, but shows no pod; 'kcgmap doctor' says more";
	if (answer == -EINVAL)
		return "higher than any pid can be";
	if (answer == -ENOSPC)
		return "past one of kcgmap's limits; 'kcgmap doctor' shows the counts";
	if (answer == -ESTALE)
		return "its workload ended so long ago that it was recycled";
	if (answer == -ENOMEM || answer == -EMFILE || answer == -ENFILE)
		return strerror(-answer);
	return kcgmap_explain(answer);
}
