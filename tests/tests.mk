# SPDX-License-Identifier: GPL-2.0 OR MIT
# The test programs. docs/testing.md says where each kind runs.
#
# Everything under $(GUEST) appears in guests under /kcgmap, with bin/ on PATH. To add to it,
# make the file a prerequisite of guest-files. TEST_CFLAGS and TEST_LIBS may be set per target.

GUEST := $(B)/guest
FUZZ_CC ?= clang
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_FLAGS = $(KCG_CFLAGS) $(PROGRAM_CFLAGS) -Itests $(TEST_CFLAGS) $(CPPFLAGS) -MMD -MP
TEST_LINK = -pthread $(PROGRAM_LIBS) -lcmocka -lm $(TEST_LIBS)
TESTED_SRCS := $(LIB_SRCS) $(filter-out user/cli/main.c,$(PROGRAM_SRCS))

UNIT_TESTS := $(patsubst tests/%.c,$(B)/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/%.c,$(B)/%,$(wildcard tests/fuzz/*.c))
GUEST_TESTS := $(patsubst tests/guest/%.c,$(GUEST)/bin/%,$(wildcard tests/guest/*.c))
GUEST_LIB_OBJS := $(patsubst %.c,$(B)/obj/%.o,$(wildcard tests/guest/lib/*.c))

.PHONY: unit-tests fuzzers guest-files
unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)
guest-files: user $(GUEST_TESTS)

$(B)/obj/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(CFLAGS) -c -o $@ $<

$(B)/obj-asan/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(SANITIZE) -c -o $@ $<

$(B)/obj-fuzz/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(FUZZ_CC) $(TEST_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

$(B)/obj-asan/tested.a: $(TESTED_SRCS:%.c=$(B)/obj-asan/%.o)
$(B)/obj-fuzz/tested.a: $(TESTED_SRCS:%.c=$(B)/obj-fuzz/%.o)
$(B)/obj-asan/tested.a $(B)/obj-fuzz/tested.a:
	$(RM) $@
	$(AR) qcs $@ $^

$(UNIT_TESTS): $(B)/%: $(B)/obj-asan/tests/%.o $(B)/obj-asan/tested.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(TEST_LINK)

$(FUZZERS): $(B)/%: $(B)/obj-fuzz/tests/%.o $(B)/obj-fuzz/tested.a
	@mkdir -p $(@D)
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(TEST_LINK)

$(GUEST_TESTS): $(GUEST)/bin/%: $(B)/obj/tests/guest/%.o $(GUEST_LIB_OBJS) $(OUT)/libkcgmap.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TEST_LINK)

-include $(wildcard $(addprefix $(B)/obj*/,*/*.d */*/*.d */*/*/*.d))
