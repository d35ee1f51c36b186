# The only target that installs packages. `make deps GOAL...` installs what those goals need;
# alone, it installs what `make test` needs. DEPS names further lists.

lists_for_demo := demo
lists_for_test := test
lists_for_bench := test bench
lists_for_deb := deb
lists_for_qemu := qemu
lists_for_lint := test lint
lists_for_format := lint
lists_for_fuzz := test fuzz
lists_for_test-interop := test interop
lists_for_test-cross := test cross
lists_for_test-kernel := test kernel
lists_for_test-kernels := test kernel kernels
lists_for_test-sanitize := test
lists_for_test-threads := test
DEPS_LISTS = build $(foreach goal,$(or $(DEPS_FOR),test),$(lists_for_$(goal)))

.PHONY: deps

deps:
	@scripts/install-packages $(DEPS_LISTS:%=deps/%.txt) $(DEPS)
	@$(PROVIDE_QEMU)
	@$(if $(filter bench interop deps/bench.txt deps/interop.txt,$(DEPS_LISTS) $(DEPS)),scripts/install-conda $(BUILD)/conda)
