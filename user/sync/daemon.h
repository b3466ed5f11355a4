/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The two ways to run "kcgmap sync". Each returns the exit status. */
#ifndef KCG_DAEMON_H
#define KCG_DAEMON_H

#include "node/settings.h"

int sync_once(const struct settings *given);
int sync_forever(const struct settings *given);

#endif /* KCG_DAEMON_H */
