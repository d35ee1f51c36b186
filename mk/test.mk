# Tests: bats suites in tests/, and a program for each file in tests/unit/ and tests/tools/.
# `make test T=histo` runs only the suites and unit tests whose names contain "histo".

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
TEST_LIBS := $(shell $(CC) -E -include intel-pt.h -x c /dev/null >/dev/null 2>&1 && echo -lipt)

# libipt, an oracle, exists only for x86.
ifeq ($(TEST_LIBS),)
WITH_LIBIPT := $(patsubst %.c,$(BUILD)/%,$(shell grep -l '<intel-pt.h>' tests/unit/*.c tests/tools/*.c))
UNIT_TESTS := $(filter-out $(WITH_LIBIPT),$(UNIT_TESTS))
TEST_TOOLS := $(filter-out $(WITH_LIBIPT),$(TEST_TOOLS))
endif

.PHONY: test unit-tests test-programs bench

$(BUILD)/obj/tests/%.o: WARNINGS := -Wall

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) $^ $(PP_LDLIBS) $(TEST_LIBS) -o $@

unit-tests: $(UNIT_TESTS)

test-programs: all unit-tests $(TEST_TOOLS)

test: test-programs
	@BUILD='$(abspath $(BUILD))' MAKEFLAGS= tests/run '$(T)'

bench: test-programs
	@BUILD='$(abspath $(BUILD))' MAKEFLAGS= tests/bench/run '$(T)'
