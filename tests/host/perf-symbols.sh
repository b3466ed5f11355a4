#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: perf-symbols.sh [more]
# Function names, on this test's own children: which file they come from, and why some are missing.
# shellcheck disable=SC2016,SC2317  # the recorded shells expand these; check calls the functions
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"
# shellcheck source=tests/symbols/lib.sh
. "$TESTS/symbols/lib.sh"

start_on_host symbols

check_names() { # NAME COMM...
	check_eq "$1" "$(named "${@:2}")" "$(report | functions)"
}

check_lack() { # NAME REGEX
	report >/dev/null
	check_match "$1" "no function name for [0-9.]+% of [0-9]+ samples:.* [0-9.]+% in $2" "$(<report.log)"
}

check_builds() { # OPTION...
	record 'for b in a c b d; do cp -r $b app; app/server w.$b 150; rm -r app; done' -g "$@"
	check_eq "four builds at one path, two without a build id, all deleted${1:+ ($*)}" \
		"$(named w.{a,b,c,d})" "$(report -e cpu-clock | functions)"
}

# Each of these lays the data file out in another way.
check_layouts() {
	check_builds -z
	check_builds --threads
	check_builds --buildid-mmap
	check_builds -e page-faults/call-graph=no/u
	check_builds -e '{page-faults,minor-faults}:uS'
	# Only new kernels and perfs have this one. PATH may lead to such a perf.
	if perf record -NB -e cpu-clock:u --call-graph fp,defer -o probe true &>/dev/null &&
		perf evlist -v -i probe | grep -q defer_callchain; then
		check_builds --call-graph fp,defer
	fi
}

check_files() {
	check_builds
	cp -rp c app
	record 'app/server w.c 150; cp -p d/* app; app/server w.d 150' -g
	check_names 'a program that is overwritten in place between two runs' w.c w.d
	rm -r app
	check_eq 'only sampled functions are kept' 'd_inner' \
		"$(record 'd/server w.d 100'; grep -oE 'd_inner|"(generate|malloc_trim)"' perf.data.kcgmap)"
	record 'a/server w.a-jit 150 jit & echo $! >pid; wait' -g
	rm "/tmp/perf-$(<pid).map"
	check_names "JIT code has its map's latest name" w.a-jit
}

check_unwinding() {
	local build

	build_server e e -fomit-frame-pointer
	build_server f f -Wl,--build-id=none -fno-asynchronous-unwind-tables
	record 'for b in e f; do mv $b app; app/server w.$b 150; rm -r app; done' --call-graph dwarf -F 499
	check_names '--call-graph dwarf: two builds at one path, both deleted' w.e w.f
	for build in 'e without frame pointers' 'f with nothing but frame pointers'; do
		check_match "stacks are whole ${build#* }" \
			";w\.${build%% *};_start;[^; ]*;[^; ]*;main;._outer;._library " "$(report)"
	done
}

check_running() {
	local pid file

	cp -r c app
	app/server w.c 600000 &
	pid=$!
	await 20 grep -q w.c "/proc/$pid/comm"
	record 'sleep 0.5; rm -r app' -g -p "$pid"
	check_names 'a process that was running, whose files are deleted meanwhile' w.c
	kill "$pid"
	cp -r d app
	"${recorder[@]}" -g -o parts --switch-output app/server w.d 600000 &>record.log &
	await 20 pgrep -x w.d
	sleep 0.5
	kill -USR2 $!
	check 'with --switch-output, a file gets its symbols when it is finished' \
		await 20 grep -q d_inner parts.kcgmap
	sleep 0.5
	kill $!
	wait 2>/dev/null
	rm -r app
	check_eq 'and each file has its own' "$(named w.d w.d)" \
		"$(for file in parts.*[0-9]; do report -i "$file" | functions; done)"
}

