# `make test-sanitized` and `make fuzz`, which share a build, and `make test-threads`.
# make fuzz FUZZ_SECONDS=60 T='-k perf_data' narrows it; what it finds is left in build/sanitized/fuzz.

FUZZ_SECONDS ?= 600
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZ_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/support/*.c))
SANITIZERS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED := BUILD=$(BUILD)/sanitized CC=clang CFLAGS='-O1 -g $(SANITIZERS)' \
	CPPFLAGS=-Wno-unknown-warning-option LDFLAGS=-fuse-ld=lld

.PHONY: test-sanitized fuzz fuzzers
test-sanitized:
	@.make/packages.sh install build test sanitizers
	+@$(SUBMAKE) -s test-programs fuzzers $(SANITIZED)
	HOTVIEW_BUILD=$(BUILD)/sanitized $(PYTEST) -m sanitized $(T) $(if $(filter file,$(origin T)),tests/fuzz)

fuzz:
	@.make/packages.sh install build test sanitizers
	+@$(SUBMAKE) -s fuzzers $(SANITIZED)
	FUZZ_SECONDS=$(FUZZ_SECONDS) HOTVIEW_BUILD=$(BUILD)/sanitized $(PYTEST) -rP tests/fuzz \
		$(if $(filter file,$(origin T)),,$(T))

fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(FUZZ_SUPPORT) $(BUILD)/libhotview.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) $(LDLIBS)

$(BUILD)/tests/fuzz/proc_text: override LDLIBS += -Wl,--wrap=open64

-include $(FUZZERS:=.d) $(FUZZ_SUPPORT:.o=.d)
