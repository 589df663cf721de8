# `make bench` prints the figures in docs/performance.md. B narrows it: B='overhead scale'

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench bench-programs
bench:
	@.make/packages.sh install build test languages python3-django python3-docutils puma ruby-sinatra wrk \
		heaptrack autoconf
	@$(SUBMAKE) -s bench-programs
	@HOTVIEW_BUILD=$(BUILD) HOTVIEW_TEST_DEADLINE=600 PYTHONPATH=tests PATH="$$PATH:$(abspath build/samply/bin):$(abspath build/py-spy/bin):$(abspath build/rbspy/bin)" \
		$(PYTHON) tests/bench/bench.py $(B)

bench-programs: all $(BENCH_PROGRAMS) build/samply build/py-spy build/rbspy

$(BENCH_PROGRAMS): %: %.o $(BUILD)/libhotview.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lunwind-ptrace $(LIBRARIES) $(LDLIBS)

build/samply build/py-spy build/rbspy:
	-micromamba create -q -y -p $(abspath $@) -c conda-forge $(@F)

-include $(BENCH_PROGRAMS:=.d)