check_twins() {
	mkdir -p stripped "symfs$work" "wrong$work"
	cp a/* stripped
	strip stripped/server
	record 'stripped/server w.a 200' -g
	check_eq 'a stripped program has no names' 'w.a: [server+] a_library' "$(report | functions)"
	check_match 'but each function has its address' "$(nm a/server | awk '{ sub(/^0+/, "", $1); at[$3] = $1 } END {
		printf ";.server.0x%s.;.server.0x%s.;.server.0x%s. ", at["main"], at["a_outer"], at["a_inner"] }')" "$(report)"
	check_lack 'and the report says so' "$work/stripped/server \(stripped\)"
	says 'a table without functions says it in one line' 0 \
		'functions lack names in [^ ]+ \([0-9]+%, stripped\); --symbols' kcgmap perf report
	cp -r a "symfs$work/stripped"
	cp -r b "wrong$work/stripped"
	check_eq '--symfs brings its unstripped build' "$(named w.a)" "$(report --symfs symfs | functions)"
	check_eq 'but no other build' 'w.a: [server+] a_library' "$(report --symfs wrong | functions)"
	check_match '--inline adds what was inlined' ';a_outer;a_inner;a_inlined [0-9]' \
		"$(report --symfs symfs --inline)"
	objcopy --only-keep-debug a/server stripped/symbols
	objcopy --add-gnu-debuglink=stripped/symbols stripped/server
	record 'stripped/server w.a 200' -g
	rm -r stripped
	check_names 'debugging symbols beside a program are used' w.a

	record 'a/server w.a 200' -g --no-symbols
	check_eq '--no-symbols keeps none' end "$(jq -r '.type | select(. == "file" or . == "end")' perf.data.kcgmap)"
	check_names 'and the report finds them on this machine' w.a
	check_match 'with what was inlined' ';a_outer;a_inner;a_inlined [0-9]' "$(report --inline)"
	sed -i 's/"boot_id":"/&other/' perf.data.kcgmap
	check_names 'and on another, by build id' w.a
	record 'c/server w.c 200' -g --no-symbols
	sed -i 's/"boot_id":"/&other/' perf.data.kcgmap
	check_eq 'but not by path alone' 'w.c: [libwork.so] [server]' "$(report | functions)"
	check_eq 'unless --symfs vouches for it' "$(named w.c)" "$(report --symfs / | functions)"
}

check_formats() {
	local id raw

	cp -r a mangled
	objcopy --redefine-sym a_inner=_ZN4shop4Cart3addEi \
		--redefine-sym a_outer=_ZN4shop5serve17h0123456789abcdefE mangled/server
	record 'mangled/server w.a 200' -g
	check_match 'C++ and Rust names are demangled' ';main;shop::serve;shop::Cart::add ' "$(report)"
	kcgmap perf report -o pprof >profile.gz 2>/dev/null
	raw=$(go tool pprof -raw profile.gz 2>&1)
	id=$(readelf -n a/server | awk '/Build ID/ { print $3 }')
	check_match 'pprof has a period, and types for profile stores' \
		$'PeriodType: cpu nanoseconds\nPeriod: 1001001\n.*samples/count cpu/nanoseconds' "$raw"
	check_match 'and mappings with build ids' "0x[0-9a-f]{5,}/0x[0-9a-f]{5,}/0x1000 $work/mangled/server $id" "$raw"
	check_eq "and addresses, which lead to the functions in the file" a_inner "$(
		read -r _ address mapping _ < <(grep -m1 Cart::add <<<"$raw")
		IFS=' /' read -r _ start _ offset _ < <(grep "^${mapping#M=}: " <<<"$raw")
		addr2line -fie a/server "$(printf %x $((address - start + offset)))" | grep -x a_inner)"
}

# The kernel lets an unprivileged user sample it only on some machines.
check_kernel() {
	local busy='dd if=/dev/zero of=/dev/null bs=1M count=3000' name

	record "$busy" -e cpu-clock:k
	name=$(perf script -i perf.data -F ip,sym | awk '$1 ~ /^ffff/ { n[$2]++ } END { for (s in n) print n[s], s }' |
		sort -n | tail -n 1)
	if [[ ! $name =~ ^[0-9]+\ [a-z_] ]]; then
		skip 'kernel symbols' 'the kernel may not be sampled here'
		return
	fi
	sed -i 's/"boot_id":"/&other/' perf.data.kcgmap
	check_match "the kernel's busiest function is perf's, on any machine" ";${name#* } ${name% *}"$'(\n|$)' \
		"$(report -e cpu-clock:k)"
	# As after another boot, the kernel is somewhere else.
	sed -E "s/^ffffffff/ffffff00/; s/ ${name#* }\$/ from_kallsyms/" /proc/kallsyms >kallsyms
	check_match '--kallsyms names it otherwise' ';from_kallsyms [0-9]' "$(report -e cpu-clock:k --kallsyms kallsyms)"
	printf '%s\n' '.globl _text, _stext' '.type from_vmlinux, @function' '_text: _stext: from_vmlinux: ret' \
		'.size from_vmlinux, 0x10000000' >vmlinux.s
	cc -nostdlib -static -Wl,-e,_text,--build-id=none -o vmlinux vmlinux.s
	check_match 'so does --vmlinux' ';from_vmlinux [0-9]' "$(report -e cpu-clock:k --vmlinux vmlinux)"
	says "another kernel's image is refused" 1 'but the recorded kernel has' kcgmap perf report --vmlinux a/server
	says 'so is a missing file' 1 'nonesuch: No such file' kcgmap perf report --kallsyms nonesuch
}

# Starts a recording and waits until it has samples on disk. Sets RECORDER and PERF_PID.
start_recording() { # OPTION...
	rm -rf perf.data*
	"${recorder[@]}" -g -m 8 "$@" a/server w.a 600000 &>record.log &
	RECORDER=$!
	await 30 has_samples
	PERF_PID=$(pgrep -P "$RECORDER" | tail -n 1)
	SERVER=$(pgrep -P "$PERF_PID")
}

# Perf's first write may hold a single sample, and a test cuts the last one off. So this asks for
# ten in each function that the checks expect.
has_samples() {
	local folded

	[ -s perf.data.kcgmap ] && folded=$(report) &&
		grep -qE ';a_inner [0-9]{2,}$' <<<"$folded" && grep -qE ';a_library [0-9]{2,}$' <<<"$folded"
}

check_cut_short() {
	local options sum

	for options in '' -z; do
		# shellcheck disable=SC2086  # may be no word
		start_recording $options
		kill -KILL "$PERF_PID" "$SERVER"
		wait "$RECORDER" 2>/dev/null
		sum=$(cksum perf.data)
		check_names "perf${options:+ $options} was killed: the samples have their names" w.a
		check_match 'there is a warning' 'perf.data is unfinished' "$(<report.log)"
		check_eq "and the user's file is as it was" "$sum" "$(cksum perf.data)"
	done
	start_recording
	kill -STOP "$PERF_PID"
	kill -KILL "$RECORDER" "$PERF_PID" "$SERVER"
	wait "$RECORDER" 2>/dev/null
	truncate -s -13 perf.data
	check_names 'the recorder was killed too, within a record: the files are still here' w.a
	check_match 'and it says so' 'no symbols were kept' "$(<report.log)"
	sed -i 's/"boot_id":"/&other/' perf.data.kcgmap
	mv a moved
	check_eq 'elsewhere the names are left out' 'w.a: [libwork.so] [server]' "$(report | functions)"
	mv moved a

	start_recording
	kill "$(pgrep -P "$RECORDER" -x kcgmap-symbols)" "$RECORDER"
	wait "$RECORDER" 2>/dev/null
	check 'a SIGTERM for all of kcgmap still keeps the symbols' grep -q a_library perf.data.kcgmap

	start_recording
	kill -KILL "$(pgrep -P "$RECORDER" -x kcgmap-symbols)"
	kill "$RECORDER"
	wait "$RECORDER" 2>/dev/null
	check_match 'the recording outlives the process that keeps symbols' 'has died.*"type":"end"' \
		"$(cat record.log perf.data.kcgmap)"
}

# Runs SCRIPT as pid 1 of a container whose root is an overlay, with a /tmp that goes with it.
cat >container <<'END'
#!/bin/sh
exec unshare -rmpf sh -c 'mount -t overlay -o "lowerdir=$1:base" image root && mount -t tmpfs tmp root/tmp &&
	mount -t proc proc root/proc && PATH=/bin:/usr/sbin:$PATH chroot root sh -c "$2"; :' - "$@"
END
chmod +x container

check_containers() {
	local jit='exec /app/server w.a-jit 400 jit' build

	add_userland base a/server
	for build in a b c d; do
		mkdir -p root "image-$build"
		cp -r "$build" "image-$build/app"
	done
	if ! ./container image-a '/app/server w.a 1' 2>/dev/null; then
		skip 'containers' 'a user may not mount an overlay here'
		return
	fi
	record 'for b in a b c; do ./container image-$b "/app/server w.$b 150" & done; wait
		./container image-d "for i in 1 2 3 4 5 6 7 8 9 0; do /app/server w.d-short 5; done; sleep 0.2"
		./container image-a "exec /app/server w.a-jit 300 jit"' -g
	check_names 'containers with other builds at one path, brief copies and JIT code' w.{a,b,c,d-short,a-jit}

	echo '0 ffffffff outside_jitted' >outside
	for trap in "ln -s $work/outside" 'ln -s ../../outside' mkfifo 'truncate -s 1000G' 'touch -d 2001-01-01'; do
		record "./container image-a '$trap /tmp/perf-\$\$.map; $jit'" -g
		check_eq "a JIT map made by ${trap/$work/} gives no name" 'w.a-jit: [perf.map] a_outer' "$(report | functions)"
		case $trap in
		truncate*) check_lack 'it is too big' '/tmp/perf-[0-9]+.map \(too many symbols\)' ;;
		*) check_lack 'it is no map' '/tmp/perf-[0-9]+.map \(no JIT map\)' ;;
		esac
	done
}

check_huge_table() {
	local index offset

	cp -r a huge
	index=$(readelf -SW a/server | sed -n 's/^ *\[ *\([0-9]*\)\] .symtab.*/\1/p')
	offset=$(readelf -h a/server | awk '/Start of section headers/ { print $5 }')
	# The fifth byte of the section's size.
	printf '\030' | dd of=huge/server bs=1 seek=$((offset + index * 64 + 36)) conv=notrunc status=none
	truncate -s 200G huge/server
	record 'huge/server w.a 200' -g -B
	check_lack 'a symbol table of 96 GiB is not read' "$work/huge/server \(too many symbols\)"
}

build_server a a -g
build_server b b
build_server c c -Wl,--build-id=none
build_server d d -Wl,--build-id=none
parts=(files unwinding twins formats kernel cut_short)
[ "${1-}" != more ] || parts=(layouts running containers huge_table)
for part in "${parts[@]}"; do
	"check_$part"
done
finish
