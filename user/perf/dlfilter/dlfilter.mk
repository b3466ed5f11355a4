# SPDX-License-Identifier: GPL-2.0 OR MIT
# The filter that perf loads.

DLFILTER := $(OUT)/kcgmap-dlfilter.so
DLFILTER_SRCS := user/perf/dlfilter/dlfilter.c $(wildcard user/base/*.c user/model/*.c user/perf/*.c \
	user/perf/data/*.c)
DLFILTER_OBJS := $(DLFILTER_SRCS:%.c=$(B)/pic/%.o)

PRODUCTS += $(DLFILTER)

$(B)/pic/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(CC) $(KCG_CFLAGS) $(PROGRAM_CFLAGS) -fPIC $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(DLFILTER): $(DLFILTER_OBJS) $(OUT)/libkcgmap.a
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-z,defs,--exclude-libs,ALL -o $@ $^ \
		$(PROGRAM_LIBS) -ldl

user: $(DLFILTER)

-include $(DLFILTER_OBJS:.o=.d)
