#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The filter's own declaration of perf's interface, against perf's header where there is one.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

ours=$TESTS/../user/perf/dlfilter/abi.h
theirs=${PERF_DLFILTER_H:-/usr/include/perf/perf_dlfilter.h}

# An assertion for each member that is not padding.
assertions() { # OUR-STRUCT THEIR-STRUCT <HEADER
	sed -nE "/^struct $1 /,/^}/{ /unused/d; s/^\t.*\(\*(\w+)\).*/\1/p; s/^\t.*\W(\w+);/\1/p }" |
		sed "s/.*/SAME($1, $2, &);/"
}

layouts_agree() { # HEADER
	cc -fsyntax-only -x c - <<-END
		#include <stddef.h>
		#include "$theirs"
		$1
		#define SIZE(s, m) sizeof(((struct s *)0)->m)
		#define SAME(a, b, m) _Static_assert(offsetof(struct a, m) == offsetof(struct b, m) && SIZE(a, m) == SIZE(b, m), #m)
		$(assertions dl_sample perf_dlfilter_sample <<<"$1")
		$(assertions dl_services perf_dlfilter_fns <<<"$1")
		_Static_assert(sizeof(struct dl_services) == sizeof(struct perf_dlfilter_fns), "size");
	END
}

check_eq "the filter is built without perf's header" 'abi.h' \
	"$(cc -M -D_GNU_SOURCE -I"$TESTS"/../{user,include,kmod/shared} "${ours%/*}/dlfilter.c" |
		grep -oE '\b(abi|perf_dlfilter)\.h')"
if [ -e "$theirs" ]; then
	check "every member is where perf's header has it" layouts_agree "$(<"$ours")"
	check_match 'and a member that moved would be noticed' 'assertion failed.*"cgroup"' \
		"$(layouts_agree "$(sed 's/unused_2\[9\]/unused_2[8]/' "$ours")" 2>&1)"
else
	skip "every member is where perf's header has it" "this distribution has no $theirs"
fi
finish
