# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# From a command's output on standard input to facts about it. Both fail if there is no output.

# The path of each key, such as rows.pod. The keys of a pod's labels are its own.
keys() { # COMMAND
	jq -rs --arg command "$1" '[.[] | paths | map(strings) | select(.[:-1] | index("labels") | not)
		| join(".")] | unique[] | "\($command) key \(.)"' | grep .
}

columns() { # COMMAND
	awk -v command="$1" 'NR == 1 { gsub(/,/, " "); for (i = 1; i <= NF; i++) print command, "column", i, $i }' |
		grep .
}
