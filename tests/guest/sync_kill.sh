#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: sync_kill.sh [ROUNDS [SEED]]
# Kills the daemon at random points while containers come and the module is reloaded.
# No name may ever be wrong, and a daemon that is left alone must get them all.
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

ROUNDS=${1:-8}
RANDOM=${2:-1}
declare -A TRUTH
PODS=0 WRONG=0 SEEN=0 UNFINISHED=0

add_container() {
	pick $((++PODS)) $((RANDOM % 3 + 1))
	if ((RANDOM % 2)); then containerd_bundle; else log_link; fi
	spawn "/kubepods/pod$POD_UID/$ID"
	TRUTH[$PID]=team/$POD/$CONTAINER
}

# Sets MISSING. A name counts as wrong unless it is the truth or absent.
compare() {
	local pid namespace pod container rest

	MISSING=${#TRUTH[@]}
	while IFS=$'\t' read -r pid _ _ _ namespace pod container rest; do
		[ -n "${TRUTH[$pid]:-}" ] || continue
		SEEN=$((SEEN + 1))
		case $namespace/$pod/$container in
		"${TRUTH[$pid]}") MISSING=$((MISSING - 1)) ;;
		-/-/- | "${TRUTH[$pid]%/*}/-") ;;
		*) WRONG=$((WRONG + 1)) && note "$pid is $namespace/$pod/$container, not ${TRUTH[$pid]}" ;;
		esac
	done <<<"$(</proc/kcgmap)"
	[ "$MISSING" = 0 ]
}

# A kill by the clock would mostly hit start-up or idleness, so every other one comes at the
# Nth message to the kernel.
run_and_kill() { # ROUND
	if (($1 % 2)); then
		timeout 20 strace -o /dev/null -e trace=sendmsg \
			-e "inject=sendmsg:signal=KILL:when=$((RANDOM % PODS + 1))" \
			kcgmap sync --sources files 2>/dev/null
		return
	fi
	start_daemon --sources files
	add_container
	sleep "0.$((RANDOM % 90 + 10))"
	kill -9 "$DAEMON"
	wait "$DAEMON"
	DAEMON=''
} 2>/dev/null

new_node /sys/fs/cgroup
for _ in 1 2 3 4 5 6; do
	add_container
done
for ((round = 1; round <= ROUNDS; round++)); do
	if ((round % 2)); then
		rmmod kcgmap
		insmod /kcgmap/kcgmap.ko
	fi
	run_and_kill "$round"
	compare || UNFINISHED=$((UNFINISHED + 1))
done
start_daemon --sources files
check "all $PODS containers are named in the end" await 30 compare
check_eq "no name is wrong in $SEEN rows over $ROUNDS kills" 0 "$WRONG"
check "$UNFINISHED of the kills left work undone" test "$UNFINISHED" -ge $((ROUNDS / 2))
remove_node
finish
