#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: symbols-cost.sh [ROUNDS]
# A benchmark: the processor time of 30 s recordings of the loaded node, by plain perf and by kcgmap
# without and with symbols. Each starts with an empty home folder. perf's time varies from run to run
# by more than symbols may cost, so it is taken out of kcgmap's before the two are compared. A busy
# host only ever slows a run, so each of the three counts with its fastest.
# shellcheck disable=SC2317  # measure is called through check
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

TARGET_PERCENT=15

measure() { # NAME COMMAND...
	local TIMEFORMAT="$1 %U %S"

	rm -rf home perf.data*
	mkdir home
	{ time HOME=$PWD/home PERF=$PWD/timed-perf NAME=$1 "${@:2}" -a -g -F 99 -- sleep 30 2>&1; } 2>>seconds
}

cd /tmp || exit
cat >timed-perf <<'END'
#!/bin/bash
TIMEFORMAT="perf-$NAME %U %S"
{ time perf "$@" 2>&3; } 3>&2 2>>seconds
END
chmod +x timed-perf
load_module
start_daemon
load
for _ in $(seq "${1:-5}"); do
	check 'plain perf records' measure plain perf record
	check 'so does kcgmap without symbols' measure without kcgmap perf record --no-symbols
	check 'and with them' measure with kcgmap perf record
done
check "which it has kept, a pod's and the kubelet's" grep -qzE '"insert".*"runtime\.|"runtime\..*"insert"' perf.data.kcgmap
unload
stop_daemon
cp perf.data perf.data.kcgmap /share
note "$(awk '{ print $1, $2 + $3, "s" }' seconds)" "$(wc -c perf.data perf.data.kcgmap)"
percent=$(awk '$1 ~ /^perf-/ { perf = $2 + $3; next }
	{ own = $2 + $3 - perf; perf = 0 } !($1 in least) || own < least[$1] { least[$1] = own }
	END { printf "%.1f", 100 * (least["with"] - least["without"]) / least["plain"] }' seconds)
check "keeping symbols adds $percent% of the time of plain perf, and may add $TARGET_PERCENT%" \
	awk "BEGIN { exit !($percent > 0 && $percent <= $TARGET_PERCENT) }"
finish
