# The QEMU plugin behind soft_pt. pcap-record looks for it in ../lib/perfpipe, from its own directory.
# It runs inside QEMU, so it is built without sanitizers.

SOFT_PT_PLUGIN := $(BUILD)/lib/perfpipe/soft-pt.so
SOFT_PT_SOURCES := $(wildcard cmd/qemu-plugin/*.c) lib/record/softpt/channel.c lib/record/softpt/launch.c \
	$(addprefix lib/base/,alloc.c buf.c error.c file.c parse.c)

all: $(SOFT_PT_PLUGIN)

# Where the system's QEMU takes no plugins, `make deps` builds one, which lies beside the plugin.
SOFT_PT_DIRECTORY := $(BUILD)/lib/perfpipe
PROVIDE_QEMU = ! scripts/build-qemu --needed $(SOFT_PT_DIRECTORY) || \
	{ scripts/install-packages deps/qemu.txt && scripts/build-qemu $(SOFT_PT_DIRECTORY); } || \
	echo "make deps: all but soft_pt will work" >&2

.PHONY: qemu

qemu:
	@scripts/build-qemu $(SOFT_PT_DIRECTORY)

$(BUILD)/obj/pic/%.o: %.c | $(BUILD)/have-packages
	@mkdir -p $(@D)
	@echo "CC $< (plugin)"
	@$(CC) $(PP_CPPFLAGS) $(CPPFLAGS) $(filter-out $(SANITIZE),$(PP_CFLAGS)) $(CFLAGS) \
		-fPIC -fvisibility=hidden -MMD -MP -c $< -o $@

$(SOFT_PT_PLUGIN): $(SOFT_PT_SOURCES:%.c=$(BUILD)/obj/pic/%.o)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -shared -pthread $(CFLAGS) $(LDFLAGS) $^ -lZydis -ldl -o $@
