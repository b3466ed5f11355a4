# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Sourced by every bash test, on the host and in guests. Results are TAP lines.

# shellcheck disable=SC2034  # for the tests
TESTS=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
tap_count=0
tap_failed=0

pass() { # NAME
	tap_count=$((tap_count + 1))
	echo "ok - $1"
}

fail() { # NAME [DETAIL...]
	tap_count=$((tap_count + 1))
	tap_failed=$((tap_failed + 1))
	echo "not ok - $1"
	shift
	note "$@"
	return 1
}

skip() { # NAME WHY
	tap_count=$((tap_count + 1))
	echo "ok - $1 # SKIP $2"
}

note() { # TEXT...
	local text

	for text; do
		[ -z "$text" ] || echo "# ${text//$'\n'/$'\n'# }"
	done
}

# COMMAND runs in this shell, so it may set variables. Its output shows only on failure.
check() { # NAME COMMAND...
	local tap_name=$1 tap_log=${TMPDIR:-/tmp}/check.$BASHPID.$SRANDOM tap_status=0

	shift
	if [ $# = 0 ]; then
		fail "$tap_name" "check was given no command"
		return
	fi
	"$@" >"$tap_log" 2>&1 || tap_status=$?
	if [ "$tap_status" = 0 ]; then
		pass "$tap_name"
	else
		fail "$tap_name" "status $tap_status: $*" "$(tail -n 40 "$tap_log")" || tap_status=1
	fi
	rm -f "$tap_log"
	return "$tap_status"
}

check_eq() { # NAME WANT GOT
	if [ $# = 3 ] && [ "$2" = "$3" ]; then
		pass "$1"
	else
		fail "$1" "want: ${2-}" "got:  ${*:3}"
	fi
}

check_match() { # NAME EXTENDED-REGEX GOT
	if [ $# = 3 ] && [[ $3 =~ $2 ]]; then
		pass "$1"
	else
		fail "$1" "want a match of: ${2-}" "got: ${*:3}"
	fi
}

# Retries COMMAND until it succeeds. The pauses grow, to leave an emulated guest its CPU.
await() { # SECONDS COMMAND...
	local tap_end=$((SECONDS + $1)) tap_tenths=1

	shift
	until "$@" >/dev/null 2>&1; do
		if [ "$SECONDS" -gt "$tap_end" ]; then
			"$@" && return
			echo "# gave up waiting for: $*" >&2
			return 1
		fi
		sleep "0.$tap_tenths"
		tap_tenths=$((tap_tenths < 7 ? tap_tenths + 1 : 7))
	done
}

finish() {
	[ "$tap_count" != 0 ] || fail "$0 ran a test"
	exit $((tap_failed != 0))
}
