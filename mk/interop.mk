# `make test-interop` hands rec-export's output to its real consumers, which are large:
# `make deps DEPS=deps/interop.txt` installs them.

.PHONY: test-interop

# Two of them are on npm only.
VIEWERS := speedscope@1.25.0 @firefox-devtools/profiler-cli@0.10.0

$(BUILD)/npm/installed: mk/interop.mk
	@mkdir -p $(@D)
	npm install --prefix $(@D) --silent --no-audit --no-fund --ignore-scripts $(VIEWERS)
	@touch $@

test-interop: test-programs $(BUILD)/npm/installed
	@BUILD='$(abspath $(BUILD))' MAKEFLAGS= SUITES=interop tests/run '$(T)'
