# `make windows`: build/windows/hotview.exe, with mingw-w64. docs/windows.md has the variables.

WINDOWS := $(BUILD)/windows
WINDOWS_PREFIX ?= x86_64-w64-mingw32-
WINDOWS_CC ?= $(WINDOWS_PREFIX)gcc
WINDOWS_CFLAGS ?= -O2
# Folders that hold include/ and lib/. Those under $(WINDOWS) are filled when they are needed.
PDCURSES ?= $(WINDOWS)/pdcurses/Library
WINDOWS_LIBRARIES ?= $(WINDOWS)/libraries
WINDOWS_FETCHED := $(addsuffix /built,$(filter $(WINDOWS)/%,$(PDCURSES) $(WINDOWS_LIBRARIES)))

WINDOWS_OWN := $(shell find src collect ui -name '*.c' -path '*windows*' | sort)
# Windows shares the files that lie directly in these folders, but for those named *_posix.c.
PORTABLE_FOLDERS := collect $(addprefix collect/,abi control diagnose etw perf_data recording \
	symbols symbols/jit symbols/names symbols/pe)
WINDOWS_SHARED := $(filter-out %_posix.c,\
	$(filter src/% ui/% $(wildcard $(PORTABLE_FOLDERS:=/*.c)),$(SOURCES))) collect/unwind/address_space.c
WINDOWS_SOURCES := $(WINDOWS_OWN) $(WINDOWS_SHARED)
WINDOWS_OBJECTS := $(WINDOWS_SOURCES:%.c=$(WINDOWS)/%.o) $(WINDOWS)/manifest.o
WINDOWS_LANGUAGE := $(LANGUAGE) -isystem $(WINDOWS_LIBRARIES)/include -isystem $(BUILD)/perf-abi \
	$(addprefix -isystem ,$(PDCURSES)/include/pdcurses $(PDCURSES)/include $(PDCURSES))
PDCURSES_LIBRARY = $(firstword $(wildcard \
	$(addprefix $(PDCURSES)/,lib/libpdcurses_wincon.a lib/pdcurses.lib wincon/pdcurses.a)))

.PHONY: windows
windows:
	@$(if $(WINDOWS_FETCHED),.make/packages.sh install windows)
	@$(SUBMAKE) -s $(WINDOWS)/hotview.exe

$(WINDOWS)/hotview.exe: $(WINDOWS_OBJECTS) $(WINDOWS_FETCHED)
	@echo "  LD $@"
	@$(WINDOWS_CC) $(WINDOWS_CFLAGS) -municode -static -Wl,--stack,8388608 -o $@ $(WINDOWS_OBJECTS) \
		$(PDCURSES_LIBRARY) -L$(WINDOWS_LIBRARIES)/lib -L$(WINDOWS_LIBRARIES)/lib/binutils \
		-lcapstone -liberty -lz -lzstd \
		-lpthread -ldbghelp -lntdll -lwinmm -lwinhttp -lole32 -loleaut32 -lwbemuuid
	@find $(PDCURSES) -maxdepth 2 -name pdcurses.dll -exec cp -f {} $(@D) ';'

$(WINDOWS)/src/export/page/assets.o: $(PAGE_ASSETS)

# The layout of perf.data, without the headers that only Linux has.
PERF_EVENT_H ?= /usr/include/linux/perf_event.h
PERF_ABI := $(BUILD)/perf-abi/linux/perf_event.h
$(PERF_ABI):
	@mkdir -p $(@D)
	@sed -E -e 's,<linux/types.h>,<stdint.h>\n#define __LITTLE_ENDIAN_BITFIELD,; /^#include <.*\//d' \
		-e 's/\b__u([0-9]+)\b/uint\1_t/g; s/\b__s([0-9]+)\b/int\1_t/g' $(PERF_EVENT_H) >$@

$(WINDOWS)/%.o: %.c | $(WINDOWS_FETCHED) $(PERF_ABI)
	@mkdir -p $(@D)
	@echo "  CC $< for Windows"
	@$(WINDOWS_CC) $(WINDOWS_LANGUAGE) $(WARNINGS) $(WINDOWS_CFLAGS) -MMD -MP -c -o $@ $<

$(WINDOWS)/manifest.o: collect/windows/hotview.manifest
	@mkdir -p $(@D)
	@echo '1 24 "$<"' | $(WINDOWS_PREFIX)windres -o $@

$(WINDOWS)/libraries/built: .make/windows-libraries.sh
	@.make/windows-libraries.sh $(@D) '$(WINDOWS_CC)' $(WINDOWS_PREFIX)ar

$(WINDOWS)/pdcurses/Library/built:
	@command -v micromamba >/dev/null || { echo "PDCurses is fetched with micromamba, which is" \
		"missing. Or name one: make windows PDCURSES=FOLDER" >&2; false; }
	@micromamba create -q -y --platform win-64 -p $(abspath $(WINDOWS)/pdcurses) -c conda-forge \
		--no-deps pdcurses && touch $@

# Those that say that they need nothing of Windows are built here too,
# so that the unit tests cover them.
WINDOWS_PURE := $(patsubst %.c,$(BUILD)/%.o,$(shell grep -l '^/\* Needs nothing of Windows' $(WINDOWS_OWN)))
$(BUILD)/libhotview.a: $(WINDOWS_PURE)

# `make lint` reads Windows' own sources as mingw does, and needs nothing fetched for that.
WINDOWS_LINTED := $(WINDOWS_OWN) $(wildcard tests/rigs/windows/programs/*.c)
WINDOWS_STAMPS := $(WINDOWS_LINTED:%.c=$(BUILD)/lint/%.tidy)
lint-checks: $(patsubst %.c,$(BUILD)/lint/%.mingw,$(WINDOWS_OWN) \
	$(filter-out collect/symbols/%,$(filter collect/%,$(WINDOWS_SHARED))))
$(WINDOWS_STAMPS): LANGUAGE += --target=x86_64-w64-mingw32 --sysroot=/usr/x86_64-w64-mingw32 \
	-isystem $(BUILD)/lint/include
$(WINDOWS_STAMPS): | $(BUILD)/lint/include

$(WINDOWS_OWN:%.c=$(BUILD)/lint/%.mingw): $(BUILD)/lint/%.mingw: %.c | $(BUILD)/lint/include
	@mkdir -p $(@D)
	$(WINDOWS_CC) $(LANGUAGE) $(WARNINGS) -Werror -isystem $(BUILD)/lint/include -fsyntax-only $< \
		&& touch $@

-include $(WINDOWS_OBJECTS:.o=.d) $(WINDOWS_PURE:.o=.d)
