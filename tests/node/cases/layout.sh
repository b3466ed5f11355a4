#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# On any layout, the daemon with no flags names every container as the runtime's records do.
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

load_module
kcgmap sync 2>>"$DAEMON_LOG" &
DAEMON_PID=$!
# With mismatched drivers, pods restart without end.
if [[ $LAYOUT == *mismatch ]]; then enough=3; else enough=13; fi
check "$LAYOUT: every container's row matches the runtime's record" await 60 rows_match "$enough"
doctor=$(kcgmap doctor 2>&1; echo "status $?")
note "$doctor" "$(<"$DAEMON_LOG")"
if [[ $LAYOUT == *mismatch ]]; then
	check_match "$LAYOUT: doctor reports the mismatch and its fix" \
		'mismatch.*SystemdCgroup = true.*status 1$' "$doctor"
else
	check_match "$LAYOUT: doctor says where the driver came from, and finds no problem" \
		"cgroups +${LAYOUT%%-*}, .*cgroup-driver +$DRIVER +/var/lib/kubelet/config.yaml.*status 0$" "$doctor"
fi
stop_daemon
unload_module
load_module
sync_flags
check "$LAYOUT: --once reads /pods and /configz over TLS" kcgmap sync --once "${SYNC_FLAGS[@]}"
[[ $LAYOUT == *mismatch ]] || check "$LAYOUT: and its rows match too" rows_match "$enough"
unload_module
finish
