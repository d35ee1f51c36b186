# The BPF programs behind pcap-record --bpf. Without clang they are left out, and the rest builds.

PACKAGES += libbpf
CLANG ?= clang
TARGET_CPU := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
WAITS_OBJECT := $(if $(and $(filter x86_64 aarch64,$(TARGET_CPU)),$(shell command -v $(CLANG))),$(BUILD)/waits.bpf.o)
TARGET_INCLUDES = $(shell $(CC) -E -v -x c /dev/null 2>&1 | sed -n 's|^ \(/[^ ]*\)$$|\1|p')
PP_CPPFLAGS += -DPP_WAITS_OBJECT='"$(if $(WAITS_OBJECT),.incbin \"$(WAITS_OBJECT)\")"'

$(BUILD)/waits.bpf.o: lib/record/waits/bpf/waits.bpf.c lib/record/waits/shared.h | $(BUILD)/have-packages
	@echo "BPF $<"
	@$(CLANG) -target bpf -O2 -g -Wall -DPP_TARGET_$(TARGET_CPU) -Ilib $(TARGET_INCLUDES:%=-idirafter %) \
		-fdebug-prefix-map=$(CURDIR)=. -c $< -o $@

$(BUILD)/obj/lib/record/waits/collector.o: $(WAITS_OBJECT)
