#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# tests/run counts truthfully. With the argument "guests", also when a guest goes wrong.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

plan=$(mktemp)
trap 'rm -f "$plan"' EXIT

expect() { # NAME LAST-LINE-AND-STATUS WHERE ACTS...
	local acts

	for acts in "${@:4}"; do
		echo "test | $3 | SETTING=value fixtures/runner/act.sh $acts"
	done >"$plan"
	output=$("$TESTS/run" -f "$plan" 2>&1)
	check_eq "$1" "$2" "${output##*$'\n'}: $?" || note "$output"
}

if [ "${1:-}" = guests ]; then
	expect 'a warning fails, even if the log is cleared' '1 passed, 1 failed: 1' 'vm 6.12' 'pass warn'
	expect 'a trap on a breakpoint fails' '1 passed, 1 failed: 1' 'vm 6.12' 'pass trap'
	expect 'a busy guest survives the patching of its kernel' '1 passed, 0 failed: 0' 'vm 6.12 -t 120' 'patch pass'
	expect 'a tainted kernel fails' '1 passed, 1 failed: 1' 'vm 6.12' 'pass taint'
	expect 'a dead guest fails, as do the tests it cut off' '0 passed, 3 failed: 1' 'vm 6.12' die pass
	expect 'a hung guest fails' '0 passed, 2 failed: 1' 'vm 6.12 -t 10' hang
	finish
fi

expect 'passes add up' '3 passed, 0 failed: 0' host 'pass pass finish' setting
expect 'failures add up, and the run goes on' '1 passed, 2 failed: 1' host 'fail differ finish' pass
expect 'a failure counts whatever the status' '0 passed, 1 failed: 1' host fail
expect 'a crash after a pass fails' '1 passed, 1 failed: 1' host 'pass crash'
expect 'a crash under a check fails it, whatever the output' '0 passed, 5 failed: 1' host \
	'crash-alone crash-piped crash-twice crash-in-diff crash-negated'
expect 'and no later check' '1 passed, 1 failed: 1' host 'crash-piped pass finish'
expect 'a crash between checks fails the next, or finish' '1 passed, 2 failed: 1' host \
	'crash-in-background pass pass crash-unchecked finish'
expect 'a missing command is as bad' '0 passed, 1 failed: 1' host no-command
expect 'SIGKILL and SIGPIPE are no crashes' '1 passed, 0 failed: 0' host 'killed finish'
expect 'a silent test fails' '1 passed, 1 failed: 1' host nothing pass
expect 'finish fails without a result' '0 passed, 1 failed: 1' host finish
expect 'a skip is not a pass' '1 passed, 0 failed: 0' host 'pass skip cmocka-skip'
check_match 'the summary counts skips' $'\n2 skipped; ' "$output"
expect 'a run of only skips fails' '0 passed, 1 failed: 1' host skip
expect 'an empty plan fails' '0 passed, 1 failed: 1' host
expect 'a wrong place is refused' "run: $plan: no such place:  moon : 125" moon pass
finish
