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
	grep -E -- "${1:-.}" | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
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

# "EVENT COMM SAMPLES PERIOD" for each event and comm, as perf has them and as we do.
perf_totals() { # FILE
	perf script -G -F comm,period,event -i "$1" 2>/dev/null | awk '
		{ event = $NF; period = $(NF - 1); NF -= 2; key = substr(event, 1, length(event) - 1) " " $0 }
		{ count[key]++; sum[key] += period }
		END { for (key in count) printf "%s %d %.0f\n", key, count[key], sum[key] }' | LC_ALL=C sort
}

our_totals() { # FILE
	kcgmap perf report -i "$1" --by comm -o json 2>/dev/null | jq -r '.events[] | .event as $event | .rows |
		group_by(.comm)[] | "\($event) \(.[0].comm) \(map(.samples) | add) \(map(.period) | add)"' |
		LC_ALL=C sort
}

check_totals() { # NAME FILE
	local theirs

	theirs=$(perf_totals "$2")
	check_eq "$1: events, comms, samples and periods are perf's" "${theirs:-some samples}" "$(our_totals "$2")"
}
