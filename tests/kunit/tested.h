/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_TESTED_H
#define KCG_TESTED_H

#include <kunit/test.h>

#include "table.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

int store_init(struct kunit *test);
void store_exit(struct kunit *test);

/* The value of @expr, worked out under the store's lock. */
#define locked(expr)                                  \
	({                                            \
		s64 value_;                           \
                                                      \
		raw_spin_lock_irq(&kcg_store_lock);   \
		value_ = (expr);                      \
		raw_spin_unlock_irq(&kcg_store_lock); \
		value_;                               \
	})

#endif /* KCG_TESTED_H */
