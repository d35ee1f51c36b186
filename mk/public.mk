# The installed library: one object with what lib/perfpipe.h needs, and no other name exported.

PUBLIC_LIBRARY := $(BUILD)/lib/libperfpipe.a
PUBLIC_PACKAGES := libzstd jansson libelf libtraceevent
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

all: $(PUBLIC_LIBRARY) $(BUILD)/lib/perfpipe.pc

$(PUBLIC_LIBRARY): $(call objects,$(wildcard lib/public/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "AR $@"
	@$(CC) -r -nostdlib $^ -o $(BUILD)/obj/perfpipe.o
	@$(OBJCOPY) --wildcard --keep-global-symbol='perfpipe_*' $(BUILD)/obj/perfpipe.o
	@rm -f $@ && $(AR) qcs $@ $(BUILD)/obj/perfpipe.o

$(BUILD)/lib/perfpipe.pc: mk/public.mk Makefile
	@mkdir -p $(@D)
	@printf '%s\n' 'prefix=$${pcfiledir}/../..' 'Name: perfpipe' 'Version: $(VERSION)' \
		'Description: Read and write perfpipe streams' 'Requires: $(PUBLIC_PACKAGES)' \
		'Cflags: -I$${prefix}/include' 'Libs: -L$${prefix}/lib -lperfpipe -liberty -pthread -lm' >$@
