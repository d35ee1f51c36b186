# The suite under sanitizers, and the fuzzers. Each has a build directory of its own.
#
#	make test-sanitize          every test, under ASan and UBSan, with leak checks
#	make test-threads           the trace decoder's tests, under TSan
#	make fuzz [T=name] [FUZZ_SECONDS=600]

MEMORY_CHECKS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/$(or $(T),*).c))
FUZZ_SECONDS ?= 600

.PHONY: test-sanitize test-threads fuzz fuzzers

ifdef CHECK_LEAKS
$(PROGRAMS): $(call objects,tests/support/early-exit.c)
$(PROGRAMS): private EXTRA_LIBS += -Wl,--wrap=exit
endif

# Status 99 is no tool's own, so a report cannot pass for an expected failure.
test-sanitize:
	@ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		$(MAKE) -f Makefile BUILD=$(BUILD)-asan CFLAGS='-O1 -g1' SANITIZE='$(MEMORY_CHECKS)' CHECK_LEAKS=1 test

test-threads:
	@TSAN_OPTIONS=exitcode=99:halt_on_error=1 \
		$(MAKE) -f Makefile BUILD=$(BUILD)-tsan CFLAGS='-O1 -g1' SANITIZE=-fsanitize=thread test T=-threads

fuzz: all
	@$(MAKE) -f Makefile BUILD=$(BUILD)-fuzz CC=clang CFLAGS='-O1 -g' \
		SANITIZE='$(MEMORY_CHECKS) -fsanitize=fuzzer-no-link' fuzzers
	@PATH='$(abspath $(BUILD))/bin':"$$PATH" tests/fuzz/run '$(abspath $(BUILD))-fuzz' $(FUZZ_SECONDS) '$(T)'

fuzzers: $(FUZZERS)

# The fuzzers call the tools' main(). So that the tools fit in one program, each name that one of
# them defines gets a prefix, as in histo.main.
$(BUILD)/obj/cmd/%.a: $$(call objects,$$(wildcard cmd/$$*/*.c))
	@rm -f $@ && $(AR) qcs $@ $^
	@nm --defined-only --extern-only $^ | awk '$$2 ~ /[TDRB]/ { print $$3, "$*." $$3 }' >$@.names
	@objcopy --redefine-syms=$@.names $@

FUZZ_TOOLS := $(patsubst %,$(BUILD)/obj/cmd/%.a,\
	$(filter-out histo-browse pcap-record pcap-stat perfpipe probe-find,$(TOOLS)))
FUZZ_WRAPPED := exit write calloc reallocarray free
$(BUILD)/fuzz/events: FUZZ_WRAPPED += pp_tracefs_open

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,$(wildcard tests/fuzz/harness/*.c)) $(FUZZ_TOOLS) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $(FUZZ_WRAPPED:%=-Wl,--wrap=%) -rdynamic $(filter %.o,$^) \
		-Wl,--whole-archive $(FUZZ_TOOLS) -Wl,--no-whole-archive $(LIBRARY) $(PP_LDLIBS) -o $@
