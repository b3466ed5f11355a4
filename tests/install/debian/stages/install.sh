#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The packages install on a clean system.
# shellcheck source=tests/install/debian/lib.sh
. /kcgmap/tests/install/debian/lib.sh

remember_files
timed "the packages install" dpkg -i /kcgmap/*.deb
check_running "after installing" "$VERSION"
check_table_fills "after installing"
check_eq "pkg-config finds the library" "$VERSION" "$(pkg-config --modversion libkcgmap)"

old=$(systemctl show -P MainPID kcgmap)
restarted() {
	systemctl is-active kcgmap && [ "$(systemctl show -P MainPID kcgmap)" != "$old" ]
}
systemctl kill --signal=KILL kcgmap
check "the service comes back after it is killed" await 30 restarted
finish
