# `make test-kernels` runs the capture tests under Debian 12's own kernels, in emulated machines.
# `make test-kernel` is its first suite alone: one boot, and no large download.

.PHONY: test-kernels test-kernel

run_kernel_suites = BUILD='$(abspath $(BUILD))' MAKEFLAGS= JOBS=1 SUITES=kernels tests/run

test-kernels: all cross-aarch64
	@$(MAKE) -f Makefile BUILD=$(BUILD)-clang19 CLANG=clang-19 all
	@$(run_kernel_suites) '$(T)'

test-kernel: all
	@$(run_kernel_suites) amd64-6.1.bats
