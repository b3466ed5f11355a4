#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/symbols/go.sh
#
# Stripped Go programs, linked in each way by this machine's Go and by conda-forge's newest.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"
# shellcheck source=tests/symbols/lib.sh
. "$TESTS/symbols/lib.sh"

start_on_host 'Go programs'
export CC=gcc CGO_ENABLED=1 GOFLAGS=-buildvcs=false
WHOLE='^spin;runtime.goexit;runtime.main;main.main;main.middle;main.leaf '

# The program is gone before the recording ends, so that the recorder's copy has to do.
check_build() { # GO MODE LINKER-FLAGS
	local name

	name="$("$1" env GOVERSION), $2${3:+, $3}"
	check "$name: it builds" "$1" build -buildmode="$2" -ldflags="-s -w $3" -o spin "$TESTS/symbols/spin.go"
	record './spin; rm spin' --call-graph dwarf
	check_share "$name: stacks are whole and have names" 90 spin "$WHOLE" < <(report)
}

compilers=(go)
use_conda 'the newest Go' go-nocgo && compilers+=("$CONDA/env/bin/go")
for go in "${compilers[@]}"; do
	for mode in exe pie; do
		check_build "$go" "$mode" ''
		check_build "$go" "$mode" -linkmode=external
	done
	check_build "$go" pie '-linkmode=external -extldflags=-fuse-ld=lld'
done

# Before 1.24, Go gives a program no GNU build id. Only DWARF knows what was inlined.
mkdir -p "same$work" "other$work"
sed 's|^//go:noinline||' "$TESTS/symbols/spin.go" >inlined.go
sed 's/leaf/fake/g' inlined.go >other.go
go build -ldflags='-linkmode=external -extldflags=-Wl,--build-id=none' -o "same$work/spin" inlined.go
go build -ldflags='-linkmode=external -extldflags=-Wl,--build-id=none' -o "other$work/spin" other.go
strip -o spin "same$work/spin"
record ./spin -g
check_eq '--symfs takes the build that ran' main.leaf "$(report --inline --symfs same | hottest)"
check_eq "and none with another Go build id" main.main "$(report --inline --symfs other | hottest)"
finish
