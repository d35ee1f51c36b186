/* The same bytes as a jitdump's unwinding table, as .debug_frame, and as x86 code without one. */
#include "fuzz.h"

#include "code/symbols/fdes.h"
#include "code/unwind/x86.h"

#include <linux/perf_event.h>

static void read_as_debug_frame(const struct pp_registers *machine, struct pp_bytes bytes)
{
	const struct pp_frame_section section = { { machine->elf_machine, machine->word_size },
						  bytes,
						  .is_debug_frame = true };
	struct pp_ranges fdes = { 0 };
	struct pp_buf isolated = { 0 };

	pp_list_fdes(&section, &fdes);
	for (size_t i = 0; i < fdes.list.count; i++, isolated.size = 0)
		pp_isolate_fde(&section, fdes.list.items[i].value, &isolated);
	pp_buf_free(&isolated);
	PP_VEC_FREE(&fdes.list);
}

static void read_as_code(const struct pp_registers *machine, struct pp_bytes bytes)
{
	struct pp_rule *rule =
		pp_alloc(1, sizeof(*rule) + machine->count * sizeof(rule->recoveries[0]));
	struct pp_elf file = { .bytes = bytes };

	PP_VEC_PUSH(&file.segments, (struct pp_segment){ .file_size = bytes.size });
	if (!pp_x86_infer_rule(machine, &file, 0, bytes.size & 2, rule) &&
	    pp_x86_follows_call(&file, bytes.size / 2))
		pp_x86_is_outermost(&file, bytes.size / 2);
	PP_VEC_FREE(&file.segments);
	free(rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pp_registers *machine = pp_registers_of(
		"x86_64", size % 2 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64);
	const struct pp_jit_code code = { .start = 0x1000, .size = 16, .eh_frame = { data, size } };
	struct pp_rules *rules = pp_rules_create(NULL);

	for (uint64_t offset = 0; offset < code.size; offset += 5)
		pp_rules_find_in_jit(rules, machine, &code, code.start + offset);
	pp_rules_destroy(rules);
	read_as_debug_frame(machine, code.eh_frame);
	read_as_code(machine, code.eh_frame);
	return 0;
}
