// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "lib/backend.h"

int kcg_procfs_open(unsigned int flags, struct kcgmap **map)
{
	(void)flags;
	*map = NULL;
	return -ENOENT;
}
