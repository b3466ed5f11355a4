// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kcgmap: which Kubernetes pod and container does a thread belong to? */
#include <linux/module.h>

#include "cache.h"
#include "export.h"
#include "netlink.h"
#include "probes.h"
#include "proc.h"
#include "table.h"
#include "task.h"
#include "workload.h"

static int __init kcgmap_init(void)
{
	int err;

	err = kcg_table_init();
	if (err)
		return err;
	err = kcg_cache_init();
	if (err)
		goto err_cache;
	err = kcg_workload_init();
	if (err)
		goto err_workload;
	kcg_task_init();
	err = kcg_probes_init();
	if (err)
		goto err_probes;
	kcg_task_start();
	err = kcg_netlink_init();
	if (err)
		goto err_netlink;
	err = kcg_proc_init();
	if (err)
		goto err_proc;
	kcg_register_kfuncs();
	return 0;

err_proc:
	kcg_netlink_exit();
err_netlink:
	kcg_probes_exit();
err_probes:
	kcg_task_exit();
	kcg_workload_exit();
err_workload:
	kcg_cache_exit();
err_cache:
	kcg_table_exit();
	return err;
}

static void __exit kcgmap_exit(void)
{
	/* First, so that no reader sees the table fall behind once the probes are gone. */
	kcg_table_close();
	kcg_proc_exit();
	kcg_netlink_exit();
	kcg_probes_exit();
	kcg_task_exit();
	kcg_workload_exit();
	kcg_cache_exit();
	kcg_table_exit();
}

module_init(kcgmap_init);
module_exit(kcgmap_exit);

MODULE_DESCRIPTION("Maps threads to Kubernetes pods and containers");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(KCGMAP_VERSION);
