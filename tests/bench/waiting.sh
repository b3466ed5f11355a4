#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/bench/waiting.sh
#
# Measures `kcgmap perf record --waiting` beside `perf sched record`, in a guest whose clock counts
# instructions. A figure is all that a 10 s recording adds to the work of two processes that take
# turns: in their context switches, in the recorder, and when the recording ends.
set -euo pipefail

if [ "${1-}" != in-guest ]; then
	exec "${0%/*}/../vm/run.sh" -i -t 330 -x perf -- bash /kcgmap/tests/bench/waiting.sh in-guest
fi

# The least of two runs, in milliseconds of that clock, which are millions of instructions.
cost() { # COMMAND...
	local TIMEFORMAT='%3U %3S'

	for _ in 1 2; do
		rm -rf .debug ./*.data*
		{ time "$@" &>log || cat log >&3; } 2>&1
	done 3>&2 | awk '{ print ($1 + $2) * 1000 }' | sort -n | head -n 1
}

cd /tmp
export HOME=/tmp
mount -t cgroup2 none /sys/fs/cgroup
insmod /kcgmap/kcgmap.ko
echo 'switches a second  recorded  --waiting  perf sched record  ratio'
for rate in 1000 10000; do
	load=(serve chat "$rate" 10)
	bare=$(cost "${load[@]}")
	theirs=$(cost perf sched record -o sched.data -- "${load[@]}")
	ours=$(cost kcgmap perf record --waiting -- "${load[@]}")
	switches=$(kcgmap perf report -e sched:sched_switch -o json 2>log | jq -e 'select(.lost == 0).events[0].samples')
	awk -v rate="$rate" -v switches="$switches" -v ours=$((ours - bare)) -v theirs=$((theirs - bare)) \
		'BEGIN { printf "%17d  %8d  %9d  %17d  %5.2f\n", rate, switches, ours, theirs, ours / theirs }'
done
