# SPDX-License-Identifier: GPL-2.0 OR MIT
# The examples, built as their first comments say, for tests/guest/examples.sh.

BPF_CC ?= clang
EXAMPLES := $(B)/guest/examples
EXAMPLE_FLAGS = -Wall -Wextra $(CFLAGS) -Iinclude $(LDFLAGS) -L$(OUT)

guest-files: $(addprefix $(EXAMPLES)/,whose ring sampler sampler.bpf.o execs execs.bpf.o)

$(EXAMPLES)/whose $(EXAMPLES)/ring: $(EXAMPLES)/%: user/examples/%.c $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(CC) $(EXAMPLE_FLAGS) -o $@ $< -lkcgmap

$(EXAMPLES)/sampler $(EXAMPLES)/execs: $(EXAMPLES)/%: user/examples/%.c $(OUT)/libkcgmap.so
	@mkdir -p $(@D)
	$(CC) $(EXAMPLE_FLAGS) -o $@ $< -lkcgmap -lbpf

$(EXAMPLES)/%.bpf.o: user/examples/%.bpf.c include/kcgmap_bpf.h
	@mkdir -p $(@D)
	$(BPF_CC) -Wall -O2 -g -target bpf -Iinclude -idirafter /usr/include/$$($(CC) -dumpmachine) -c -o $@ $<
