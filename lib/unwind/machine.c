#include "unwind/machine.h"

#include <elf.h>
#include <linux/perf_event.h>

static const struct pp_unwind_machine x86_64 = {
	EM_X86_64,
	8,
	.fp = 6,
	.sp = 7,
	.pc = 16,
	.link = 16,
	.register_count = 17,
	.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.address_mask = UINT64_MAX,
};

static const struct pp_unwind_machine x86_32 = {
	EM_386,
	4,
	.fp = 5,
	.sp = 4,
	.pc = 8,
	.link = 8,
	.register_count = 9,
	.perf_numbers = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
	.address_mask = UINT32_MAX,
};

static const struct pp_unwind_machine aarch64 = {
	EM_AARCH64,
	8,
	.fp = 29,
	.sp = 31,
	.pc = 32,
	.link = 30,
	.register_count = 33,
	.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			  17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.address_mask = (UINT64_C(1) << 48) - 1,
};

const struct pp_unwind_machine *pp_unwind_machine(const char *arch, uint64_t abi)
{
	if (!strcmp(arch, "x86_64") || !strcmp(arch, "i686") || !strcmp(arch, "i386"))
		return abi == PERF_SAMPLE_REGS_ABI_32 ? &x86_32 : &x86_64;
	if (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64"))
		return abi == PERF_SAMPLE_REGS_ABI_32 ? NULL : &aarch64;
	return NULL;
}

bool pp_unwind_state_init(struct pp_unwind_state *state, const struct pp_unwind_machine *machine,
			  uint64_t mask, struct pp_list registers, struct pp_bytes dump)
{
	*state = (struct pp_unwind_state){ .machine = machine, .dump = dump };
	for (unsigned int i = 0; i < machine->register_count; i++) {
		const uint64_t bit = UINT64_C(1) << machine->perf_numbers[i];
		const size_t place = (size_t)__builtin_popcountll(mask & (bit - 1));

		if (mask & bit && place < registers.count)
			state->registers[i] = machine->word_size == 8
						      ? registers.values[place]
						      : (uint32_t)registers.values[place];
		else if (i == machine->sp || i == machine->pc)
			return false;
	}
	state->dump_start = state->registers[machine->sp];
	return true;
}
