# SPDX-License-Identifier: GPL-2.0 OR MIT
# The test programs. docs/testing.md says where each kind runs.
#
# Everything under $(GUEST) appears in guests under /kcgmap, with bin/ on PATH. To add to it,
# make the file a prerequisite of guest-files, or of node-files if the real node needs it too:
# the demo installs only what those take to build.
# TEST_CFLAGS and TEST_LIBS may be set per target.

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
# The tests write the names file as the daemon does.
GUEST_ARCHIVES := $(B)/program.a $(OUT)/libkcgmap.a

.PHONY: test test-all soak lint demo
# ONLY=REGEX picks tests, as in `make test ONLY=unit/`.
test test-all soak:
	@tests/setup.sh $(if $(filter test-all,$@),all,test)
	@tests/run -s $(@:test-%=%) $(if $(ONLY),'$(ONLY)')

lint:
	@tests/setup.sh lint
	@tests/lint/run.sh

demo:
	@tests/setup.sh demo
	@tests/demo/run.sh

.PHONY: unit-tests fuzzers guest-tests node-files guest-files test-objects sparse-user
unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)
# What a cross compiler can build.
guest-tests: user $(GUEST_TESTS)
node-files: user
guest-files: node-files guest-tests $(GUEST)/bin/reader32
test-objects: $(patsubst %.c,$(B)/obj/%.o,$(wildcard tests/unit/*.c tests/fuzz/*.c tests/guest/*.c))
test-objects: $(patsubst %.c,$(B)/obj/%.o,$(filter-out %.bpf.c,$(wildcard tests/bench/*.c)))
test-objects: $(GUEST_LIB_OBJS)

# What the build generates is not source, and a fresh checkout doesn't have it.
sparse-user: $(addprefix sparse/,$(filter-out $(B)/%,$(LIB_SRCS) $(PROGRAM_SRCS)))
sparse/%:
	sparse -Wsparse-error -Wno-non-pointer-null -Wno-decl $(filter -D% -I%,$(KCG_CFLAGS)) \
		$(PROGRAM_CFLAGS) -DCURL_DISABLE_TYPECHECK -D__STDC_NO_VLA__ '-D__has_include(x)=1' $*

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
$(B)/program.a: $(filter-out %/main.o,$(PROGRAM_OBJS))
$(B)/obj-asan/tested.a $(B)/obj-fuzz/tested.a $(B)/program.a:
	$(RM) $@
	$(AR) qcs $@ $^

$(UNIT_TESTS): $(B)/%: $(B)/obj-asan/tests/%.o $(B)/obj-asan/tested.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(TEST_LINK)

$(FUZZERS): $(B)/%: $(B)/obj-fuzz/tests/%.o $(B)/obj-fuzz/tested.a
	@mkdir -p $(@D)
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(TEST_LINK)

$(GUEST_TESTS): $(GUEST)/bin/%: $(B)/obj/tests/guest/%.o $(GUEST_LIB_OBJS) $(GUEST_ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TEST_LINK)

# The kernel's headers serve both word sizes, but only gcc-multilib links them into /usr/include.
$(GUEST)/bin/reader32: tests/guest/i386/reader32.c $(LIB_SRCS) $(OUT)/libkcgmap.a
	@mkdir -p $(@D)
	$(CC) -m32 -static $(KCG_CFLAGS) -idirafter /usr/include/x86_64-linux-gnu -O1 -pthread \
		-o $@ $(filter %.c,$^)

-include $(wildcard $(addprefix $(B)/obj*/,*/*.d */*/*.d */*/*/*.d */*/*/*/*.d))
