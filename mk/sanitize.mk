# The suite under sanitizers, and the fuzzers. Each has a build directory of its own.
#
#	make test-sanitize          every test, under ASan and UBSan
#	make test-threads           the trace decoder's tests, under TSan
#	make fuzz [T=name] [FUZZ_SECONDS=600]

MEMORY_CHECKS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*$(T)*.c))
FUZZ_SECONDS ?= 600

.PHONY: test-sanitize test-threads fuzz fuzzers

# Status 99 is no tool's own, so a report cannot pass for an expected failure.
test-sanitize:
	@ASAN_OPTIONS=exitcode=99:detect_leaks=0 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		$(MAKE) -f Makefile BUILD=$(BUILD)-asan CFLAGS='-O1 -g1' SANITIZE='$(MEMORY_CHECKS)' test

test-threads:
	@TSAN_OPTIONS=exitcode=99:halt_on_error=1 \
		$(MAKE) -f Makefile BUILD=$(BUILD)-tsan CFLAGS='-O1 -g1' SANITIZE=-fsanitize=thread test T=threads

fuzz: all
	@$(MAKE) -f Makefile BUILD=$(BUILD)-fuzz CC=clang CFLAGS='-O1 -g' \
		SANITIZE='$(MEMORY_CHECKS) -fsanitize=fuzzer-no-link' fuzzers
	@PATH='$(abspath $(BUILD))/bin':"$$PATH" tests/fuzz/run '$(abspath $(BUILD))-fuzz' $(FUZZ_SECONDS) '$(T)'

fuzzers: $(FUZZERS)

$(BUILD)/fuzz/trace: $(call objects,$(filter-out %/main.c,$(wildcard cmd/pt-decode/*.c)))

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(LIBRARY) $(PP_LDLIBS) -o $@
