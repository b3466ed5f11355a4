/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_NETLINK_H
#define KCG_NETLINK_H

int kcg_netlink_init(void);
void kcg_netlink_exit(void);

#endif /* KCG_NETLINK_H */
