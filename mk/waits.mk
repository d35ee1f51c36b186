# The BPF programs of pcap-record. Without clang they are left out, and the rest builds.

PACKAGES += libbpf
CLANG ?= clang
TARGET_CPU := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
HAVE_BPF := $(and $(filter x86_64 aarch64,$(TARGET_CPU)),$(shell command -v $(CLANG)))
TARGET_INCLUDES = $(shell $(CC) -E -v -x c /dev/null 2>&1 | sed -n 's|^ \(/[^ ]*\)$$|\1|p')
PP_CPPFLAGS += $(if $(HAVE_BPF),-DPP_BPF_DIRECTORY='"$(BUILD)"') -iquote $(BUILD)/include

BPF_HEADERS := $(wildcard lib/record/*/bpf/*.h lib/record/*/shared.h lib/record/stacks/*_layout.h) lib/code/unwind/row.h
bpf_object = $(if $(HAVE_BPF),$(BUILD)/$(1).bpf.o)

$(BUILD)/%.bpf.o: $$(wildcard lib/record/*/bpf/$$*.bpf.c) $(BPF_HEADERS) | $(BUILD)/have-packages
	@echo "BPF $<"
	@$(CLANG) -target bpf -O2 -g -Wall $(BPF_FLAGS) -DPP_TARGET_$(TARGET_CPU) -Ilib $(TARGET_INCLUDES:%=-idirafter %) \
		-fdebug-prefix-map=$(CURDIR)=. -c $< -o $@

$(BUILD)/obj/lib/record/waits/collector.o: $(call bpf_object,waits)
$(BUILD)/obj/lib/record/activity/bpf_source.o: $(call bpf_object,activity)
$(BUILD)/obj/lib/record/activity/survey.o: $(call bpf_object,registers)
$(BUILD)/obj/lib/record/stacks/walker.o: $(call bpf_object,walker)
$(BUILD)/walker.bpf.o: BPF_FLAGS := -mcpu=v3

# The names of the target's system calls, as initialisers of an array.
$(BUILD)/include/syscall_names.inc:
	@mkdir -p $(@D)
	@echo '#include <sys/syscall.h>' | $(CC) -E -dM - | \
		sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p' | sort >$@

$(BUILD)/obj/lib/record/activity/syscall_table.o $(BUILD)/lint/lib/record/activity/syscall_table.strict \
	$(BUILD)/lint/lib/record/activity/syscall_table.tidy: $(BUILD)/include/syscall_names.inc
