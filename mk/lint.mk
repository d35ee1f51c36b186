# `make lint`. A file is checked again only if it, or a header that it includes, has changed.

C_FILES = $(shell find cmd examples lib tests -name '*.[ch]' -o -name '*.cc')
SHELL_FILES = .ci/run $(shell grep -rlE '^\#!.*(bash|bats|/sh)$$' scripts tests) $(shell find scripts tests -name '*.bash')
TIDY_SOURCES = $(LIB_SOURCES) $(CMD_SOURCES) $(UNIT_SOURCES) $(wildcard examples/*.c tests/tools/*.c tests/fuzz/*.c tests/programs/*.c)
LINT = $(BUILD)/lint

.PHONY: lint lint-format lint-shell lint-man lint-layers format

lint: lint-format lint-shell lint-man lint-layers $$(patsubst %.c,$(LINT)/%.strict,$$(LIB_SOURCES) $$(CMD_SOURCES)) \
	$$(patsubst %.c,$(LINT)/%.tidy,$$(TIDY_SOURCES))

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck -x $(sort $(SHELL_FILES))
	@! grep -nE '(^|[|;(])\s*(diff|cmp) ' tests/*/*.bats | grep -v 'cmp -n' | sed 's/$$/: use same, which fails on empty inputs/' | grep .

lint-man:
	@mandoc -Tlint -Wwarning man/*.[137]

lint-layers: $(LIBRARY)
	@scripts/check-layers $(BUILD)/obj $(LAYERS) public

$(LINT)/%.strict: %.c
	@mkdir -p $(@D)
	@$(CC) $(PP_CPPFLAGS) $(PP_CFLAGS) -O2 -Werror -MMD -MP -MF $@.d -MT $@ -S $< -o /dev/null
	@touch $@

$(LINT)/tests/programs/json-work.tidy: PP_CPPFLAGS += -isystem /usr/include/cjson

$(LINT)/%.tidy: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(PP_CPPFLAGS) -MM -MP -MF $@.d -MT $@ $<
	@clang-tidy --quiet $< -- $(PP_CPPFLAGS) -std=gnu11 $(if $(filter tests/%,$<),,$(WARNINGS)) >$@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@touch $@

format:
	@clang-format -i $(C_FILES)

-include $(shell find $(LINT) -name '*.d' 2>/dev/null)
