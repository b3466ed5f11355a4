# SPDX-License-Identifier: GPL-2.0 OR MIT
# The program looks for its dlfilter beside itself.

guest-files: $(if $(HAVE_DLFILTER_H),$(B)/guest/bin/kcgmap-dlfilter.so)

$(B)/guest/bin/kcgmap-dlfilter.so: $(DLFILTER)
	install -D $< $@
