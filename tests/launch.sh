#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Runs each argument, a test as tests/plan gives it, between the markers that tests/run reads.
# The same on the host, where it starts in the checkout, and in guests.

TESTS=$(cd "${0%/*}" && pwd)
export CMOCKA_MESSAGE_OUTPUT=TAP

limited() { # COMMAND...
	${TEST_LIMIT:+timeout --foreground -k 10 "$TEST_LIMIT"} "$@"
}

# Older sanitizers crash at random under the wide address randomization of newer kernels.
sanitized() { # PROGRAM [ARGUMENT...]
	local fixed=(setarch -R)

	flock .build/lock make -s -j"${KCGMAP_JOBS:-$(nproc)}" "$1" || return
	"${fixed[@]}" true 2>/dev/null || fixed=()
	limited "${fixed[@]}" "$@"
}

fuzz() { # NAME [FLAG...]
	local work=.build/fuzz/$1.work seeds=() status=0

	# Only a run without a seed builds on what earlier ones found.
	[[ $* != *-seed=* ]] || { work+=-seeded && rm -rf "$work"; }
	mkdir -p "$work/corpus"
	[ ! -d "$TESTS/fuzz/$1" ] || seeds=("$TESTS/fuzz/$1")
	[ ! -e "$TESTS/fuzz/$1.dict" ] || seeds+=("-dict=$TESTS/fuzz/$1.dict")
	sanitized ".build/fuzz/$1" -close_fd_mask=3 -timeout=25 -artifact_prefix="$work/" "${@:2}" \
		"$work/corpus" "${seeds[@]}" >"$work/log" 2>&1 || status=$?
	if [ "$status" = 0 ] && grep -q '^Done [1-9][0-9]* runs' "$work/log"; then
		echo "ok - fuzzing $1 finds nothing: $(grep '^Done' "$work/log")"
	else
		echo "not ok - fuzzing $1 finds nothing"
		tail -n 60 "$work/log" | sed 's/^/# /'
	fi
}

launch() ( # [VARIABLE=VALUE...] TEST [ARGUMENT...]
	while [[ $1 == *=* ]]; do
		export "${1?}"
		shift
	done
	name=${1##*/}
	name=${name%.c}
	case $1 in
	unit/*.c) sanitized ".build/unit/$name" "${@:2}" ;;
	fuzz/*.c) fuzz "$name" "${@:2}" ;;
	*.c) "/kcgmap/bin/$name" "${@:2}" ;;
	*) limited bash "$TESTS/$1" "${@:2}" ;;
	esac
)

for test; do
	read -ra words <<<"$test"
	echo "#> begin $test"
	launch "${words[@]}" 2>&1
	printf '\n#> end %s\n' $?
done
