#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/abi/check.sh [--record]
#
# Checks that every fact in tests/abi/released still holds and that none is missing there, then
# breaks the interface in each way to show that the check notices. --record adds what is new; it
# never removes a line.
set -uo pipefail
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

TOP=${TESTS%/*}
RELEASED=$TESTS/abi/released
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

describe() {
	"$TESTS/abi/describe.sh" "$@"
}

# Prints the released facts that no longer hold. Status: 0 none, 1 some, 2 couldn't tell.
holds() { # NAME DESCRIBE-ARGUMENT...
	describe "${@:2}" >"$WORK/$1" && [ -s "$WORK/$1" ] && [ -s "$RELEASED/$1" ] || return 2
	! grep -vxFf "$WORK/$1" "$RELEASED/$1"
}

# Prints the facts of the last holds() that nothing guards.
unrecorded() { # NAME
	grep -vxFf "$RELEASED/$1" "$WORK/$1"
}

guard() { # NAME DESCRIBE-ARGUMENT...
	if [ -n "$RECORD" ]; then
		touch "$RELEASED/$1"
		describe "${@:2}" | sort -uV -o "$RELEASED/$1" "$RELEASED/$1" -
	fi
	check "$1: nothing released has changed or gone" holds "$@" || return
	check_eq "$1: all of it is recorded, as tests/abi/check.sh --record does" '' "$(unrecorded "$1")"
}

catches() { # WHAT LOST-FACT-REGEX NAME DESCRIBE-ARGUMENT...
	local lost status=0

	lost=$(holds "${@:3}") || status=$?
	check_match "the guard catches $1" "^1 .*$2" "$status $lost"
}

edit_header() { # HEADER SED-SCRIPT
	rm -rf "$WORK/include"
	cp -r "$TOP/include" "$WORK"
	sed -i "$2" "$WORK/include/$1"
	! cmp -s "$TOP/include/$1" "$WORK/include/$1" || fail "the edit $2 applies to $1"
}

catches_edit() { # WHAT LOST-FACT-REGEX HEADER SED-SCRIPT [BITS]
	edit_header "$3" "$4"
	catches "$1" "$2" "headers-${5:-64}" headers "$WORK/include" "${5:-64}"
}

allows_edit() { # WHAT HEADER SED-SCRIPT
	edit_header "$2" "$3"
	check "the guard allows $1" holds headers-64 headers "$WORK/include" 64
}

relink() { # SED-SCRIPT-FOR-THE-VERSION-MAP [SONAME]
	sed "$1" "$TOP/user/lib/libkcgmap.map" >"$WORK/map"
	cc -shared -o "$WORK/lib.so" -Wl,--version-script="$WORK/map" -Wl,-soname,"${2:-libkcgmap.so.1}" \
		-Wl,--whole-archive "$TOP/libkcgmap.a" -Wl,--no-whole-archive
}

uapi_layout() { # BITS
	describe headers "$TOP/include" "$1" | grep -E '^struct kcgmap_(header|cgroup_entry|ioc_)'
}

break_headers() {
	local uapi=uapi/kcgmap.h

	catches_edit "a field put in the middle" 'ioc_lookup: __s64 tid' $uapi \
		's/^\t__s64 tid;/\t__s64 pad;\n&/'
	catches_edit "a field that changes sign" 'ioc_eventfd: __s64 fd' $uapi 's/__s64 fd;/__u64 fd;/'
	catches_edit "a layout that changes only on 32 bits" 'kcgmap_workload: .* qos' kcgmap.h \
		's/^\tconst char \*qos/& __attribute__((aligned(8)))/' 32
	catches_edit "an array's element that grows" 'kcgmap_process: size 16' kcgmap.h \
		'/^struct kcgmap_process {/,/^}/s/^};/\tint64_t more;\n&/'
	catches_edit "another ioctl number" KCGMAP_IOC_LOOKUP $uapi 's/_IO(0xcb, 2)/_IO(0xcb, 9)/'
	catches_edit "a netlink command that moves" KCGMAP_CMD_SET_NODE $uapi \
		's/^\tKCGMAP_CMD_SET_NODE,/\tKCGMAP_CMD_NEW,\n&/'
	catches_edit "a netlink attribute that goes" KCGMAP_A_CGROUP_ID $uapi '/^\tKCGMAP_A_CGROUP_ID,/d'
	catches_edit "text columns that swap" 'column 2 pod_uid' $uapi \
		's/pod_uid\\tqos/qos\\tpod_uid/'
	catches_edit "a text column that goes" 'column 10 cgroup' $uapi 's/\\tcgroup\\n/\\n/'
	catches_edit "another prototype" kcgmap_wait kcgmap.h 's/int timeout_ms)/long timeout_ms)/'

	allows_edit "a field at the end" $uapi 's/^\t__s64 fd;/&\n\t__s64 more;/'
	allows_edit "a new attribute" $uapi 's/^\t__KCGMAP_A_COUNT/\tKCGMAP_A_NEW,\n&/'
	allows_edit "a new last column" $uapi 's/\\tcgroup\\n/\\tcgroup\\tnew\\n/'
	allows_edit "a new function" kcgmap.h 's/^const char \*kcgmap_version.*/&\nint kcgmap_new(void);/'
	check_match "but wants it recorded" 'kcgmap_new' "$(unrecorded headers-64)"
}

