// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Who may use the module, and what each of them gets to see. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/guest.h"

#define GROUP 4242
#define CAP(name) (1ULL << CAP_##name)
#define ALL_CAPS (~0ULL)
/* What runtimes leave a container that asks for nothing. */
#define CONTAINER_CAPS 0xa80425fbULL
#define CONTAINER (CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWCGROUP)

enum rights {
	TEXT = 1,
	IOCTL = 2,
	MMAP = 4,
	NETLINK = 8,
	READER = TEXT | IOCTL | MMAP,
};

static const struct opener {
	const char *name;
	uid_t uid;
	gid_t gid;
	uint64_t caps;
	int namespaces;
	int rights;
} openers[] = {
	{ "root", 0, 0, ALL_CAPS, 0, READER | NETLINK },
	{ "a user", NOBODY, NOBODY, 0, 0, 0 },
	{ "a user with CAP_PERFMON", NOBODY, NOBODY, CAP(PERFMON), 0, READER },
	{ "a user with CAP_SYS_ADMIN", NOBODY, NOBODY, CAP(SYS_ADMIN), 0, READER | NETLINK },
	{ "the group", NOBODY, GROUP, 0, 0, READER },
	{ "the group in a container", NOBODY, GROUP, 0, CONTAINER, TEXT },
	{ "a user in a container", NOBODY, NOBODY, 0, CONTAINER, 0 },
	{ "root without capabilities", 0, 0, 0, 0, TEXT },
	{ "root in a container", 0, 0, CONTAINER_CAPS, CONTAINER, TEXT },
	{ "CAP_NET_ADMIN in a container", 0, 0, CONTAINER_CAPS | CAP(NET_ADMIN), CONTAINER, TEXT },
	{ "CAP_NET_ADMIN on the host's network", 0, 0, CAP(NET_ADMIN), CLONE_NEWPID, TEXT },
	{ "a privileged container", 0, 0, ALL_CAPS, CONTAINER, READER | NETLINK },
	{ "a user's own user namespace", NOBODY, NOBODY, 0, CLONE_NEWUSER | CLONE_NEWNET, 0 },
	{ "root's own user namespace", 0, 0, ALL_CAPS, CLONE_NEWUSER | CLONE_NEWNET, TEXT },
};

static const struct opener *opener_named(const char *name)
{
	const struct opener *opener = openers;

	while (strcmp(opener->name, name))
		opener++;
	return opener;
}

static void keep_caps(uint64_t caps)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct data[2];
	unsigned int i;

	must(!syscall(SYS_capget, &header, data));
	for (i = 0; i < 2; i++) {
		data[i].permitted &= caps >> 32 * i;
		data[i].effective = data[i].permitted;
	}
	must(!syscall(SYS_capset, &header, data));
}

/* Return: what @function returns in a process of @opener's. */
static int as(const struct opener *opener, int (*function)(void))
{
	bool unprivileged = opener->namespaces & CLONE_NEWUSER;
	pid_t pid = fork();

	if (pid)
		return child_wait(pid);
	must(unprivileged || !unshare(opener->namespaces));
	pid = fork();
	if (pid)
		_exit(child_wait(pid));
	prctl(PR_SET_KEEPCAPS, 1);
	become_user(opener->uid, opener->gid);
	keep_caps(opener->caps);
	must(!unprivileged || !unshare(opener->namespaces));
	_exit(function());
}

static int64_t secret;
static int passed_fd;

/* Return: @right if @granted, else 0, once it is sure that the refusal was @err. */
static int granted(int right, bool was_granted, int err)
{
	must(was_granted || errno == err);
	return was_granted ? right : 0;
}

static int rights_of(int fd)
{
	struct kcgmap_ioc_info info = { .size = sizeof(info) };
	char byte;

	must(pread(fd, &byte, 1, 0) == 1);
	return TEXT | granted(IOCTL, !ioctl(fd, KCGMAP_IOC_INFO, &info), EPERM) |
	       granted(MMAP, mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED, EPERM);
}

static int own_rights(void)
{
	int fd = open(KCGMAP_PATH, O_RDONLY);
	int rights = granted(TEXT, fd >= 0, EACCES) ? rights_of(fd) : 0;
	int err = set_names(secret, "vault", "secret-pod", NULL);

	must(!err || err == -EPERM);
	must(set_cgroups_per_qos("/", true) == err);
	must(request_send(request_new(KCGMAP_CMD_GET_CGROUP)) == (err ? err : -EINVAL));
	return rights | (err ? 0 : NETLINK);
}

static int with_secret_pod(void **state)
{
	if (fresh_module(state))
		return -1;
	secret = kcgmap_lookup(map, child_start(container_path(1, 1)));
	return set_names(secret, "vault", "secret-pod", "secret-app");
}

static void each_opener_gets_its_row_of_the_table(void **state)
{
	const struct opener *opener;

	(void)state;
	assert_int_equal(as(opener_named("the group"), own_rights), 0);
	assert_int_equal(write_file("/sys/module/kcgmap/parameters/gid", fmt("%d", GROUP)), 0);
	for (opener = openers; opener < openers + ARRAY_SIZE(openers); opener++) {
		int rights = as(opener, own_rights);

		if (rights != opener->rights)
			fail_msg("%s gets %#x, not %#x", opener->name, rights, opener->rights);
	}
}

static int sees_only_itself(void)
{
	const char *row = read_file(KCGMAP_PATH) + strlen(KCGMAP_TEXT_HEADER);

	must(!strncmp(row, "1\t", 2) && strstr(row, pod_uid(2)));
	return strchr(row, '\n')[1] || strstr(row, "secret");
}

