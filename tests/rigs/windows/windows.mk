# `make test-windows`: hotview.exe under Wine. T narrows it: T='tests/rigs/windows -k attach'

.PHONY: test-windows
test-windows:
	@.make/packages.sh install build windows wine
	@$(SUBMAKE) -s $(WINDOWS)/hotview.exe all
	HOTVIEW_BUILD=$(BUILD) $(PYTEST) \
		$(if $(filter command line,$(origin T)),$(T),tests/rigs/windows)
