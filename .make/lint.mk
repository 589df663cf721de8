# `make lint`. Each file's checks leave a stamp, so a second run covers only what changed.

C_FILES := $(shell find src collect ui tests examples -name '*.[ch]' -o -name '*.cpp') $(filter %.js,$(PAGE_ASSETS))
SCRIPTS := $(wildcard .ci/run) $(shell find .make tests -name '*.sh')
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.tidy,$(filter %.c,$(C_FILES)))
STRICT_STAMPS := $(SOURCES:%.c=$(BUILD)/lint/%.strict)
PORTABLE_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.mingw,\
	$(filter-out %_posix.c,$(filter src/% ui/%,$(SOURCES))))

.PHONY: lint lint-checks lint-format lint-scripts lint-pages lint-includes format
lint:
	@.make/packages.sh install build test languages lint
	@$(SUBMAKE) -s -k lint-checks
	@echo "lint: clean"

lint-checks: lint-format lint-scripts lint-pages lint-includes $(STRICT_STAMPS) $(PORTABLE_STAMPS) $(TIDY_STAMPS)

format:
	clang-format -i $(C_FILES)

lint-format:
	clang-format --dry-run -Werror $(C_FILES)

lint-scripts:
	shellcheck $(SCRIPTS)

# The types are in the scripts' comments. `make test-browser` checks the styles.
TSC := tsc --noEmit --allowJs --checkJs --strict --noUnusedLocals --target es2021
lint-pages:
	$(TSC) src/export/page/svg/*.js
	$(TSC) src/export/page/html/*.js

lint-includes:
	.make/check-includes.sh

$(BUILD)/lint/%.strict: %.c $(BUILD)/%.o
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Werror -O2 -S -o /dev/null $< && touch $@

$(BUILD)/lint/tests/workloads/embedder.tidy: LANGUAGE += -isystem $(firstword $(wildcard /usr/include/python3.*))

$(BUILD)/lint/%.tidy: %.c .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(LANGUAGE) -Xclang -analyzer-config -Xclang max-nodes=6000 \
		>$@.log 2>&1 && touch $@ || { cat $@.log; false; }

# src/ and ui/ must stay portable. The headers that mingw lacks are copied, because /usr/include
# on its command line would hide its own.
$(BUILD)/lint/include: $(BUILD)/perf-abi/linux/perf_event.h
	mkdir -p $@/linux && cp $< $@/linux
	cd /usr/include && cp uthash.h xxhash.h zstd.h zstd_errors.h curses.h ncurses_dll.h unctrl.h $(abspath $@)

$(BUILD)/lint/%.mingw: %.c $(BUILD)/%.o | $(BUILD)/lint/include
	@mkdir -p $(@D)
	x86_64-w64-mingw32-gcc $(LANGUAGE) $(WARNINGS) -Werror -isystem $(BUILD)/lint/include \
		-fsyntax-only $< && touch $@
