#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Names and stacks of awkward programs: stripped ones, JIT code that moves, and who gets to parse them.
# shellcheck disable=SC2016,SC2317  # the recorded shells expand these; check calls the functions
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"
# shellcheck source=tests/symbols/lib.sh
. "$TESTS/symbols/lib.sh"

start_on_host 'awkward programs'

# Each comm with the names of its generated code.
jit_names() { # <FOLDED
	sed -nE 's/^([^;]*;){3}(w\.[a-z]+);(first|second|third|freed|replaced|neighbour|other|inherited|own) .*/\2 \3/p' |
		sort -u | xargs
}

record_jit() { # MODE MS
	record "./odd $*"
	jq -r 'select(.type == "file").path' perf.data.kcgmap | grep '^/tmp/perf-' | xargs -r rm -f
}

check_jit() {
	record_jit reuse 400
	check_eq 'code at a reused address has the name that was true then' \
		'w.first first w.second second w.third third' "$(report | jit_names)"
	record_jit overlap 150
	check_match 'a line that was replaced never comes back' '^\[perf-[0-9]+\.map\]$' "$(report | hottest)"
	record_jit snapshots 300
	check_eq 'what ran between two maps that differ has no name' 'w.other other' \
		"$(report | jit_names | sed 's/^w.first first //')"
	check_match 'and the report says why' 'perf-[0-9]+\.map \(address reused\)' "$(<report.log)"
	record_jit gaps 300
	check_eq 'nor has what ran at an address that only one of them lists' 'w.other other' \
		"$(report | jit_names | sed 's/^w.first first //')"
	record_jit late 200
	check_eq 'a line says nothing of the time before it was written' 'w.second second' "$(report | jit_names)"
	record_jit buffered 400
	check_eq 'nor a map, of the time since its last lines got stuck in a buffer' 'w.first first' "$(report | jit_names)"
	record_jit exec 400
	check_eq 'the code of a map ends with its program' 'w.first first' "$(report | jit_names)"
	record_jit orphan 300
	check_no_match "an orphan doesn't have the code of the process that adopts it" 'other' "$(report | jit_names).."
	record_jit fork 400
	check_eq "a child has its parent's code until it lists its own" 'w.inherited inherited w.own own' \
		"$(report | jit_names)"
}

# Records a process that has been running for a while.
record_running() { # MODE
	local pid

	./odd "$1" 600000 &
	pid=$!
	await 20 sh -c "grep -q '^w\.' /proc/$pid/task/*/comm"
	record 'sleep 0.4' -t "$(grep -l '^w\.' "/proc/$pid"/task/*/comm | cut -d/ -f5)"
	kill "$pid"
}

check_memory() {
	record './odd move 200'
	check_eq 'code that is moved to anonymous memory keeps its names' moved_work "$(report | hottest)"
	record_running move
	check_eq 'also if that was before the recording' moved_work "$(report | hottest)"
	record_running leaderless
	check_eq 'a process whose first thread has ended has names' moved_work "$(report | hottest)"
}

check_stacks() {
	record './odd stubs 200; :' --call-graph dwarf
	check_share 'stacks are whole through a stub of the PLT, and through a signal' 95 w.stubs \
		'^w.stubs;_start;.*;main;.*;handle;call_stub;\[plt\] ' < <(report)
	check_no_match 'so nothing is said to be broken' 'broken' "$(cat report.log; echo .)"

	record './odd deep 200' -g
	report >/dev/null
	check_match 'without frame pointers, the report says that stacks are broken, and what helps' \
		'stacks are broken in [^ ]+ \((9.|100)%\): .* record with --call-graph dwarf' "$(<report.log)"
	check_match 'so does the flame graph' 'stacks are broken in [^<]*<tspan[^<]* --call-graph dwarf' \
		"$(kcgmap perf report -o svg 2>/dev/null)"
	record './odd deep 200' --call-graph dwarf
	says 'a copy that is too short has its own remedy' 0 'broken in .* --call-graph dwarf,65528' kcgmap perf report

	printf '%s\n' '[call-graph]' 'record-mode = dwarf' 'dump-size = 32768' >.perfconfig
	record 'cp odd gone; ./gone deep 200; rm gone; sleep 0.3' -g
	rm .perfconfig
	check_share "perf's configuration can choose how -g works" 100 w.deep '^w.deep;_start;' < <(report)

	record 'a/server w.a 200' -g
	report >/dev/null
	check_no_match 'stacks with frame pointers are not called broken' 'broken' "$(cat report.log; echo .)"
}

