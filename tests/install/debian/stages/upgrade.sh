#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# On the second kernel: the table fills, and the packages upgrade and purge under a reader.
# shellcheck source=tests/install/debian/lib.sh
. /kcgmap/tests/install/debian/lib.sh

NEXT=$VERSION.1

reader_saw() { # LINE...
	diff <(printf '%s\n' "$@") /tmp/reader.log && kill -0 "$reader"
}

upgrade() {
	dpkg -i /kcgmap/*.deb >/tmp/upgrade.log 2>&1 || ! cat /tmp/upgrade.log
}

check_match "the second kernel runs" '^6\.12\.' "$(uname -r)"
check_running "on the second kernel" "$VERSION"
check_table_fills "on the second kernel"

/kcgmap/reader "$POD_PID" >/tmp/reader.log 2>&1 &
reader=$!
check "a reader of the installed library finds the pod" await 20 reader_saw "$POD_UID"

timed "the packages upgrade" upgrade
check "the reader's answer never changed" reader_saw "$POD_UID"
check_running "after upgrading" "$VERSION"
check_eq "the service runs the new program" "kcgmap $NEXT" \
	"$("/proc/$(systemctl show -P MainPID kcgmap)/exe" --version)"
check "the upgrade says how to switch modules" grep "To use $NEXT now: modprobe -r" /tmp/upgrade.log
check_eq "the old source is gone" "/usr/src/kcgmap-$NEXT" "$(echo /usr/src/kcgmap-*)"

check "the modules switch under the reader" sh -c 'modprobe -r kcgmap && modprobe kcgmap'
check_running "after switching" "$NEXT"
check_table_fills "after switching"
check "the reader is told, and finds the pod again" await 20 reader_saw "$POD_UID" unloaded "$POD_UID"

mapfile -t packages < <(dpkg-query -Wf '${Package}\n' '*kcgmap*')
timed "the packages purge" dpkg --purge "${packages[@]}"
check "the reader lives through that too" \
	await 20 reader_saw "$POD_UID" unloaded "$POD_UID" unloaded
check_nothing_left "after purging"
check_eq "after purging, dpkg knows no package of ours" "" "$(dpkg -l | grep kcgmap)"
finish
