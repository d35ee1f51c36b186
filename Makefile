# perfpipe. Targets: all, test, lint, format, bench, demo, install, uninstall, dist, deb, deps, clean.
# Tools, libraries, tests and benchmarks are found by their place in the tree; a part with rules of
# its own has a file in mk/.

VERSION := 0.2.0
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-builtin-rules

PACKAGES := libzstd jansson libelf libdw libtraceevent
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wvla -Wundef -Wwrite-strings -Wcast-qual -Wpointer-arith \
	-Wno-missing-field-initializers
system_includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
PP_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPP_VERSION='"$(VERSION)"' -Ilib $(PACKAGE_CFLAGS)
PP_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZE)
# Each tool takes from the archive, and from these libraries, only what it uses.
PP_LDLIBS = $(PACKAGE_LIBS) $(EXTRA_LIBS) -lm
EXTRA_LIBS := -lZydis -liberty

LAYERS := base stream code format trace analyze record cli
TOOLS := $(patsubst cmd/%/main.c,%,$(wildcard cmd/*/main.c))
PROGRAMS := $(TOOLS:%=$(BUILD)/bin/%)
LIB_SOURCES := $(wildcard lib/*.c lib/*/*.c lib/*/*/*.c)
CMD_SOURCES := $(wildcard cmd/*/*.c)
LIBRARY := $(BUILD)/internal.a
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LINK = $(CC) $(PP_CFLAGS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

.PHONY: all demo clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS)

include $(sort $(wildcard mk/*.mk))

PACKAGE_CFLAGS := $(call system_includes,$(PACKAGES))
PACKAGE_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)

$(BUILD)/have-packages:
	@$(PKG_CONFIG) --exists --print-errors --short-errors $(PACKAGES) || \
		{ echo "Libraries are missing. On Debian or Ubuntu, run: make deps all" >&2; exit 1; }
	@$(CC) $(PP_CPPFLAGS) $(CPPFLAGS) -E scripts/check-libraries.h >/dev/null || \
		{ echo "A library is missing or too old. On Debian or Ubuntu, run: make deps all" >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/have-packages
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(PP_CPPFLAGS) $(CPPFLAGS) $(PP_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIB_SOURCES))
	@rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/bin/%: $$(call objects,$$(wildcard cmd/$$*/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(LINK) $^ $(PP_LDLIBS) -o $@

demo: all
	@PATH='$(abspath $(BUILD))/bin':"$$PATH" scripts/demo

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
