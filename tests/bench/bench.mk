# SPDX-License-Identifier: GPL-2.0 OR MIT
# make bench [FORMAT=table|json|svg] [KERNEL=6.12] [CLOCK=instructions|wall] [SCALE=10]

BENCH_OBJS = $(patsubst %,$(B)/obj/tests/bench/%.o,measure $(1))
BENCH_GUEST_OBJS := $(patsubst %,$(B)/obj/tests/guest/lib/%.o,cgroup child module util)
# The shared library, as most profilers will link it. Binding at once spares the threads' stacks.
BENCH_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now -o $@ $(filter %.o,$^) -L$(OUT) -lkcgmap

.PHONY: bench
bench:
	@tests/bench/run.sh $(if $(FORMAT),-f $(FORMAT)) $(if $(KERNEL),-k $(KERNEL)) \
		$(if $(CLOCK),-c $(CLOCK)) $(if $(SCALE),-s $(SCALE))

$(B)/bench/bench: $(call BENCH_OBJS,main handle interrupts methods node lookups text filter daemon) $(BENCH_GUEST_OBJS) \
		$(B)/obj/tests/guest/lib/request.o $(B)/kmod/shared/classify.o $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(BENCH_LINK) $(TEST_LINK) -lbpf

$(B)/bench/filter.bpf.o: tests/bench/filter.bpf.c include/kcgmap_bpf.h
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_CFLAGS) -Wno-unused-parameter -c -o $@ $<

$(B)/bench/overhead: $(call BENCH_OBJS,overhead bpf) $(BENCH_GUEST_OBJS) \
		$(B)/obj/tests/guest/lib/bpf.o $(OUT)/libkcgmap.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now -o $@ $^ $(TEST_LINK)

$(B)/bench/changes: $(call BENCH_OBJS,changes) $(BENCH_GUEST_OBJS) \
		$(B)/obj/tests/guest/lib/request.o $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(BENCH_LINK) $(TEST_LINK)

$(B)/bench/full_node: $(call BENCH_OBJS,full_node node) $(BENCH_GUEST_OBJS) $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(BENCH_LINK) $(TEST_LINK)

$(B)/bench/native: $(call BENCH_OBJS,native methods) $(B)/obj/tests/guest/lib/util.o \
		$(B)/kmod/shared/classify.o $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(BENCH_LINK)
