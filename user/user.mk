# SPDX-License-Identifier: GPL-2.0 OR MIT
# The library and the program.

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
KCG_CFLAGS := -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes -fvisibility=hidden \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DKCGMAP_VERSION='"$(VERSION)"' -Iinclude -Iuser \
	-Ikmod/shared

PROGRAM_PKGS := libnl-genl-3.0 libcurl libcrypto jansson yaml-0.1 libmicrohttpd zlib libdw libelf libzstd \
	liblzma libseccomp libtraceevent
PROGRAM_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PROGRAM_PKGS)))
# libiberty demangles C++ and Rust names. It is only ever static, and has no pkg-config file.
PROGRAM_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PROGRAM_PKGS)) -liberty -lm

SONAME := libkcgmap.so.1
LIB_SRCS := $(wildcard kmod/shared/*.c user/shared/*.c user/lib/*.c user/lib/*/*.c)
PROGRAM_DIRS := base model node kube sync doctor perf perf/data perf/record perf/report perf/symbols top cli
PROGRAM_DIRS += perf/symbols/parser
PROGRAM_SRCS := $(wildcard $(PROGRAM_DIRS:%=user/%/*.c))
include user/sync/bpf/bpf.mk user/cgroupmap/cgroupmap.mk
LIB_OBJS := $(LIB_SRCS:%.c=$(B)/%.o)
PROGRAM_OBJS := $(PROGRAM_SRCS:%.c=$(B)/%.o)
PRODUCTS := $(addprefix $(OUT)/,kcgmap libkcgmap.a libkcgmap.so $(SONAME))

.PHONY: user
user: $(PRODUCTS)

$(LIB_OBJS): OBJ_CFLAGS = -fPIC
$(PROGRAM_OBJS): OBJ_CFLAGS = $(PROGRAM_CFLAGS)

$(B)/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(CC) $(KCG_CFLAGS) $(OBJ_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(OUT)/libkcgmap.a: $(LIB_OBJS)
	$(RM) $@
	$(AR) rcs $@ $^

$(OUT)/$(SONAME): $(LIB_OBJS) user/lib/libkcgmap.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,$(SONAME),-z,defs \
		-Wl,--version-script=user/lib/libkcgmap.map -o $@ $(LIB_OBJS)

$(OUT)/libkcgmap.so: $(OUT)/$(SONAME)
	ln -sf $(SONAME) $@

$(OUT)/kcgmap: $(PROGRAM_OBJS) $(OUT)/libkcgmap.a
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(PROGRAM_LIBS)

-include $(LIB_OBJS:.o=.d) $(PROGRAM_OBJS:.o=.d)

include user/perf/dlfilter/dlfilter.mk
