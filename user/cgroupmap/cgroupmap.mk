# SPDX-License-Identifier: GPL-2.0 OR MIT
# kcgmap cgroupmap. Its programs are built into kcgmap as those of sync/bpf/bpf.mk are.

ifeq ($(WITH_BPF),yes)
PROGRAM_SRCS += $(filter-out %/without.c,$(wildcard user/cgroupmap/*.c)) $(B)/bpf/cgroupmap.array.c
else
PROGRAM_SRCS += user/cgroupmap/without.c
endif

$(B)/bpf/cgroupmap.array.c: BPF_ARRAY = kcg_cgroupmap_object
$(B)/bpf/cgroupmap.bpf.o: user/cgroupmap/programs/cgroupmap.bpf.c include/kcgmap_bpf.h \
		user/sync/bpf/programs/kernel.h
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_CFLAGS) -c -o $@ $<
