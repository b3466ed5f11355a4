# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# For the tests of kcgmap perf. A workload's comm starts with "w.", and a host process's with "h.".

# The distinct "namespace;pod;container;comm" of those comms.
owners() { # <FOLDED
	awk -F';' '$4 ~ /^[wh]\./ { print $1 ";" $2 ";" $3 ";" $4 }' | LC_ALL=C sort -u
}

lines() { # LINE...
	printf '%s\n' "$@" | LC_ALL=C sort
}

samples() { # [EXTENDED-REGEX] <FOLDED
	grep -E -- "${1:-.}" | awk '{ sum += $NF } END { print sum + 0 }'
}

# By perf's own count.
perf_samples() { # FILE
	perf report --stats -i "$1" 2>/dev/null | awk '$1 == "SAMPLE" && !seen++ { print $3 }'
}

says() { # NAME STATUS REGEX COMMAND...
	local out

	out=$("${@:4}" 2>&1)
	check_match "$1" "^$2 .*$3" "$? $out"
}
