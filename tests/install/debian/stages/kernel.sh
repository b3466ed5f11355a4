#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Everything starts at boot. Installing a kernel builds the module, and succeeds where that can't.
# shellcheck source=tests/install/debian/lib.sh
. /kcgmap/tests/install/debian/lib.sh

# Headers of a kernel that the module can't be built for: the real ones' .config, edited, and
# no makefile. The hooks run as they do from a kernel package's postinst.
check_unusable_kernel() { # WHAT RELEASE SED-SCRIPT MESSAGE
	local build=/lib/modules/$2/build output

	mkdir -p "$build/include"
	sed "$3" "/lib/modules/$(uname -r)/build/.config" >"$build/.config"
	output=$(DPKG_MAINTSCRIPT_PACKAGE=linux-image-$2 \
		run-parts --exit-on-error --arg="$2" /etc/kernel/postinst.d 2>&1)
	check_eq "the hooks of a kernel $1 succeed" 0 $? || note "$output"
	check_match "and give one message" "^kcgmap: Linux $2 will run without the module, which $4[^"$'\n'"]*$" \
		"$(grep '^kcgmap:' <<<"$output")"
	rm -r "/lib/modules/$2"
}

check_running "after a reboot" "$VERSION"
check_table_fills "after a reboot"

check_unusable_kernel "that is too old" 5.4.0-1-test '' 'needs 5.10'
check_unusable_kernel "without tracepoints" 6.1.0-1-test /CONFIG_TRACEPOINTS=/d \
	'needs .*CONFIG_TRACEPOINTS'
check_unusable_kernel "for which the build fails" 9.9.0-1-test '' "didn't build"

timed "a second kernel installs" dpkg -i /kcgmap/linux-*.deb
second=$(basename /lib/modules/6.12.*)
check_match "the module was built for it" "^${second//+/.} " \
	"$(modinfo -k "$second" -F vermagic kcgmap)"
check_eq "DKMS has it installed for both kernels" 2 "$(dkms status kcgmap | grep -c ': installed')"
finish