# The server of build a in a new folder, after objcopy with these options.
variant() { # FOLDER OPTION...
	mkdir -p "$1"
	cp a/libwork.so "$1"
	objcopy "${@:2}" "${FROM:-a}/server" "$1/server"
}

check_stripped() {
	objcopy --only-keep-debug a/server whole
	objcopy -S -K a_inner -K a_outer -K main whole mini
	xz mini
	variant mini-debuginfo --strip-all --add-section .gnu_debugdata=mini.xz
	mkdir -p self/.debug
	cp whole self/.debug/server
	variant self --strip-all --add-gnu-debuglink=self/.debug/server
	build_server a no-id -Wl,--build-id=none
	mkdir crc
	objcopy --only-keep-debug no-id/server crc/symbols
	FROM=no-id variant crc --strip-all --add-gnu-debuglink=crc/symbols
	cp -r crc wrong
	objcopy --redefine-sym a_inner=b_inner wrong/symbols
	record 'for v in mini-debuginfo self crc wrong; do $v/server w.a-${v%-*} 150; rm -r $v; done' -g
	check_eq 'MiniDebugInfo and debug links give names, unless the checksum differs' \
		"$(named w.a-{crc,mini,self})"$'\nw.a-wrong: [server+] a_library' "$(report | functions)"
}

check_long_names() {
	local folded

	variant long --redefine-sym "a_inner=_ZN4grid6SolverIJ$(printf '6Tag%03d' {1..200})EE4stepEv" \
		--redefine-sym "a_outer=_ZN4grid6SolverIJ$(printf '17Argument%09d' {1..600})EE3runEv"
	record 'long/server w.a 150' -g
	folded=$(report)
	check_match 'a C++ name of 1,400 bytes is demangled' ';grid::Solver<Tag001, [^;.]*Tag200>::step ' "$folded"
	check_match 'one of 11,000 keeps its start and its end' \
		';grid::Solver<Argument000000001, [^;]*\.\.\.[^;]*Argument000000600>::run;' "$folded"
	variant slow --redefine-sym a_inner=_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE
	record 'slow/server w.a 150' -g
	check_match "one that would take for ever stays as it is" ';a_outer;_RNvC1a1bINv[^;]* [0-9]+' \
		"$(timeout 60 kcgmap perf report -o folded 2>/dev/null)"
}

check_go() {
	go build -ldflags='-s -w' -o spin "$TESTS/symbols/spin.go"
	record './spin; rm spin' --call-graph dwarf
	check_share 'a stripped Go program has names and whole stacks' 90 spin \
		'^spin;runtime.goexit;runtime.main;main.main;main.middle;main.leaf ' < <(report)
}

find_parser() {
	PARSER=$(pgrep -x -P "$(pgrep -x -P "$RECORDER" kcgmap-symbols)" kcgmap-parser)
}

check_parser() {
	local status

	rm -f perf.data* go
	"${recorder[@]}" -g sh -c 'until test -e go; do sleep 0.1; done; a/server w.a 150' &>record.log &
	RECORDER=$!
	check 'files are parsed by a process of their own' await 20 find_parser
	await 20 test -e perf.data.kcgmap
	status=$(<"/proc/$PARSER/status")
	check_no_match "which is not root's" $'\nUid:[^\n]*\t0[\t\n]' "$status"
	check_match 'has no capability' $'CapInh:\t0{16}\nCapPrm:\t0{16}\nCapEff:\t0{16}\n.*CapAmb:\t0{16}' "$status"
	check_match 'and has a filter on its system calls' $'NoNewPrivs:\t1\nSeccomp:\t2' "$status"
	kill -KILL "$PARSER"
	touch go
	wait "$RECORDER"
	check_eq 'when it dies, another takes over' "$(named w.a)" "$(report | functions)"
}

# Together the two hangs last longer than the recorder would wait in silence.
check_hangs() {
	local start=$SECONDS

	cc -D_GNU_SOURCE -shared -fPIC -o hang.so "$TESTS/symbols/hang.c"
	install -m 1755 /bin/sleep hangs1
	install -m 1755 /bin/sleep hangs2
	LD_PRELOAD=$PWD/hang.so record './hangs1 30 & ./hangs2 30 & a/server w.a 150' -g -B
	check 'the parser has hung twice' test $((SECONDS - start)) -gt 30
	check "and another program's names are kept" grep -q a_inner perf.data.kcgmap
}

cc -D_GNU_SOURCE -Wl,-z,lazy -O1 -fomit-frame-pointer -fno-builtin -fno-pie -no-pie -pthread \
	-o odd "$TESTS/symbols/odd.c"
build_server a a
[ $# -gt 0 ] || set -- jit memory stacks stripped long_names go parser
for part; do
	"check_$part"
done
finish
