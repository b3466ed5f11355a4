# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# For the tests of symbols. A process that runs build B of server.c has a comm like "w.B-anything".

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
