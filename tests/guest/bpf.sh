#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317  # functions are called through check and await
# usage: bpf.sh [lockdown]
# The commands on the BPF table, and what the daemon and doctor say where there can be none.
# With "lockdown" it ends by locking the kernel down, which lasts for the rest of the boot.
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

PINS=/sys/fs/bpf/kcgmap

has_metric() { # REGEX
	wget -qO- http://127.0.0.1:9464/metrics | grep -E "$1"
}

# As in lib/node.sh, but not from the module's text.
is_named() { # PID NAMES
	NAMES=$(kcgmap lookup -o json "$1" | jq -r '.. | select(.pod?) | "\(.namespace)/\(.pod)/\(.container)"')
	echo "its names are $NAMES" && [ "$NAMES" = "$2" ]
}

doctor_says() { # TEXT
	kcgmap doctor --sources files >"$WORK/doctor"
	grep -F "$1" "$WORK/doctor"
}

run_daemon() { # COMMAND...
	"$@" --sources files --listen 127.0.0.1:9464 2>"$LOG" &
	DAEMON=$!
	await 60 has_metric '^kcgmap_backend.* 1$' >/dev/null
}

serves() {
	local ended from_table from_proc

	pick 1 && log_link && spawn "/kubepods/burstable/pod$POD_UID/$ID"
	running=$PID
	run_daemon kcgmap sync
	check 'the metrics name the table' has_metric '^kcgmap_backend\{name="bpf"\} 1$'
	check 'and say why not the module' has_metric '^kcgmap_backend_passed_over\{name="module",reason="[a-z]'
	check 'doctor names the table' doctor_says 'the BPF table'
	check_named 'a container from before the daemon is named' "$running" team/pod-1/app-1
	check 'doctor finds its pod' kcgmap doctor --sources files "$running"
	check_match 'a user outside the group is told of it' "not the BPF table.*'group'" \
		"$(setpriv --reuid 65534 --clear-groups --regid 65534 kcgmap ps 2>&1)"
	check_match 'by the recorder too' "not the BPF table.*'group'" \
		"$(PERF=true setpriv --reuid 65534 --clear-groups --regid 65534 kcgmap perf record --dry-run 2>&1)"
	check_match 'ps lists it' "$running .*pod-1" "$(kcgmap ps 2>&1)"
	pick 3 && spawn "/kubepods/pod$POD_UID/$ID/below" && spawn $'/a b\\\x7f\xc2\x9b\xff\xc3\xa9/kubepods/pod'"$POD_UID"
	from_table=$(kcgmap ps -o proc)
	check 'the names file still serves readers of /proc' await 20 grep -q pod-1 /run/kcgmap/names

	pick 2 && log_link && spawn "/kubepods/burstable/pod$POD_UID/$ID"
	ended=$PID
	kill "$PID" && wait "$PID" 2>/dev/null
	unset 'SLEEPERS[-1]'
	check_named 'an ended process is named' "$ended" team/pod-2/app-1
	check_match 'the table of a running daemon is not removed' 'another daemon keeps' \
		"$(kcgmap sync --remove-bpf 2>&1)"
	stop_daemon
	check 'the programs outlive the daemon' test -e $PINS/table
	check 'doctor says that no daemon serves' doctor_says 'no daemon serves'

	from_proc=$(kcgmap ps -o proc 2>/dev/null)
	insmod /kcgmap/kcgmap.ko && sync_files
	check_match 'the text has names' "$running.*team.pod-1.app-1.1" "$(</proc/kcgmap)"
	check_eq 'ps -o proc prints it' "$(</proc/kcgmap)" "$(kcgmap ps -o proc)"
	check_eq 'from the BPF table too, with other ids' "$(cut -f1-8,10 /proc/kcgmap)" "$(cut -f1-8,10 <<<"$from_table")"
	check_eq 'and from /proc' "$(cut -f1-8,10 /proc/kcgmap)" "$(cut -f1-8,10 <<<"$from_proc")"
	rmmod kcgmap
}

goes_without() { # NAME REASON COMMAND...
	run_daemon "${@:3}"
	check "$1: the metrics say why" has_metric "^kcgmap_backend_passed_over\{name=\"bpf\",reason=\".*$2"
	check "$1: so does doctor" doctor_says "$2"
	check_named "$1: names come through /proc" "$running" team/pod-1/app-1
	[ "$1" = 'turned off' ] || check_eq "$1: the daemon says it once" 1 "$(grep -cF "$2" "$LOG")"
	stop_daemon
	check "$1: nothing is left in the kernel" test ! -e $PINS/table
}

new_node /sys/fs/cgroup
rmmod kcgmap
unset KCGMAP_BPF
mount -t bpf bpf /sys/fs/bpf
# Talos and Bottlerocket have the kernel rewrite the constants of all programs.
echo 2 >/proc/sys/net/core/bpf_jit_harden
serves
echo 0 >/proc/sys/net/core/bpf_jit_harden
goes_without 'turned off' 'the setting bpf is false' kcgmap sync --bpf=false

# A daemon in a pod has no hostPID, and only the capabilities that the chart gives it.
run_daemon unshare --pid --mount-proc --kill-child=TERM \
	setpriv --bounding-set -all,+sys_admin,+sys_resource kcgmap sync --keep-bpf=false
check 'a daemon in a pid namespace keeps the table' doctor_says 'the BPF table'
check_named 'and covers the processes of the host' "$running" team/pod-1/app-1
{ kill -9 "$DAEMON" && wait "$DAEMON"; } 2>/dev/null
DAEMON=''
check 'with keep-bpf false it removes the programs when it stops' await 20 test ! -e $PINS

goes_without 'no rights' 'CAP_SYS_ADMIN' setpriv --bounding-set -sys_admin,-bpf,-perfmon kcgmap sync
mount -t tmpfs none /sys/kernel/btf
goes_without 'no BTF' 'has no BTF' kcgmap sync
umount /sys/kernel/btf
if [ "${1:-}" = lockdown ]; then
	mount -t securityfs none /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	goes_without lockdown "lockdown forbids BPF" kcgmap sync
fi
umount /sys/fs/bpf
goes_without 'no bpffs' 'no BPF file system' kcgmap sync
remove_node
finish
