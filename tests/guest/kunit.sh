#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Runs the KUnit suites, and passes on the result of each case.
# shellcheck source=tests/lib.sh
. /kcgmap/tests/lib.sh

check 'the test module loads' insmod /kcgmap/kcgmap_kunit.ko
for suite in classify format table workload; do
	results=/sys/kernel/debug/kunit/kcgmap-$suite/results
	sed -En "s/^ +((not )?ok) [0-9]+ /\1 - $suite: /p; s/^ +(# .*FAILED|Expected)/# \1/p" "$results"
	check "the suite $suite ran to its end" grep -q "^ok [0-9]* kcgmap-$suite\$" "$results"
done
check 'the test module unloads' rmmod kcgmap_kunit
finish
