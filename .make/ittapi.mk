# `make ittapi` fetches Intel's static ITT library from conda-forge, for the tests that link with it.

.PHONY: ittapi
ittapi: build/ittapi/lib/libittnotify.a

build/ittapi/lib/libittnotify.a:
	micromamba create -q -y -p $(abspath build/ittapi) -c conda-forge --no-deps ittapi-static
