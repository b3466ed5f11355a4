# SPDX-License-Identifier: GPL-2.0 OR MIT
# The BPF table. Its programs are built into kcgmap as an array, so a node needs no compiler.
# WITH_BPF=no leaves it out, and WITH_BPF=yes insists on it.

BPF_CC ?= clang
# Once the programs are built, they stay: "sudo make install" may not find the compiler.
ifneq ($(wildcard $(B)/bpf/table.array.c),)
WITH_BPF ?= yes
endif
ifndef WITH_BPF
WITH_BPF := $(shell $(PKG_CONFIG) --atleast-version=0.5 libbpf && \
	[ "$$($(BPF_CC) -dumpversion 2>/dev/null | cut -d. -f1)" -ge 12 ] 2>/dev/null && echo yes)
ifneq ($(WITH_BPF),yes)
$(warning without clang 12 and libbpf 0.5, kcgmap can keep no table where the module is absent)
endif
endif

# Debian and Ubuntu keep asm/types.h in a folder of the architecture, which this target lacks.
BPF_CFLAGS = -target bpf -mcpu=v2 -O2 -g -Wall -Wextra -fdebug-prefix-map=$(CURDIR)=. -Iinclude \
	-Iuser -Ikmod/shared $(shell $(PKG_CONFIG) --cflags libbpf) \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu
BPF_SOURCE := user/sync/bpf/programs/table.bpf.c
BPF_HEADERS := user/sync/bpf/layout.h user/sync/bpf/programs/kernel.h include/uapi/kcgmap.h \
	$(wildcard kmod/shared/*.h)

ifeq ($(WITH_BPF),yes)
PROGRAM_PKGS += libbpf
PROGRAM_SRCS += $(filter-out %/without.c,$(wildcard user/sync/bpf/*.c)) $(B)/bpf/table.array.c
else
PROGRAM_SRCS += user/sync/bpf/outlet.c user/sync/bpf/without.c
endif

$(B)/bpf/table.bpf.o: $(BPF_SOURCE) $(BPF_HEADERS)
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_CFLAGS) -c -o $@ $<

BPF_ARRAY = kcg_bpf_object
.PRECIOUS: $(B)/bpf/%.array.c
$(B)/bpf/%.array.c: $(B)/bpf/%.bpf.o
	{ echo 'const unsigned char $(BPF_ARRAY)[] __attribute__((aligned(8))) = {'; \
	  od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
	  echo '}; const unsigned long $(BPF_ARRAY)_size = sizeof($(BPF_ARRAY));'; } >$@
