// SPDX-License-Identifier: GPL-2.0 OR MIT
/* paths LAYOUT TSV: the module gives a process in each path of a list what the list says. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/guest.h"

enum column {
	NAME,
	PATH,
	UID,
	QOS,
	ID,
	BARE_ID,
	COLUMNS
};

static const char *list;

static void assert_column(const char *path, const char *got, const char *want)
{
	if (strcmp(got ? got : "-", want))
		fail_msg("%s gives %s, not %s", path, got, want);
}

static void check_row(char *const *row, pid_t pid, bool per_qos)
{
	static const struct kcgmap_workload none;
	const struct kcgmap_workload *workload = &none;
	bool bare = !per_qos && !strcmp(row[UID], "-");

	cg_create(row[PATH]);
	cg_move(row[PATH], pid);
	if (!strncmp(row[NAME], "unknown-", strlen("unknown-")))
		assert_int_equal(kcgmap_lookup(map, pid), -ENODATA);
	else if (kcgmap_lookup(map, pid))
		workload = described(kcgmap_lookup(map, pid));
	assert_column(row[PATH], workload->pod_uid, row[UID]);
	assert_column(row[PATH], workload->qos, row[QOS]);
	assert_column(row[PATH], workload->container_id, row[bare ? BARE_ID : ID]);
}

static void check_list(bool per_qos)
{
	char *text = read_file(list), *rest = text, *line, *row[COLUMNS];
	pid_t pid = child_start(NULL);
	unsigned int count = 0, i;

	assert_non_null(text);
	assert_int_equal(set_cgroups_per_qos("/", per_qos), 0);
	for (strsep(&rest, "\n"); (line = strsep(&rest, "\n")) && *line; count++) {
		for (i = 0; i < COLUMNS; i++)
			assert_non_null(row[i] = strsep(&line, "\t"));
		check_row(row, pid, per_qos);
	}
	assert_true(count > 0);
	print_message("# %u paths\n", count);
	free(text);
}

static void classifies_each_path(void **state)
{
	(void)state;
	check_list(true);
}

static void classifies_each_path_without_pod_cgroups(void **state)
{
	(void)state;
	check_list(false);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		module_test(classifies_each_path),
		module_test(classifies_each_path_without_pod_cgroups),
	};
	int failed;

	must(argc == 3);
	cg_mount(argv[1]);
	list = argv[2];
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	cg_unmount();
	return failed;
}
