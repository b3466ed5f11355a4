#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The formats of report --waiting, on a kept recording that tests/node/cases/perf-why.sh made.
# Meanwhile the starved pod's schedstat grew by 1.094 s of running and 7.128 s of waiting.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
xz -dc "$TESTS/fixtures/perf/waiting.data.xz" >perf.data
cp "$TESTS/fixtures/perf/waiting.data.kcgmap" perf.data.kcgmap

report() {
	kcgmap perf report --waiting "$@" 2>log
}

check_match 'a starved pod has the times of its schedstat, and names its neighbour' \
	'starved-node1 +1\.0[89][0-9] +7\.1[23][0-9] +0\.000 +[0-9. ]+shop/hog-node1 9[0-9]%' "$(report)"
check_eq "a throttled pod's wait is its own" '[true,[]]' \
	"$(report -o json --pod limited-node1 | jq -c '.rows[] | [.runnable_ns > 9e9 and .throttled_ns == .runnable_ns, .behind]')"
check_eq "a thread's states add up to the recording" '[100]' "$(report -o json -n shop | jq -c '.duration_ns as $all |
	[.rows[] | 100 * (.running_ns + .runnable_ns + .blocked_ns) / $all | round] | unique')"
check_eq "so do those of one whose first event is a migration" 100 "$(report -o json --by comm | jq '.duration_ns as $all |
	.rows[] | select(.comm == "kworker/u8:0") | 100 * (.running_ns + .runnable_ns + .blocked_ns) / $all | round')"
check_eq 'a filter keeps whom a pod waits for, by the same keys' '["pod","w.hog"]' \
	"$(report -o json --pod starved-node1 --by comm | jq -c '.rows[].behind[0] | [.kind, .comm]')"
check_match 'CSV has the same' $'^kind,namespace,pod,running_ns,[a-z_,]*,behind\npod,shop,starved-node1,108[0-9]*,71' \
	"$(report -o csv --pod starved-node1)"
jq -c 'select(.type != "limits")' perf.data.kcgmap >unwatched
check_eq 'where limits were out of sight, nobody is blamed' '[]' \
	"$(report -o json --labels unwatched | jq -c '[.rows[].behind[]]')"
check 'and the report says so' grep -q 'no wait is blamed' log

blocked=$(report -o json --pod sleeper-node1 | jq '.rows[].blocked_ns')
report -o folded --pod sleeper-node1 >stacks
report -o pprof --pod sleeper-node1 >profile.gz
check_eq 'stacks are weighed by their blocked time' "$blocked $blocked" \
	"$(samples <stacks) $(report -o svg --pod sleeper-node1 | sed -n 's/.*data-count="\([0-9]*\)" data-depth="0".*/\1/p')"
check_eq 'the long sleep has its share' 94 "$((100 * $(samples ';fetch_prices;' <stacks) / $(samples ';main;' <stacks)))"
check_match 'in pprof too' 'Type: blocked.* 8560\.[0-9]+ms [^a-z]* fetch_prices' "$(go tool pprof -top profile.gz 2>&1)"

for format in folded svg pprof; do
	report -o $format --pod limited-node1 >none
	check_match "$format: a pod that never sleeps has no stacks, which is no error" '^0 .*none of these threads slept' "$? $(<log)"
done

says 'it needs its own recording' 1 "record with 'kcgmap perf record --waiting'" \
	kcgmap perf report -f -i "$TESTS/fixtures/perf/format-1.data" --waiting
says 'which is of all pods' 2 'record all pods' kcgmap perf record --waiting --pod web true
says 'of all CPUs' 2 'all pods and CPUs' kcgmap perf record --waiting -C 0 true
says 'and of all switches' 2 'leave out -F' kcgmap perf record --waiting -F 99 true
finish
