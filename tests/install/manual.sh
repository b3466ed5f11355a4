#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The man pages and the bash completion cover what the program and the library really have.
set -u
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

TOP=${TESTS%/*}
MAN=$TOP/packaging/man
# shellcheck source=packaging/kcgmap.bash
. "$TOP/packaging/kcgmap.bash"

plain() { # PAGE...
	sed 's/\\-/-/g; s/\\f[A-Z]//g' "$@"
}

# Where the help lists none, a word that no manual has and nothing completes to.
flags() { # COMMAND...
	kcgmap "$@" --help | grep -E '^ {2,6}-' | sed -E 's/^ +//; s/  .*//' |
		grep -oE -- '(^| )--?[A-Za-z][a-z-]*' | tr -d ' ' | sort -u | grep . || echo --none-listed
}

missing() { # TEXT <WORDS
	local word

	while read -r word; do
		grep -qE -- "(^|[^a-z_-])$word([^a-z_-]|\$)" <<<"$1" || echo "$word"
	done
}

# A command's own subsection, the options that all share, and for two of them the daemon's page.
manual_of() { # COMMAND...
	plain "$MAN/kcgmap.1" | sed -n -e '/^.SH OPTIONS/,/^.SH/p' -e "/^.SS $*\\b/,/^.S[SH]/p"
	[[ $* != sync && $* != doctor ]] || plain "$MAN/kcgmap-sync.8"
}

# The last word is the one being completed.
completions() { # WORD...
	local COMP_WORDS=(kcgmap "$@") COMP_CWORD=$# COMPREPLY=()

	_kcgmap kcgmap "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

check_command() { # COMMAND...
	local flags

	flags=$(flags "$@")
	check "'$*' has a subsection" grep -q "^.SS $*\\b" "$MAN/kcgmap.1"
	check_eq "every flag of '$*' is in the manual" "" "$(missing "$(manual_of "$@")" <<<"$flags")"
	check_eq "and completes" "$(grep -e ^-- <<<"$flags" | paste -sd" ")" "$(completions "$@" --)"
}

mapfile -t commands < <(kcgmap --help | awk '/^  [a-z]/ && $1 != "perf" { print $1 }')
check "the help lists commands" test "${#commands[@]}" -ge 5
for command in "${commands[@]}" 'perf record' 'perf report' 'perf diff'; do
	# shellcheck disable=SC2086
	check_command $command
done
check_eq "the program's own flags are in the manual" "" "$(flags | missing "$(plain "$MAN/kcgmap.1")")"
check_eq "every function is in the library's page" "" \
	"$(nm -D --defined-only "$TOP/libkcgmap.so" | grep -o 'kcgmap_[a-z_]*' | missing "$(<"$MAN/libkcgmap.3")")"
check_eq "every column and parameter is in the module's page" "" \
	"$(awk -F'[ :]' '$1 == "column" { print $3 } $1 == "parameter" { print $2 }' \
		"$TESTS"/abi/released/{headers-64,module} | missing "$(<"$MAN/kcgmap.4")")"
check_eq "a flag that the manual lacks would be noticed" --end "$(missing "$(manual_of pods)" <<<--end)"
check "the pages are well formed" mandoc -T lint -W warning "$MAN"/*

check_eq "commands complete" "perf pods ps" "$(completions p)"
check_eq "so do perf's" "diff record report" "$(completions perf '')"
check_eq "formats complete" "json table wide" "$(completions ps -o '')"
check_eq "each command's own" "csv folded json pprof profile svg table" "$(completions perf report --format '')"
check_eq "after = too" json "$(completions ps --output = j)"
check_eq "files complete" "$TOP/dkms.conf" "$(completions perf report -i "$TOP/dkms")"
check_match "pids complete" "\\b$$\\b" "$(completions lookup $$)"
finish
