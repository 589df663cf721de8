# `make static`: the same objects as one file that needs nothing on the machine that runs it. It is
# what --host sends to a server. `make static-arm64` cross-builds one for aarch64 servers.

STATIC_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(shell find src collect ui -name '*_static.c'))

.PHONY: static static-if-possible static-arm64
static: $(BUILD)/static/hotview

# Not every distribution ships static libraries, and all else works without them.
static-if-possible: all
	+@$(SUBMAKE) -s static || echo "Going on without the static program, which --host sends to servers."

# By any build, so that `sudo make install` leaves no folder that `make clean` cannot empty.
all: | $(BUILD)/static
$(BUILD)/static:
	@mkdir -p $@

# Function names stay, for the demo; debug info would triple what crosses the link.
$(BUILD)/static/hotview: $(OBJECTS) $(STATIC_OBJECTS) | $(BUILD)/static
	@echo "  LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -static -Wl,--eh-frame-hdr,--strip-debug,--wrap=getpwuid_r -o $@ $^ \
		$(LIBRARIES) $(LDLIBS)

static-arm64:
	@.make/packages.sh install gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	+@$(SUBMAKE) -s arm64-program
	install -D $(ARM64)/static/hotview $(BUILD)/static/hotview-aarch64
