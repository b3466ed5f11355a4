#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# A 32-bit build of the library against the 64-bit module.
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

new_node /sys/fs/cgroup
pick 1
spawn "/kubepods/pod$POD_UID/$ID"
row_of "$PID"
check_eq 'it finds the pod through the mapping and by ioctl' \
	"1 ${ROW[8]} $POD_UID"$'\n'"2 ${ROW[8]} $POD_UID" "$(reader32 "$PID")"
remove_node
finish
