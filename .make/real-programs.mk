# `make real-programs` prints the table in docs/stacks.md. ONLY narrows it: ONLY='xz node'

.PHONY: real-programs
real-programs: build/bin/redis-server
	@.make/packages.sh install build test golang-go nodejs default-jdk-headless
	@$(SUBMAKE) -s all
	@$(PYTHON) tests/bench/real_programs.py $(BUILD)/hotview $(ONLY)
