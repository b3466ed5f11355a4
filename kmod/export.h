/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_EXPORT_H
#define KCG_EXPORT_H

#include <linux/types.h>

/* There is no reverse: the kfuncs go with the module's BTF. */
void kcg_register_kfuncs(void);
bool kcg_has_kfuncs(void);

#endif /* KCG_EXPORT_H */
