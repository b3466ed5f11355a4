// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The library's reader of the names file, on the cases that the Go package's is held to. */
#include <argz.h>
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "shared/names_file.h"

static char *expand(const char *file)
{
	static const char *const words[][2] = {
		{ "HEAD", "kcgmap-names 1 -" },
		{ "REST", "1 0 5 0 u Burstable - /c ns web - - - -" },
		{ " ", "\t" },
		{ "|", "\n" },
	};
	size_t len = strlen(file) + 1;
	char *text = xstrdup(file);

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		assert_int_equal(argz_replace(&text, &len, words[i][0], words[i][1], NULL), 0);
	return text;
}

static char *read_as(const char *file)
{
	struct kcg_names names;
	int err = kcg_names_parse(expand(file), &names);
	char *answer = xstrdup(err == -EPROTO  ? " other format" :
			       err == -ESTALE  ? " other boot" :
			       err == -EBADMSG ? " damaged" :
						 "");

	for (const struct kcgmap_workload *w = names.workloads;
	     w != names.workloads + names.nr_workloads; w++)
		set_string(&answer, "%s %" PRId64 ":%s:%zu", answer, w->id, w->pod ?: "",
			   w->nr_labels);
	for (const struct kcg_named_cgroup *c = names.cgroups;
	     c != names.cgroups + names.nr_cgroups; c++)
		set_string(&answer, "%s %u/%" PRIu64 "=%" PRId64, answer, c->hierarchy, c->id,
			   c->workload);
	kcg_names_free(&names);
	return answer;
}

static void every_case(void **state __attribute__((unused)))
{
	char *text = file_read("tests/fixtures/names-files.tsv"), *rest = text;
	int count = 0;

	while (rest) {
		char *want = strsep(&rest, "\n"), *file = strsep(&want, "\t"), *got;

		if (*file == '#')
			continue;
		got = read_as(file);
		if (strcmp(*got ? got + 1 : "empty", want))
			fail_msg("%s gives%s, not %s", file, got, want);
		free(got);
		count++;
	}
	assert_true(count > 30);
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_case) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
