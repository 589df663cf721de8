# `make test-sanitized` and `make fuzz`, which share a build, and `make test-threads`.
# make fuzz FUZZ_SECONDS=60 T='tests/fuzz -k jit' narrows it. What it finds is in build/sanitized/fuzz.

FUZZ_SECONDS ?= 600
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZ_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/support/*.c))
SANITIZERS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED := BUILD=$(BUILD)/sanitized CC=clang CFLAGS='-O1 -g $(SANITIZERS)' \
	CPPFLAGS=-Wno-unknown-warning-option LDFLAGS=-fuse-ld=lld
# The user's T, or else the argument.
narrowed = $(if $(filter file,$(origin T)),$(1),$(T))

.PHONY: test-sanitized sanitized-programs test-threads fuzz fuzzers
test-sanitized:
	@.make/packages.sh install build test sanitizers
	+@$(SUBMAKE) -s sanitized-programs
	HOTVIEW_BUILD=$(BUILD)/sanitized $(PYTEST) -m sanitized $(call narrowed,$(T) tests/fuzz)

sanitized-programs:
	@$(MAKE) --no-print-directory test-programs fuzzers $(SANITIZED)

# The tests in which the engine, the symbolizer or the ssh feed runs beside the main thread.
THREADED := $(patsubst %,tests/e2e/test_%.py,record names debug_info debuginfod jit regions remote \
	perf_data life_cycle threading) tests/screens/test_live.py tests/screens/test_configure.py

# Names come too late under this sanitizer for a JIT that reuses an address within a second.
test-threads:
	@.make/packages.sh install build test
	+@$(SUBMAKE) -s test-programs BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread'
	HOTVIEW_BUILD=$(BUILD)/threads $(PYTEST) -m sanitized -k 'not take_turns_at_one_address' \
		$(call narrowed,$(THREADED))

fuzz:
	@.make/packages.sh install build test sanitizers
	+@$(SUBMAKE) -s fuzzers $(SANITIZED)
	FUZZ_SECONDS=$(FUZZ_SECONDS) HOTVIEW_BUILD=$(BUILD)/sanitized $(PYTEST) -rP $(call narrowed,tests/fuzz)

fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(FUZZ_SUPPORT) $(BUILD)/libhotview.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) $(LDLIBS)

$(BUILD)/tests/fuzz/proc_text: override LDLIBS += -Wl,--wrap=open64
$(BUILD)/tests/fuzz/screens: override LDLIBS += \
	-Wl,--wrap=term_open,--wrap=term_close,--wrap=term_begin_frame,--wrap=term_show,--wrap=term_read

-include $(FUZZERS:=.d) $(FUZZ_SUPPORT:.o=.d)
