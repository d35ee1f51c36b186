# `make test-cross` builds for other architectures and checks, under qemu-user, that the tools give
# the results that they give here. s390x is there because it is big-endian. `make cross-aarch64`
# only builds, into build-aarch64/.

CROSS ?= aarch64 s390x

.PHONY: test-cross

$(BUILD)-%/have-sysroot: deps/build.txt
	scripts/fetch-sysroot $*-linux-gnu $(@D)/sysroot
	@touch $@

cross-%: SYSROOT = $(abspath $(BUILD)-$*/sysroot)
cross-%: $(BUILD)-%/have-sysroot
	@PKG_CONFIG_SYSROOT_DIR='$(SYSROOT)' PKG_CONFIG_PATH= \
		PKG_CONFIG_LIBDIR='$(SYSROOT)/usr/lib/$*-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig' \
		$(MAKE) -f Makefile BUILD=$(BUILD)-$* CC='$*-linux-gnu-gcc --sysroot=$(SYSROOT)' \
		AR=$*-linux-gnu-ar CFLAGS='$(CFLAGS) -Werror' all unit-tests

test-cross: test-programs $(CROSS:%=cross-%)
	@for cpu in $(CROSS); do \
		echo "# $$cpu"; \
		FOREIGN_CPU=$$cpu BUILD='$(abspath $(BUILD))' MAKEFLAGS= SUITES=cross tests/run '$(T)' || exit; \
	done
