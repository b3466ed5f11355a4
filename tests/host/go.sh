#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The Go package's own tests, under the race detector, and what it promises its importers.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

cd "$TESTS/../go" || exit
# The race detector dislikes the wide address randomization of newer kernels.
fixed=(setarch -R)
"${fixed[@]}" true 2>/dev/null || fixed=()
output=$("${fixed[@]}" go test -race -count=1 -v ./... 2>&1)
status=$?
while read -r dashes verdict name _; do
	[ "$dashes" != --- ] || check_eq "$name" PASS: "$verdict"
done <<<"$output"
check_match 'go test ran tests and passed' '^0 .*--- PASS' "$status $output"

check_eq 'it imports only the standard library, and no cgo' kcgmap \
	"$(CGO_ENABLED=1 go list -deps -f '{{if or (not .Standard) .CgoFiles}}{{.ImportPath}}{{.CgoFiles}}{{end}}' . |
		sed 's/\[\]$//')"

# The commands of docs/go.md. git is told that the URL is a folder here, so nothing is fetched.
imports_from_git() (
	local dir url=git.invalid/you/kcgmap.git

	dir=$(mktemp -d)
	trap 'chmod -R u+w "$dir"; rm -r "$dir"' EXIT
	mkdir "$dir"/{kcgmap.git,agent}
	cp -r . "$dir/kcgmap.git/go"
	cp examples/otel/main.go "$dir/agent"
	export GIT_CONFIG_GLOBAL=$dir/config GIT_ALLOW_PROTOCOL=file:https GOMODCACHE=$dir/modules GOFLAGS='' GOPROXY=off
	git config --global "url.file://$dir/kcgmap.git.insteadOf" https://git.invalid/you/kcgmap
	cd "$dir/kcgmap.git" &&
		git init -q -b main && git add . && git -c user.name=test -c user.email=test@invalid commit -qm test &&
		cd ../agent && go mod init agent &&
		go mod edit "-replace=kcgmap=$url/go@main" &&
		GOPRIVATE=git.invalid go mod tidy &&
		grep "=> $url/go v0.0.0-" go.mod &&
		go build && ./agent -h
)

check 'a program imports it from a git URL' imports_from_git
for arch in arm64 386; do
	check "it builds for $arch" env GOARCH=$arch go build .
done
finish
