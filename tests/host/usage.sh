#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Help, wrong usage and failed output, and the public header in C and C++.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

refuses() { # MESSAGE-REGEX ARGUMENT...
	check_match "kcgmap ${*:2} is wrong usage" "^kcgmap: [^|]*$1[^|]*--help'\|2\|$" \
		"$({ kcgmap "${@:2}" 2>&1 </dev/null; echo $?; } | tr '\n' '|')"
}

check_eq 'the version is that of dkms.conf' \
	"kcgmap $(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TESTS/../dkms.conf")" \
	"$(kcgmap --version)"
mapfile -t commands < <(kcgmap --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
check 'the help lists the commands' test "${#commands[@]}" -ge 6
for command in "${commands[@]}"; do
	check_match "kcgmap $command --help" "^[Uu]sage: kcgmap $command.*status 0$" \
		"$(kcgmap "$command" --help; echo status $?)"
done
check_eq 'kcgmap help ps' "$(kcgmap ps -h || echo failed)" "$(kcgmap help ps)"

refuses 'no command'
refuses "unknown command 'pd'" pd
refuses "unknown option '--all'" --all
refuses "unknown option '--ended'" ps --ended
refuses "unknown option '-x'" ps -Ax
refuses "unknown option '-n'" lookup -n shop 1
refuses "'-n' needs a value" pods -n
refuses "unknown output format 'yaml'" pods -o yaml
refuses "unexpected argument 'web'" pods web
refuses "expected ',' or '\)' at the end" watch -l 'a in (b'
refuses 'one selector' ps -l a -l b
refuses 'no pid' lookup
for pid in 0 1x '' ' 1' 4294967297 99999999999999999999; do
	refuses "'$pid' is not a pid" lookup 1 "$pid"
done
refuses "'cgroup:x' is not a pid, cgroup:ID" lookup cgroup:x
refuses 'a Unix time' lookup --at 1800000000 1
refuses 'not seconds since boot' annotate --at 5s
refuses 'not v2, perf or' lookup --hierarchy memory cgroup:1
refuses 'not a regular expression' annotate --pid-after '@['
refuses 'not both' annotate --at 5 --time-after x
for name in web shop/ /web shop/web/ a/b/c/d; do
	refuses "'$name' is not NAMESPACE/POD" cgroup "$name"
done
refuses 'give a path to pin' cgroupmap -n shop -- true
refuses "unexpected argument 'true'" cgroupmap /sys/fs/bpf/x true
refuses 'no command follows' cgroupmap @pods --
refuses 'true or false' classify --cgroups-per-qos=no
refuses 'must start with /' classify --node-cgroup n1

check_match 'a full disk is an error' '^kcgmap: cannot write to standard output: No space.*1$' \
	"$(kcgmap classify / 2>&1 >/dev/full; echo $?)"
check_match 'unreadable input is an error' '^kcgmap: cannot read standard input: .*1$' \
	"$(kcgmap classify 2>&1 </; echo $?)"

strict=(-Wall -Wextra -Werror -fsyntax-only "-I$TESTS/../include")
check 'the example is strict C99' cc -std=c99 -pedantic "${strict[@]}" \
	"$TESTS/../user/examples/whose.c"
check 'the example is C++ too' c++ -x c++ -std=c++11 -pedantic "${strict[@]}" \
	"$TESTS/../user/examples/whose.c"
check 'the uapi header is C++ too' c++ -x c++ "${strict[@]}" "$TESTS/../include/uapi/kcgmap.h"
check_eq 'C++ callers get C linkage' 1 \
	"$(c++ -x c++ -S -o - "-I$TESTS/../include" "$TESTS/../user/examples/whose.c" |
		grep -cw kcgmap_lookup)"
finish
