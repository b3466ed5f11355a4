// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reading the kernel's list of its functions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "perf/data/decode.h"
#include "perf/symbols/kernel.h"

/* Enough for many reads, each of which ends within a line. */
#define NR_FUNCTIONS 5000
#define START(i) (0x100000 + (i)*0x40)
#define MODULE 0x900000

static const char *name_at(const struct symtab *table, uint64_t address)
{
	const struct function *function = table ? symtab_find(table, address) : NULL;

	return function ? symtab_name(table, function) : "none";
}

static void every_function_has_its_padding_and_its_body(void **state)
{
	struct kallsyms kallsyms = { 0 };
	const struct symtab *table;
	FILE *file = tmpfile();
	char text[32];

	(void)state;
	for (int i = 0; i < NR_FUNCTIONS; i++)
		fprintf(file, "%016x t __pfx_f%d\n%016x T f%d\n", START(i), i, START(i) + 16, i);
	/* A module's are in no order. An editor may have changed how the lines end. */
	fprintf(file, "%x t second\t[m]\r\n%x t __pfx_second\t[m]\r\n%x t first\t[m]",
		MODULE + 0x50, MODULE + 0x40, MODULE);
	fflush(file);
	snprintf(text, sizeof(text), "/proc/self/fd/%d", fileno(file));
	assert_int_equal(kallsyms_read(&kallsyms, text), 0);

	table = kallsyms_table(&kallsyms, KERNEL_PATH, 0);
	for (int i = 0; i < NR_FUNCTIONS; i++) {
		snprintf(text, sizeof(text), "f%d", i);
		assert_string_equal(name_at(table, START(i)), text);
		assert_string_equal(name_at(table, START(i + 1) - 1), text);
	}
	table = kallsyms_table(&kallsyms, "[m]", MODULE);
	assert_string_equal(name_at(table, MODULE + 0x3f), "first");
	assert_string_equal(name_at(table, MODULE + 0x40), "__pfx_second");
	assert_string_equal(name_at(table, MODULE + 0x50), "second");
	kallsyms_free(&kallsyms);
	fclose(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_function_has_its_padding_and_its_body),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
