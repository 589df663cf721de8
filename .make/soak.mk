# `make soak`: ten minutes, or SOAK_SECONDS, of a live session under churn.

.PHONY: soak
soak:
	@.make/packages.sh install build test
	+@$(SUBMAKE) -s all
	HOTVIEW_BUILD=$(BUILD) $(PYTEST) -rP tests/soak
