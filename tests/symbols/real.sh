#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/symbols/real.sh [PROGRAM...]
#
# Holds the recipes of docs/symbols.md to Debian's programs, stripped as they ship. Each runs in a
# container of its own, which has gone when the recording ends.
# shellcheck disable=SC2016,SC2317  # the containers' shells expand these; the loop calls the functions
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"
# shellcheck source=tests/symbols/lib.sh
. "$TESTS/symbols/lib.sh"

start_on_host 'real programs'
read -ra OPTIONS < <(documented_options)
JDK=/usr/lib/jvm/java-17-openjdk-amd64/bin
# Debian's C library has no symbols for the two functions that start a thread.
THREAD='\[libc\.so\.6\+0x[0-9a-f]+\];\[libc\.so\.6\+0x[0-9a-f]+\];([^[]|\[[^l]|\[lib[^c])'
ROOT="^[^;]*;((_start|\[[^;]*\]);__libc_start_main[; ]|\[ld-linux[^;]*\];\[ld-linux|$THREAD)"
NAMED=';([^[;][^;]*|\[plt\]|\[vdso\]) [0-9]+$'
PLACED=';([^[;][^;]*|\[plt\]|\[vdso\]|\[[^;]*\+0x[0-9a-f]+\]) [0-9]+$'

mkdir -p root extra
cp -r "$TESTS/symbols/work" extra/work
cat >container <<'END'
#!/bin/sh
exec unshare -rmnpf sh -ec 'mount -t overlay -o "lowerdir=extra:$1" image root; mount -t tmpfs tmp root/tmp
	mount -t proc proc root/proc; mount --rbind /dev root/dev
	PATH=/bin:/usr/sbin:$PATH chroot root sh /work/start' - "$@"
END
chmod +x container

# Records SCRIPT in a container of the Debian release, and leaves the stacks in the file "folded".
# The empty --symfs keeps out the debugging symbols that this machine may have.
profile() { # RELEASE SCRIPT [OPTION...]
	local image

	image=$("$TESTS/symbols/images.sh" "$1") || fail "Debian's $1 can be downloaded" || finish
	echo "$2" >extra/work/start
	[ $# -gt 2 ] || set -- "$@" "${OPTIONS[@]}"
	record "./container ${LAYER-}$image; sleep 0.5" -F 299 "${@:3}"
	report --symfs root >folded
}

check_program() { # NAME COMM-REGEX LEAF-REGEX
	check_share "$1: stacks reach their root" 95 "$2" "$ROOT" <folded
	if [ "$3" = "$NAMED" ]; then
		check_share "$1: leaves have a name" 98 "$2" "$3" <folded
	else
		check_share "$1: leaves have a name or an offset" 99 "$2" "$3" <folded
	fi
}

check_redis() {
	profile bookworm 'redis-server --port 0 --unixsocket /tmp/redis --save "" &
		until test -e /tmp/redis; do sleep 0.1; done
		redis-benchmark -q -s /tmp/redis -n 300000 -P 32 -r 10000 -t set,get,lpush,sadd,zadd,hset'
	check_program redis redis-server "$PLACED"
}

check_nginx() {
	profile bookworm 'nginx -e stderr -c /work/nginx.conf &
		until test -e /tmp/http; do sleep 0.1; done
		python3 /work/client.py /tmp/http 600'
	check_program nginx nginx "$PLACED"
}

check_python() {
	profile bookworm 'python3 /work/work.py 2'
	check_program 'Python 3.11' python3 "$PLACED"
	profile trixie 'python3 -X perf /work/work.py 2'
	check_program 'Python 3.13 with -X perf' python3 "$PLACED"
	check_share "and its own functions are in them, a forked worker's too" 90 python3 \
		';py::<module>:/work/work.py;.*;py::serve:/work/work.py;' <folded
}

# Debian's Node has no symbols for its private functions. Node's own builds and conda-forge's do.
check_node() {
	local flags='--perf-basic-prof --interpreted-frames-native-stack /work/work.js 10'

	profile bookworm "cd /tmp; node $flags"
	check_program "Debian's Node" node "$PLACED"
	check_share "its JavaScript and V8's own routines have names" 90 node ';Builtin:JSEntry;.*work\.js' <folded
	note "$(grep ';node;' folded | samples "$NAMED") of its leaves have a name"
	use_conda 'Node with symbols' nodejs || return
	LAYER=$CONDA: profile bookworm "cd /tmp; /env/bin/node $flags" -F 999 "${OPTIONS[@]}"
	check_program 'Node with symbols' 'node[^;]*|MainThread' "$NAMED"
}

check_churn() {
	local reused

	profile bookworm 'cd /tmp; node --expose-gc --no-turbo-inlining --perf-basic-prof /work/churn.js' -g
	reused=$(jq -s '[.[] | select(.type == "file").functions[] | select(.[2] | test("_work"))]
		| group_by(.[0]) | map(select(map(.[2]) | unique | length > 1)) | length' perf.data.kcgmap)
	check "V8 has put several functions at $reused addresses" test "$reused" -gt 0
	check_eq 'no sample has the name of another' '' \
		"$(sed -nE 's/.*;w\.(.);.*[*~^ ](.)_work.*/\1 \2/p' folded | awk '$1 != $2' | sort -u)"
	check_share 'and most have their own' 80 'w\..' '_work' <folded
}

find_java() { # ANCESTOR
	local child

	pgrep -P "$1" -x java && return
	child=$(pgrep -P "$1" -n) && find_java "$child"
}

# The JVM has run for a while when the recording starts.
check_java() {
	local image pid

	image=$("$TESTS/symbols/images.sh" bookworm)
	echo "$JDK/java -XX:+PreserveFramePointer /work/Work.java & pid=\$!
		until test -e /tmp/go; do sleep 0.1; done; $JDK/jcmd \$pid Compiler.perfmap; : >/tmp/first
		until test -e /tmp/stop; do sleep 0.1; done; $JDK/jcmd \$pid Compiler.perfmap" >extra/work/start
	./container "$image" &>java.log &
	pid=$(await 20 find_java $! && find_java $!)
	await 120 awk '{ exit $14 < 1000 }' "/proc/$pid/stat"
	touch "/proc/$pid/root/tmp/go"
	await 60 test -e "/proc/$pid/root/tmp/first"
	record "sleep 3; touch /proc/$pid/root/tmp/stop; while test -e /proc/$pid; do sleep 0.1; done" \
		-F 299 -p "$pid" "${OPTIONS[@]}"
	wait
	report --symfs root >folded
	check_program Java '[^;]*' "$NAMED"
	check_share "and the program's methods are in them" 50 java 'Work\.main' <folded
}

check_go() {
	local ROOT='^work;runtime\.(goexit|mstart|mcall|morestack|systemstack|rt0_go)[; ]'

	CGO_ENABLED=0 go build -ldflags='-s -w' -o extra/work/work extra/work/work.go
	profile bookworm /work/work
	check_program Go work "$NAMED"
	check_share "and most are whole goroutines" 70 work '^work;runtime\.goexit;' <folded
	profile bookworm /work/work -g
	check_program 'Go with -g' work "$NAMED"
}

if ! unshare -rm sh -c 'mount -t overlay -o lowerdir=extra:/usr image root' 2>/dev/null; then
	skip 'real programs' 'a user may not mount an overlay here'
	finish
fi
check_eq "the documented command copies stacks" --call-graph "${OPTIONS[0]-}"
[ $# -gt 0 ] || set -- redis nginx python node churn java go
for program; do
	"check_$program"
done
finish
