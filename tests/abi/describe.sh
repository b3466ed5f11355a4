#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/abi/describe.sh headers INCLUDE-DIR BITS | library FILE | module FILE
#        tests/abi/describe.sh commands PROGRAM | outputs | go DIR | chart DIR
#
# Prints what others may rely on, one fact to a line, such that whatever breaks them changes or
# removes a line, and a compatible addition only adds lines.
set -euo pipefail
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin
TESTS=$(cd "${0%/*}/.." && pwd)
# shellcheck source=tests/abi/shapes.sh
. "$TESTS/abi/shapes.sh"

# These carry their size, or only we allocate them. The size of any other structure is a fact.
GROWING='^kcgmap_(header|ioc_.*|workload|stats)$'
# Not numbers, or documented to grow.
NOT_CONSTANT='^(KCGMAP_(KERNEL_)?H|KCGMAP_A_MAX|KCGMAP_TEXT_HEADER)$'

compile() { # ARGUMENT...
	gcc "-m$BITS" -I"$INCLUDE" -idirafter "/usr/include/$(gcc -print-multiarch)" \
		-include kcgmap.h -include uapi/kcgmap.h \
		-Ds64=__s64 -Du32=__u32 -Du64=__u64 -include kcgmap_kernel.h -x c "$@"
}

expand() { # MACRO
	compile -E -P - <<<"$1" | tail -n 1
}

macros() {
	compile -E -dM /dev/null | awk -v skip="$NOT_CONSTANT" '$2 ~ /^KCGMAP_/ && $2 !~ skip'
}

# Each number becomes an enumerator, so that the debug information has its value.
build_object() {
	macros | awk '$2 !~ /\(/ && $3 !~ /^"/ { print "enum { macro_" $2 " = " $2 " };" }' |
		compile -g -fno-eliminate-unused-debug-types -aux-info "$WORK/prototypes" \
			-c -o "$WORK/headers.o" -
}

constants() {
	readelf --debug-dump=info "$WORK/headers.o" | awk '
		/DW_AT_name/ { name = $NF; sub(/^macro_/, "", name) }
		/DW_AT_const_value/ && name ~ /^KCGMAP_/ { print "constant", name, $NF }'
	macros | awk '$3 ~ /^"/ { print "constant", $2, $3 }'
}

structures() {
	pahole --prefix_filter=kcgmap_ --suppress_aligned_attribute --suppress_force_paddings \
		"$WORK/headers.o" | awk -v growing="$GROWING" '
		/^(struct|union) / { name = $2 }
		/; +\/\* +[0-9:]+ .*\*\/$/ {
			split($0, part, /; +\/\*|\*\//)
			$0 = part[1] " at " part[2]
			$NF = "size " $NF
			print "struct " name ": " $0
		}
		$2 == "size:" && name !~ growing { print "struct " name ": size " $3 + 0 }'
}

headers() { # INCLUDE-DIR BITS
	INCLUDE=$1 BITS=$2
	build_object
	{
		constants
		structures
		sed -n 's|^/\*.*\*/ extern \(.*kcgmap_.*\);|function \1|p' "$WORK/prototypes"
		expand KCGMAP_TEXT_HEADER | sed 's/" *"//g; s/"//g; s/\\n$//; s/\\t/\n/g' |
			awk '{ print "column", NR, $1 }'
	} | sort -V
}

library() { # FILE
	readelf -d "$1" | sed -n 's/.*(SONAME).*\[\(.*\)\]/soname \1/p'
	# A symbol's old version serves old programs whether or not it is still the default.
	nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@@/, "@", $3); print "symbol", $3 }' | sort
}

# What other modules, BPF programs and modprobe.d refer to.
module() { # FILE
	nm "$1" | sed -n -e 's/.* __ksymtab_/export /p' \
		-e 's/.* __BTF_ID__func__\(.*\)__[0-9]*$/kfunc \1/p' | sort -u
	modinfo -F parmtype "$1" | sed 's/^/parameter /' | sort
}

classify() { # PROGRAM
	local uid=11111111-2222-3333-4444-555555555555

	"$1" classify "/kubepods/burstable/pod$uid/$(printf '%064d' 6)" | tr '\t' '\n' |
		awk '{ print "classify column", NR, $1 }'
}

# The options of a command, each marked if it takes a value, and then those of its subcommands.
options() { # PROGRAM [COMMAND...]
	local help subcommand

	help=$("$@" --help)
	sed -nE 's/^ {2,6}(-[^ ]+( [^ ]+)*).*/\1/p' <<<"$help" | awk -v command="kcgmap ${*:2}" '{
		value = $NF ~ /^-/ ? "" : " VALUE"
		for (i = 1; i <= NF; i++)
			if (match($i, /^--?[A-Za-z][a-z-]*/))
				print "option of", command, substr($i, 1, RLENGTH) value
	}' | tr -s ' '
	[[ $# = 1 || ${*:2} = perf ]] || return 0
	sed -nE 's/^  ([a-z]+)  +[a-z].*/\1/p' <<<"$help" | while read -r subcommand; do
		options "$@" "$subcommand"
	done
}

commands() { # PROGRAM
	local report=("$1" perf report -i "$TESTS/fixtures/perf/format-1.data" --by container --symbols=1)

	classify "$1"
	options "$1"
	"${report[@]}" -o json 2>/dev/null | keys report
	"${report[@]}" -o csv 2>/dev/null | columns report
}

outputs() {
	"$TESTS/vm/run.sh" -- bash /kcgmap/tests/abi/outputs.sh | tr -d '\r' |
		grep -E '^(metric |[a-z]+ (key|column) )' | sort -u
}

# The exported names of the Go package, with their types.
go_package() { # DIR
	(cd "$1" && go doc -all) | awk '
		/^type .* struct \{/ { scope = $2 "." }
		/^(\}|\))/ { scope = "" }
		/^(func|type) / { sub(/ \{.*/, ""); print "go", $0 }
		/^(const|var) [A-Z]/ { print "go", $2 }
		/^\t[A-Z]/ { print "go", scope $1 (scope ? " " $2 : "") }'
}

chart() { # DIR
	jq -r 'paths(objects) | select(.[-2] == "properties") | map(select(. != "properties") | tostring)
		| "value \(join("."))"' "$1/values.schema.json"
}

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
case ${1-},$# in
headers,3 | library,2 | module,2 | commands,2 | outputs,1 | chart,2) "$@" ;;
go,2) go_package "$2" ;;
*)
	sed -n '3,4s/^# //p' "$0" >&2
	exit 2
	;;
esac
