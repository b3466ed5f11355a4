// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The parts of the module that need no probe and no file, and a fresh store for each test. */
#include <linux/module.h>

#include "cache.c"
#include "shared/classify.c"
#include "shared/nodes.c"
#include "format.c"
#include "mapping.c"
#include "names.c"
#include "notify.c"
#include "row.c"
#include "table.c"
#include "view.c"
#include "workload.c"

#include "tested.h"

int store_init(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, kcg_table_init(), 0);
	KUNIT_ASSERT_EQ(test, kcg_cache_init(), 0);
	KUNIT_ASSERT_EQ(test, kcg_workload_init(), 0);
	return 0;
}

void store_exit(struct kunit *test)
{
	kcg_workload_exit();
	kcg_cache_exit();
	kcg_table_exit();
}

MODULE_DESCRIPTION("KUnit suites for kcgmap");
MODULE_LICENSE("Dual MIT/GPL");