static int looks_up_only_itself(void)
{
	struct kcgmap *own = kcgmap_open(KCGMAP_REQUIRE_MODULE);
	pid_t tid;

	must(own && kcgmap_get_backend(own) == KCGMAP_BACKEND_IOCTL);
	for (tid = 2; tid < 1000; tid++)
		must(kcgmap_lookup(own, tid) == -ESRCH);
	return kcgmap_lookup(own, 1) <= secret;
}

static void a_container_sees_only_its_own_processes(void **state)
{
	(void)state;
	cg_create(container_path(2, 1));
	cg_move(container_path(2, 1), getpid());
	assert_int_equal(as(opener_named("root in a container"), sees_only_itself), 0);
	assert_int_equal(as(opener_named("a privileged container"), sees_only_itself), 0);
	assert_int_equal(as(opener_named("a privileged container"), looks_up_only_itself), 0);
}

static int uses_the_passed_descriptor(void)
{
	must(strstr(read_all(passed_fd, 4096), "secret-pod"));
	return rights_of(passed_fd);
}

static void rights_stay_with_the_descriptor(void **state)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct all[2], none[2];

	(void)state;
	passed_fd = open(KCGMAP_PATH, O_RDONLY);
	assert_int_equal(as(opener_named("a user in a container"), uses_the_passed_descriptor),
			 READER);
	close(passed_fd);

	/* The other way round: opened without capabilities, used with all. */
	must(!syscall(SYS_capget, &header, all));
	memcpy(none, all, sizeof(none));
	none[0].effective = none[1].effective = 0;
	must(!syscall(SYS_capset, &header, none));
	passed_fd = open(KCGMAP_PATH, O_RDONLY);
	must(!syscall(SYS_capset, &header, all));
	assert_int_equal(rights_of(passed_fd), TEXT);
	close(passed_fd);
}

static void the_mapping_cannot_be_written(void **state)
{
	int fd = open(KCGMAP_PATH, O_RDONLY), memory = open("/proc/self/mem", O_RDWR);
	static const int kinds[] = { MAP_SHARED, MAP_PRIVATE };
	unsigned int i;

	(void)state;
	assert_int_equal(open(KCGMAP_PATH, O_RDWR), -1);
	assert_int_equal(open(fmt("/proc/self/fd/%d", fd), O_WRONLY), -1);
	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct kcgmap_header *header = mmap(NULL, 1, PROT_READ, kinds[i], fd, 0);

		assert_true(mmap(NULL, 1, PROT_READ | PROT_WRITE, kinds[i], fd, 0) == MAP_FAILED);
		assert_true(mmap(NULL, header->size + 1, PROT_READ, kinds[i], fd, 0) == MAP_FAILED);
		assert_int_equal(mprotect(header, 1, PROT_READ | PROT_WRITE), -1);
		assert_int_equal(mprotect(header, 1, PROT_READ | PROT_EXEC), -1);
		assert_int_equal(pwrite(memory, "x", 1, (uintptr_t)header), -1);
		assert_int_equal(header->magic, KCGMAP_MAGIC);
		munmap(header, 1);
	}
	close(memory);
	close(fd);
}

/* Kernel addresses and the debug kernel's poison patterns are all large or negative. */
static void assert_no_kernel_data(const void *data, size_t size)
{
	const int64_t *word, *end = (const int64_t *)data + size / sizeof(*word);

	for (word = data; word < end; word++)
		if (*word < -4095 || *word >= 1LL << 56)
			fail_msg("%#llx at offset %td", (long long)*word,
				 (const char *)word - (const char *)data);
}

static void nothing_of_the_kernel_shows(void **state)
{
	static const char zero[4096];
	char strings[1024] = {}, *end = strings;
	struct kcgmap_ioc_info info = { .size = sizeof(info) };
	struct kcgmap_ioc_describe describe = {
		.size = sizeof(describe),
		.workload = secret,
		.buf = (uintptr_t)strings,
		.buf_len = sizeof(strings),
	};
	int fd = open(KCGMAP_PATH, O_RDONLY), i;
	const struct kcgmap_header *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	void *whole = mmap(NULL, page->size, PROT_READ, MAP_SHARED, fd, 0);

	(void)state;
	assert_no_kernel_data(whole, page->size);
	assert_memory_equal(page + 1, zero, sizeof(zero) - sizeof(*page));

	memset(info.version, 0xff, sizeof(info.version));
	assert_int_equal(ioctl(fd, KCGMAP_IOC_INFO, &info), 0);
	assert_memory_equal(strchr(info.version, '\0'), zero,
			    sizeof(info.version) - strlen(info.version));
	assert_int_equal(ioctl(fd, KCGMAP_IOC_DESCRIBE, &describe), 0);
	assert_no_kernel_data(&describe, sizeof(describe));
	for (i = 0; i < __KCGMAP_STR_COUNT; i++)
		end = strchr(end, '\0') + 1;
	assert_int_equal(end - strings, describe.buf_len);
	assert_memory_equal(end, zero, sizeof(strings) - describe.buf_len);
	munmap(whole, page->size);
	munmap((void *)page, 1);
	close(fd);
}

#define secret_test(function) cmocka_unit_test_setup_teardown(function, with_secret_pod, clean_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		secret_test(each_opener_gets_its_row_of_the_table),
		secret_test(a_container_sees_only_its_own_processes),
		secret_test(rights_stay_with_the_descriptor),
		secret_test(the_mapping_cannot_be_written),
		secret_test(nothing_of_the_kernel_shows),
	};
	int failed;

	cg_mount("v2");
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	cg_unmount();
	return failed;
}
