#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/bench/report.sh [SAMPLES...]
#
# Measures `kcgmap perf report` beside `perf report`, on recordings with stacks that it makes of a
# busy program on this machine: by default of 100,000 and 1,000,000 samples. Each figure is the
# least processor time of three runs. It fails if the two disagree on the number of samples.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

[[ $* =~ ^[0-9\ ]*$ ]] || usage 2 >&2
[ $# -gt 0 ] || set -- 100000 1000000
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export HOME=$work
cc -O0 -fno-omit-frame-pointer -o burn "$TOP/tests/node/images/burn.c"

# Prints seconds and MiB.
cost() { # COMMAND...
	for _ in 1 2 3; do
		perf stat -x, -e task-clock -o clock -- time -o memory -f %M "$@" >output 2>log || die "$(tail -n 1 log)"
		awk -F, -v kib="$(<memory)" '/task-clock/ { print $1 / ($2 == "ns" ? 1e9 : 1e3), kib / 1024 }' clock
	done | sort -n | head -n 1
}

compare() { # NAME OUR-OPTIONS PERF-OPTIONS
	# shellcheck disable=SC2086  # several words
	echo "$(cost "$TOP/kcgmap" perf report $2) $(cost perf report --stdio $3)" | awk -v name="$1" -v samples="$samples" -v options="$3" \
		'{ printf "%8d  %-9s  %7.3f  %7.3f  %5.1f  %9.1f  %9.1f  %s\n", samples, name, $1, $3, $3 / $1, $2, $4, options }'
}

echo ' samples  report     ours, s  perf, s  ratio  ours, MiB  perf, MiB  options of perf'
for count; do
	"$TOP/kcgmap" perf record -e cpu-clock -c 25000 -g sh -c 'while :; do ./burn w.bench 1000; done' &>log &
	# A sample with this program's stack has about 95 bytes.
	until [ "$(stat -c %s perf.data 2>/dev/null || echo 0)" -gt $((count * 98)) ]; do
		kill -0 $! || die "$(tail -n 1 log)"
		sleep 0.2
	done
	kill $!
	wait $! || true
	samples=$(perf report --stats 2>/dev/null | awk '$1 == "SAMPLE" && !seen++ { print $3 }')
	[ "$("$TOP/kcgmap" perf report -o json 2>log | jq '.events[0].samples')" = "$samples" ] ||
		die "perf has $samples samples, and kcgmap doesn't"
	compare table '' '--sort cgroup'
	compare table '' '--sort cgroup --no-children -g none'
	compare symbols --symbols '--sort cgroup,sym'
	compare folded '-o folded' '--sort cgroup,sym'
	rm perf.data*
done
