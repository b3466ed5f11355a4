# SPDX-License-Identifier: GPL-2.0 OR MIT
# What the tests of "kcgmap perf" need in a guest.

node-files: $(B)/guest/bin/kcgmap-dlfilter.so

$(B)/guest/bin/kcgmap-dlfilter.so: $(DLFILTER)
	install -D $< $@

# The quick guest's workload, whose comm is the truth that samples are checked against.
guest-files: $(B)/guest/bin/burn

$(B)/guest/bin/burn: tests/node/images/burn.c
	@mkdir -p $(@D)
	$(CC) -O0 -fno-omit-frame-pointer -o $@ $<

# A program with two versions and known waits. Pods get it through a volume.
guest-files node-files: $(B)/guest/bin/serve

$(B)/guest/bin/serve: tests/perf/serve.c
	@mkdir -p $(@D)
	$(CC) -O0 -fno-omit-frame-pointer -static -o $@ $<
