/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_PROBES_H
#define KCG_PROBES_H

int kcg_probes_init(void);
void kcg_probes_exit(void);

#endif /* KCG_PROBES_H */
