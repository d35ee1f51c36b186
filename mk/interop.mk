# `make test-interop` hands rec-export's output to its real consumers, which are large:
# `make deps DEPS=deps/interop.txt` installs them.

.PHONY: test-interop

test-interop: test-programs
	@BUILD='$(abspath $(BUILD))' MAKEFLAGS= SUITES=interop tests/run '$(T)'
