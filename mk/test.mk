# Tests: for each layer, a folder of bats suites and of C programs. tests/tools/ has their helpers.
# `make test T=histo` runs only those whose paths contain "histo"; T=trace/ runs a layer.

UNIT_SOURCES := $(wildcard $(LAYERS:%=tests/%/*.c))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
TEST_LIBS := $(shell $(CC) -E -include intel-pt.h -x c /dev/null >/dev/null 2>&1 && echo -lipt)

# libipt, an oracle, exists only for x86.
ifeq ($(TEST_LIBS),)
WITH_LIBIPT := $(patsubst %.c,$(BUILD)/%,$(shell grep -l '<intel-pt.h>' $(UNIT_SOURCES) tests/tools/*.c))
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
	@BUILD='$(abspath $(BUILD))' MAKEFLAGS= SUITES='$(LAYERS)' tests/run '$(T)'

bench: test-programs
	@BUILD='$(abspath $(BUILD))' MAKEFLAGS= tests/bench/run '$(T)'
