# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# shellcheck disable=SC2034  # work and CONDA are for the tests
# For the tests of symbols. A process that runs build B of server.c has a comm like "w.B-anything".

REAL_HOME=$HOME

build_server() { # BUILD DIR [CC-OPTION...]
	local cc=(cc -O0 -fno-omit-frame-pointer "-DBUILD=$1" "${@:3}" "$TESTS/symbols/server.c")

	mkdir -p "$2"
	# shellcheck disable=SC2016  # for the dynamic linker
	"${cc[@]}" -DLIBRARY -shared -fPIC -o "$2/libwork.so" &&
		"${cc[@]}" -o "$2/server" -L"$2" -lwork -Wl,-rpath,'$ORIGIN'
}

# Copies what the server needs of this machine, and busybox for a shell, into a root folder.
add_userland() { # ROOT SERVER
	local applet

	mkdir -p "$1"/{bin,tmp,proc}
	ldd "$2" | grep -oE '/[^ ]*(libc|ld-linux)[^ ]*' | xargs cp -L --parents -t "$1"
	cp "$(type -P busybox)" "$1/bin"
	for applet in sh cp ln mkfifo rm sleep truncate touch; do
		ln -s busybox "$1/bin/$applet"
	done
}

# For each comm, the server's functions in its stacks, and the server's files where those lack a name.
functions() { # <FOLDED
	sed 's/ [0-9]*$//' | awk -F';' '$4 ~ /^w\./ {
		for (i = 5; i <= NF; i++)
			if ($i ~ /^[a-z]+_(outer|inner|library|jitted|inlined)$|^\[(server|libwork|perf-)/) {
				sub(/-[0-9]+\.map/, ".map", $i)
				sub(/\+0x[0-9a-f]+\]/, "+]", $i)
				print $4, $i
			}
	}' | LC_ALL=C sort -u | awk '$1 != comm { printf "%s%s:", comm ? "\n" : "", $1; comm = $1 }
		{ printf " %s", $2 } END { if (comm) print "" }' | LC_ALL=C sort
}

# What functions() must print for these comms.
named() { # COMM...
	local comm build

	for comm; do
		build=${comm#w.} build=${build%%-*}
		case $comm in
		*-jit*) echo "$comm: ${build}_jitted ${build}_outer" ;;
		*) echo "$comm: ${build}_inner ${build}_library ${build}_outer" ;;
		esac
	done | LC_ALL=C sort
}

# Sets CONDA to the folder of a program from conda-forge. Without micromamba, skips the test NAME.
use_conda() { # NAME PACKAGE
	if ! type -P micromamba >/dev/null; then
		skip "$1" "$2 comes from conda-forge, and micromamba isn't installed"
		return 1
	fi
	CONDA=$(HOME=$REAL_HOME "$TESTS/symbols/images.sh" "$2") || fail "$2 can be installed from conda-forge"
}

# The options that docs/symbols.md gives for whole stacks.
documented_options() {
	grep -m1 -oE -- '--call-graph [a-z0-9,]+' "$TESTS/../docs/symbols.md"
}

# The rest is for tests that record their own children on this machine, in the current folder.
recorder=(kcgmap perf record -N --no-bpf-event -e cpu-clock:u -F 999)

# Moves to a folder that goes with the test. Where perf may not record, skips the test NAME.
start_on_host() { # NAME
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit
	export GOCACHE=${GOCACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/go-build}
	export KCGMAP_CACHE=${KCGMAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kcgmap}
	export HOME=$work
	unset DEBUGINFOD_URLS
	perf record -NB -e cpu-clock:u -o probe true &>/dev/null && return
	skip "$1" 'perf may not record here'
	finish
}

record() { # SCRIPT [OPTION...]
	rm -rf perf.data*
	"${recorder[@]}" "${@:2}" -- sh -c "$1" &>record.log || note "$(<record.log)"
}

# shellcheck disable=SC2120
report() { # [OPTION...]
	kcgmap perf report -o folded "$@" 2>report.log
}

# The innermost function that has the most samples.
hottest() { # <FOLDED
	awk '{ count = $NF; sub(/ [0-9]+$/, ""); sub(/.*;/, "") }
		(sum[$0] += count) > most { most = sum[$0]; name = $0 } END { print name }'
}

# Checks that at least PERCENT of the samples of the comms match REGEX, and that there are enough.
check_share() { # NAME PERCENT COMM-REGEX REGEX <FOLDED
	local stacks all some

	stacks=$(cut -d';' -f4- | grep -E "^($3);")
	all=$(samples <<<"$stacks") some=$(samples "$4" <<<"$stacks")
	if ((all >= 50 && 100 * some >= $2 * all)); then
		pass "$1: $some of $all"
	else
		fail "$1: $some of $all" "want $2% of 50 or more to match $4; the others:" \
			"$(grep -vE -- "$4" <<<"$stacks" | awk '{ print $NF, (length > 200 ? substr($0, 1, 100) "..." substr($0, length - 100) : $0) }' | sort -rn | head)"
	fi
}
