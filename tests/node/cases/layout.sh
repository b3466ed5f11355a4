#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# On any layout, the daemon with no flags names every container as the runtime's records do.
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

# The row, or the reason why there is none.
answer() { # KEY
	kcgmap lookup -o json "$1" 2>&1
}

v2_cgroup() { # PID
	sed -n 's/^0:://p' "/proc/$1/cgroup"
}

# Sets ended to a process that ran beside pid and has gone.
run_in_container() {
	sh -c "echo 0 >/sys/fs/cgroup$(v2_cgroup "$pid")/cgroup.procs" &
	ended=$!
	wait "$ended"
}

# Sets pid to a container's process.
before_any_daemon() {
	pid=$(container_pid burstable app)
	check_match "$LAYOUT: the host is in no pod" '"workload":"0"' "$(answer 1)"
	if [[ $LAYOUT == hybrid* ]]; then
		check_match "$LAYOUT: a container's cgroup in v2 isn't the host's" '"pod_uid":"|no pod can be seen' \
			"$(answer "cgroup:$(stat -c %i "/sys/fs/cgroup/unified$(v2_cgroup "$pid")")")"
	fi
	[[ $LAYOUT == *noqos ]] || return 0
	run_in_container
	check_match "$LAYOUT: a container is not known until the node is" 'not classified yet' "$(answer "$pid")"
}

after_the_daemon() {
	[[ $LAYOUT != *noqos ]] ||
		check_match "$LAYOUT: a thread that ended before the daemon is placed" '"pod":"burstable' "$(answer "$ended")"
	stop_daemon
	# This kubelet has a read-only port, so the files alone stand for a daemon without a token.
	unload_module
	load_module
	KCGMAP_SOURCES=files kcgmap sync --once 2>>"$DAEMON_LOG"
	check_match "$LAYOUT: labels that haven't come are null" '"pod":"burstable.*"labels":null' "$(answer "$pid")"
	check_match "$LAYOUT: and a selector says so, with no row" "^kcgmap: no pods match.*lack of their pods' labels" \
		"$(kcgmap pods -l 'app!=burstable' 2>&1)"
	[[ $LAYOUT == *noqos ]] || return 0
	kcgmap sync --once --cgroups-per-qos=true 2>>"$DAEMON_LOG"
	check_match "$LAYOUT: with a wrong setting, containers are strays" 'shows no pod' "$(answer "$pid")"
	unload_module
	kcgmap sync 2>>"$DAEMON_LOG" &
	DAEMON_PID=$!
	check "$LAYOUT: the BPF table places an ended thread too" await 60 bpf_places_an_ended_thread
	stop_daemon
	kcgmap sync --remove-bpf
}

# shellcheck disable=SC2317  # await calls it
bpf_places_an_ended_thread() {
	run_in_container
	[[ $(answer "$ended") == *'"pod":"burstable'* ]]
}

load_module
[[ $LAYOUT == *mismatch ]] || before_any_daemon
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
	after_the_daemon
fi
stop_daemon
unload_module
load_module
sync_flags
check "$LAYOUT: --once reads /pods and /configz over TLS" kcgmap sync --once "${SYNC_FLAGS[@]}"
[[ $LAYOUT == *mismatch ]] || check "$LAYOUT: and its rows match too" rows_match "$enough"
unload_module
finish
