# SPDX-License-Identifier: GPL-2.0 OR MIT
# make bench [FORMAT=table|json|svg] [KERNEL=6.12] [CLOCK=instructions|wall] [SCALE=10]

BENCH_OBJS = $(patsubst %,$(B)/obj/tests/bench/%.o,measure methods $(1))
# The shared library, as most profilers will link it. Binding at once spares the threads' stacks.
BENCH_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now -o $@ $(filter %.o,$^) -L$(OUT) -lkcgmap

.PHONY: bench
bench:
	@tests/bench/run.sh $(if $(FORMAT),-f $(FORMAT)) $(if $(KERNEL),-k $(KERNEL)) \
		$(if $(CLOCK),-c $(CLOCK)) $(if $(SCALE),-s $(SCALE))

$(B)/bench/bench: $(call BENCH_OBJS,main node lookups text overhead daemon) \
		$(patsubst %,$(B)/obj/tests/guest/lib/%.o,cgroup child module util) \
		$(B)/kmod/classify.o $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(BENCH_LINK) $(TEST_LINK) -lbpf

$(B)/bench/native: $(call BENCH_OBJS,native) $(B)/obj/tests/guest/lib/util.o \
		$(B)/kmod/classify.o $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(BENCH_LINK)
