#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/symbols/debuginfod.sh
#
# Symbols from a real debuginfod. It can't be told to listen on the loopback alone, so the test runs
# in a network namespace that has nothing else.
# shellcheck disable=SC2317  # await calls the function
[ -n "${HAS_OWN_NETWORK-}" ] || HAS_OWN_NETWORK=1 exec unshare "-$([ "$UID" = 0 ] || echo r)n" "$0"
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"
# shellcheck source=tests/symbols/lib.sh
. "$TESTS/symbols/lib.sh"

start_on_host debuginfod
unset XDG_CACHE_HOME http_proxy HTTP_PROXY
busybox ip link set lo up
URL=http://127.0.0.1:8002

requests() {
	grep -c ' GET /buildid/' server.log
}

has_indexed() {
	curl -fsS "$URL/metrics" | grep -E '^found_debuginfo_total.* 2$'
}

build_server a served -g
mkdir app
cp served/* app
strip app/server
debuginfod -F -p "${URL##*:}" -d index served &>server.log &
server=$!
check 'the server has read the build' await 60 has_indexed

DEBUGINFOD_URLS=$URL record 'app/server w.a 200' -g
DEBUGINFOD_URLS=$URL kcgmap perf report &>/dev/null
check_eq 'without DEBUGINFOD_URLS, a stripped program has no names' 'w.a: [server+] a_library' "$(report | functions)"
check_eq 'and neither the recorder nor a report without functions has asked' 0 "$(requests)"
check_eq 'with it, the names come from the server' "$(named w.a)" "$(DEBUGINFOD_URLS=$URL report | functions)"
check 'which has seen the request' test "$(requests)" -gt 0
check_match 'inlined functions do too' ';a_inner;a_inlined [0-9]' "$(DEBUGINFOD_URLS=$URL report --inline)"

kill "$server"
wait "$server"
rm -rf .cache .debuginfod_client_cache
check_eq 'a server that is down costs only its names' 'w.a: [server+] a_library' \
	"$(DEBUGINFOD_URLS=$URL report | functions)"
check_eq 'and is complained of once' 1 "$(grep -c 'cannot get symbols from DEBUGINFOD_URLS' report.log)"
finish
