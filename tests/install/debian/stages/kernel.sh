#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Everything starts at boot, and installing a second kernel builds the module for it.
# shellcheck source=tests/install/debian/lib.sh
. /kcgmap/tests/install/debian/lib.sh

check_running "after a reboot" "$VERSION"
check_table_fills "after a reboot"

timed "a second kernel installs" dpkg -i /kcgmap/linux-*.deb
second=$(basename /lib/modules/6.12.*)
check_match "the module was built for it" "^${second//+/.} " \
	"$(modinfo -k "$second" -F vermagic kcgmap)"
check_eq "DKMS has it installed for both kernels" 2 "$(dkms status kcgmap | grep -c ': installed')"
finish
