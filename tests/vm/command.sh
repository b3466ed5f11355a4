#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The last step in every guest: run the command, and leave the result in the kernel's log.

export PATH=/kcgmap/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root CMOCKA_MESSAGE_OUTPUT=TAP
port=/dev/${OUTPUT_PORT:-ttyS1}

exec 3>"$port"
stty -opost clocal 115200 <&3
cd /share || exit
# Through a pipe, or programs would write for a terminal.
exec 4> >(cat >&3)
relay=$!
# Job control gives the command a process group, and leaves it SIGINT.
set -m
bash /kcgmap/command </dev/null >&4 2>&4 3>&- 4>&- &
set +m
exec 4>&-
wait $!
status=$?
# What the command left running may hold the pipe open.
kill -KILL -- -$! 2>/dev/null
for ((i = 0; i < 100; i++)); do
	kill -0 "$relay" 2>/dev/null || break
	sleep 0.1
done
# Setting the mode waits until the output has drained.
stty -opost <&3

debug_locks=1
[ ! -e /proc/lockdep_stats ] || debug_locks=$(awk '/debug_locks:/ { print $2 }' /proc/lockdep_stats)
echo "<0>guest-result: $status $(</proc/sys/kernel/tainted) $debug_locks" >/dev/kmsg
