# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# What the stages share in the Debian guest. The host sets VERSION and fills /kcgmap.

# shellcheck source=tests/lib.sh
. /kcgmap/tests/lib.sh

export PATH=/usr/local/bin:$PATH DEBIAN_FRONTEND=noninteractive INITRD=No
POD_UID=5d1c0a52-7e0b-4c3f-9a64-1f2e3d4c5b6a
CONTAINER_ID=$(printf 'c0ffee%058d' 7)

# There is no kubelet here: make the cgroup and the log files that one would. Sets POD_PID.
start_pod() {
	local logs=/var/log/pods/shop_web_$POD_UID/app

	mkdir -p "$logs" /var/log/containers
	: >"$logs/0.log"
	ln -sf "$logs/0.log" "/var/log/containers/web_shop_app-$CONTAINER_ID.log"
	systemd-run --quiet --scope --slice="kubepods-burstable-pod${POD_UID//-/_}.slice" \
		--unit="cri-containerd-$CONTAINER_ID" sleep infinity &>/dev/null &
	POD_PID=$!
}

has_row() { # COLUMNS VALUE...
	local IFS=$'\t'

	cut -f "1,$1" /proc/kcgmap | grep -xF "$POD_PID$IFS${*:2}" || ! cat /proc/kcgmap
}

is_named() {
	has_row 5-7 shop web app || ! journalctl -b -u kcgmap -o cat
}

check_table_fills() { # WHEN
	[ -n "${POD_PID-}" ] || start_pod
	check "$1, the table has the pod's process" \
		await 20 has_row 2-4 "$POD_UID" Burstable "$CONTAINER_ID"
	check "$1, the service names it" await 40 is_named
}

check_running() { # WHEN MODULE-VERSION
	check_eq "$1, the module is loaded" "$2" "$(cat /sys/module/kcgmap/version)"
	check "$1, the service is ready" await 30 systemctl is-active kcgmap
}

list_files() {
	find / /run -xdev \( -path /tmp -o -path /kcgmap -o -path /var/log -o -path /var/cache \
		-o -path /var/tmp -o -path /var/lib/apt -o -path /var/lib/dpkg -o -path '/run/systemd' \
		-o -path /run/log -o -path '/usr/src/linux-*' \) -prune -o -print | LC_ALL=C sort
}

remember_files() {
	list_files >/var/tmp/files-before
}

# DKMS's signing key is its own, and the second kernel is the test's.
check_nothing_left() { # WHEN [ALLOWED-REGEX]
	local new

	new=$(list_files | LC_ALL=C comm -13 /var/tmp/files-before -)
	check_eq "$1, no file of ours is left" "" "$(grep -i -e kcgmap -e /updates <<<"$new")"
	check_eq "$1, no other new file is left" "" \
		"$(grep -Ev "^/var/lib/dkms/mok\.|6\.12\.|^/(vmlinuz|initrd\.img)|^/run/${2:+|$2}" <<<"$new")"
	check "$1, the module is unloaded" test ! -e /sys/module/kcgmap
	check_eq "$1, systemd knows no service" "not-found inactive" \
		"$(systemctl show kcgmap -P LoadState -P ActiveState | xargs)"
}

timed() { # NAME COMMAND...
	local start=$SECONDS

	check "$@"
	note "that took $((SECONDS - start)) s"
}
