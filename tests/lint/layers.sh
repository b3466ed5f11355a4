#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/lint/layers.sh [DIR]
#
# Checks that each folder of user/ (or DIR) includes only the layers below it.
# docs/contributing.md says what each is for.
set -euo pipefail

# A folder, then the others that it may include.
LAYERS='
shared
lib      shared
base     shared
model    shared base
node     shared base model
kube     shared base model node
sync     shared base model node kube
doctor   shared base model node kube sync
perf     shared base model node kube
top      shared base model node
cgroupmap shared base model sync
cli      shared base model node kube sync doctor perf top cgroupmap
examples
'

cd "${1:-${0%/*}/../../user}"
# shellcheck disable=SC2016
find . -name '*.[ch]' -printf '%P\n' | sort | xargs awk -v layers="$LAYERS" '
	function complain(what) { print "user/" FILENAME ":" FNR ": " what; failed = 1 }
	BEGIN {
		for (n = split(layers, rows, "\n"); n; n--)
			for (i = split(rows[n], names, " "); i; i--)
				allowed[names[1], names[i]]
	}
	FNR == 1 {
		folder = FILENAME
		sub("/.*", "", folder)
		if (!((folder, folder) in allowed))
			complain("give " folder "/ a place in tests/lint/layers.sh")
	}
	/^#include ".*\// {
		split($2, parts, "[\"/]")
		if (parts[2] != "uapi" && !((folder, parts[2]) in allowed))
			complain(folder "/ may not include " $2)
	}
	END { exit failed || !NR }'
