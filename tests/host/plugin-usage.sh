#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What the kubectl plugin does before it needs a cluster. tests/install/plugin.sh has the rest.
set -u
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

TOP=${TESTS%/*}
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
MAKEFLAGS='' make -s -C "$TOP" plugin || exit
ln -s "$TOP/kubectl-kcgmap" "$WORK/kubectl_complete-kcgmap"
PATH=$WORK:$TOP:$PATH
# A kubectl that reaches nothing, and shows each word that it was given.
printf '#!/bin/sh\nprintf "<%%s>" "$@" >&2\nexit 1\n' >"$WORK/kubectl"
chmod +x "$WORK/kubectl"

refused() { # MESSAGE ARGUMENT...
	local output

	output=$(kubectl-kcgmap "${@:2}" 2>&1)
	check_match "${*:2}: $1" "^2 kcgmap: [^<]*$1" "$? $output"
}

completions() { # WORD...
	kubectl_complete-kcgmap "$@" 2>&1 | paste -sd ' '
}

refused "unknown command 'profil'" profil
refused "say what to profile" profile
refused "unknown option '--colour'" top --colour=red
refused "unknown option '-x'" top -x
refused "'-n' needs a value" top -n
refused "one of: table json" top -o svg
refused "is for table, json and csv" profile web -osvg --symbols
refused "are for profile" top -- --inline
refused "doctor takes no" doctor -d 5
refused "are for profile" top -e cs
refused "is not fp, dwarf" profile web --call-graph frames
refused "give a file" report
refused "give deployment/NAME" diff
refused "takes no --frequency" profile web --waiting -F 9
refused "not a number from 1 to 1000" top --parallel 0
refused "not a number" top -F 1e3
for time in 0s 61m 1.5s 30ms s '' '5;x' 99999999999999999999; do
	refused "is not a time from 1s to 1h" top --duration "$time"
done
check_match "pprof isn't written to a terminal" 'pprof is binary' \
	"$(script -qc 'kubectl-kcgmap profile web -o pprof' /dev/null </dev/null)"

# shellcheck disable=SC2016
odd='it'\''s $(here) "*"'
output=$(kubectl-kcgmap --context "$odd" top -d 1m30s --as=me --request-timeout 9s 2>&1)
check_eq "kubectl's options reach it unchanged, and its failure is the plugin's" \
	"1 kcgmap: <--context=$odd><--as=me>" "$? ${output%%<get>*}"
check_no_match "but no time limit, which would keep kubectl from a pod's service account" timeout "$output"
mkdir "$WORK/slow" && printf '#!/bin/sh\nexec sleep 600\n' >"$WORK/slow/kubectl" && chmod +x "$WORK/slow/kubectl"
check_match "the plugin ends a slow request itself" "no answer within 100ms.*can't look for" \
	"$(PATH=$WORK/slow:$PATH kubectl-kcgmap top --request-timeout 100ms 2>&1)"

options=$(kubectl-kcgmap --help | grep -oP '^  (-., |    )\K--[a-z-]+')
check_eq "the options complete" "$(xargs <<<"$options") :4" "$(completions top --)"
check_eq "and are in the manual" "$options" \
	"$(sed -n 's/\\-/-/g; /^\.TP/ { n; s/\\-/-/g; p }' "$TOP/packaging/man/kubectl-kcgmap.1" | grep -oE -- '--[a-z-]+')"
check_eq "so do the commands" "diff doctor profile report top :4" "$(completions '')"
check_eq "kubectl completes the targets" "<__complete><logs><-n><shop><deploy/>" "$(completions profile -n shop deploy/)"
check_eq "profile has every format of a report, and --save for the last" \
	"$(kcgmap perf report --help | grep -oP -- '--format FORMAT +\K.*' | grep -oP '[a-z]+(?=,| \(| or|$)' |
		grep -vx profile | sort | xargs) :4" \
	"$(completions profile -o '')"
for format in $(kubectl_complete-kcgmap profile -o '' | grep -v :); do
	check_match "it takes -o $format" "<get>" "$(kubectl-kcgmap profile web -o "$format" 2>&1)"
done

cd "$TOP/packaging/kubectl" || exit
output=$(go test -count=1 -v . 2>&1)
check_match 'its unit tests run and pass' '^0 .*--- PASS' "$? $(grep -v '^kcgmap: \|^===' <<<"$output")"
check_eq 'it imports only the standard library' kubectl-kcgmap \
	"$(go list -deps -f '{{if not .Standard}}{{.ImportPath}}{{end}}' .)"
finish
