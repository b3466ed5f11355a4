# SPDX-License-Identifier: GPL-2.0 OR MIT
# kcgmap with BPF programs that are patched for a test. Each patch says how.

guest-files: $(B)/guest/bin/kcgmap-no-recheck $(B)/guest/bin/kcgmap-slow-sweep

.PRECIOUS: $(B)/bpf/%.bpf.o
$(B)/bpf/%.bpf.o: $(BPF_SOURCE) tests/stress/bpf-%.patch $(BPF_HEADERS)
	@mkdir -p $(@D)
	patch -s -o $(@:.o=.c) $(BPF_SOURCE) tests/stress/bpf-$*.patch
	$(BPF_CC) $(BPF_CFLAGS) -c -o $@ $(@:.o=.c)

$(B)/guest/bin/kcgmap-no-recheck: $(PROGRAM_OBJS:%/table.array.o=%/no-recheck.array.o)
$(B)/guest/bin/kcgmap-slow-sweep: $(PROGRAM_OBJS:%/table.array.o=%/slow-sweep.array.o)
$(B)/guest/bin/kcgmap-no-recheck $(B)/guest/bin/kcgmap-slow-sweep: $(OUT)/libkcgmap.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -s -pthread -o $@ $(filter %.o,$^) $(filter %.a,$^) $(PROGRAM_LIBS)