break_library() {
	relink /kcgmap_wait/d
	catches "a symbol that goes" kcgmap_wait@KCGMAP_1 library library "$WORK/lib.so"
	relink 's/KCGMAP_1/KCGMAP_9/'
	catches "another symbol version" kcgmap_open@KCGMAP_1 library library "$WORK/lib.so"
	relink '' libkcgmap.so.9
	catches "another soname" soname library library "$WORK/lib.so"
}

break_module() {
	objcopy -w --strip-symbol='__BTF_ID__func__*' --strip-symbol='__ksymtab_*' \
		"$MODULE" "$WORK/kcgmap.ko"
	catches "a module export that goes" bpf_kcgmap_lookup module module "$WORK/kcgmap.ko"
	sed 's/parmtype=gid:/parmtype=gud:/' "$MODULE" >"$WORK/kcgmap.ko"
	catches "a renamed module parameter" 'parameter gid' module module "$WORK/kcgmap.ko"
}

break_command() { # WHAT LOST-FACT-REGEX FILTER
	printf '#!/bin/sh\n"%s" "$@" | %s\n' "$TOP/kcgmap" "$3" >"$WORK/kcgmap"
	chmod +x "$WORK/kcgmap"
	catches "$1" "$2" commands commands "$WORK/kcgmap"
}

break_copy() { # WHAT LOST-FACT-REGEX NAME DIR SED-SCRIPT
	cp -r "$TOP/$4" "$WORK/copy-of-$3"
	find "$WORK/copy-of-$3" -type f -exec sed -i "$5" {} +
	catches "$1" "$2" "$3" "$3" "$WORK/copy-of-$3"
}

case $* in
'') RECORD= ;;
--record) RECORD=yes ;;
*)
	sed -n '3s/^# //p' "$0" >&2
	exit 2
	;;
esac

make -s -C "$TOP" user >&2 || exit
MODULE=$("$TESTS/vm/module.sh" 6.12)/kcgmap.ko

guard headers-64 headers "$TOP/include" 64
guard headers-32 headers "$TOP/include" 32
guard library library "$TOP/libkcgmap.so"
guard module module "$MODULE"
guard commands commands "$TOP/kcgmap"
guard outputs outputs
guard go go "$TOP/go"
guard chart chart "$TOP/packaging/chart"
check_eq "the module's structures have one layout for 32 and 64 bits" \
	"$(uapi_layout 64)" "$(uapi_layout 32)"

break_headers
break_library
break_module
break_command "a column that goes from classify" 'classify column 2' 'cut -f1,3'
break_command "a renamed JSON key" 'key events.rows.pod_uid' 'sed s/pod_uid/uid/'
break_command "a renamed option" 'perf report --no-labels' 'sed s/--no-labels/--bare/'
break_copy "a renamed Go method" LookupAt go go 's/LookupAt/LookupWhen/g'
break_copy "a renamed value of the chart" 'value hostPID' chart packaging/chart 's/hostPID/pids/'
finish
