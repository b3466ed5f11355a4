#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# "kcgmap top -i" adds up the updates of several nodes.
set -u
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit

update() { # NODE JQ-FILTER
	jq -nc --arg node "$1" '{$node, seconds: 1, cpus: 2, samples: 200, idle_samples: 100, unknown_samples: 0,
		lost: 0, throttles: 0, left_out: 0, notes: {}, rows: [
		{kind: "pod", namespace: "shop", "top-owner": "Deployment/wéb", samples: 20, cpu_percent: 20},
		{kind: "host", namespace: null, "top-owner": null, samples: 80, cpu_percent: 80}]} | '"$2" >"$1.json"
}

merge() { # ARGUMENT...
	kcgmap top --by top-owner "$@" 2>&1
	echo "status $?"
}

# shellcheck disable=SC2016
update a '.rows[0] += {cpu_limit_millicpus: 250, periods: 10, throttled_periods: 9, cpu_pressure_percent: 79,
	io_pressure_percent: 0, memory_pressure_percent: 0, io_read_bytes: 2048, io_write_bytes: 0} |
	.notes["were left out"] = 3 | .left_out = 3'
update b '.seconds = 2 | .unknown_samples = 50 | .throttles = 1 | .lost = 4 | .notes["were left out"] = 4 |
	.rows[0] += {cpu_limit_millicpus: 750, periods: 20, throttled_periods: 0, cpu_pressure_percent: 1,
		io_pressure_percent: 7, memory_pressure_percent: 0, io_read_bytes: 2048, io_write_bytes: 0} |
	.rows += [.rows[0] | {kind, namespace, "top-owner": null, samples: 1, cpu_percent: 1} | ., .not_known = ["top-owner"]] |
	.rows[] |= (to_entries | reverse | from_entries)'
check_eq "use, limits and I/O add up, and the pressure is the worst" "$(
	cat <<-'END'
		# 2 nodes, 4 CPUs, 400 samples in 2.0 s, 4 lost, 25.0% unattributed, throttled: lower -F
		# 7 samples were left out
		NAMESPACE TOP-OWNER NODES CPU SAMPLES LIMIT THROTTLED CPU-WAIT IO-WAIT MEM-WAIT READ/S WRITE/S
		shop Deployment/wéb 2 40.0% 40 1 30% 79% 7% 0% 2Ki 0
		shop - 1 1.0% 1 - - - - - - -
		shop ? 1 1.0% 1 - - - - - - -
		[host] - 2 160.0% 160 - - - - - - -
		status 0
	END
)" "$(merge -i a.json -i b.json | tr -s ' ')"
check_eq "so they do in JSON" '[["a","b"],3,2,1000,4096]' "$(kcgmap top --by top-owner -i a.json -i b.json -o json |
	jq -c '[.nodes, .left_out, (.rows[0] | .nodes, .cpu_limit_millicpus, .io_read_bytes)]')"
update c .
check_match "columns that no node has are left out" $'^# node c, .*SAMPLES\n' "$(merge -i c.json)"
check_eq "a limit that one node lacks has no sum" false \
	"$(kcgmap top --by top-owner -i a.json -i c.json -o json | jq '.rows[0] | has("cpu_limit_millicpus")')"
{ printf '\xef\xbb\xbf' && jq . c.json | sed 's/$/\r/'; } >saved.json
check_eq "a file that an editor has saved gives the same" "$(merge -i c.json)" "$(merge -i saved.json)"

check_match "a node can't count twice" 'node a has been given before.*status 1' "$(merge -i a.json -i a.json)"
check_match "other keys are refused" 'no pod; give the same --by.*status 1' "$(merge -i a.json --by pod)"
check_match "so are fewer" 'more keys; give the same --by' "$(kcgmap top -i b.json --by namespace 2>&1)"
check_match "and filters" "can't be filtered.*status 2" "$(merge -i a.json -n shop)"
cat a.json b.json >two.json
head -c 100 a.json >cut.json
update negative '.samples = -1'
update odd '.rows[0].kind = 3'
for file in two cut negative odd absent; do
	check_match "$file.json is named" "^kcgmap: [^#]*$file.json.*status 1" "$(merge -i a.json -i $file.json)"
done
finish
