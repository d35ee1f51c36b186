/* What unwinding needs to know of an architecture. Registers go by their DWARF numbers. */
#pragma once

#include "stream/batch.h"

enum {
	PP_UNWIND_REGISTERS = 33
};

struct pp_unwind_machine {
	uint16_t elf_machine;
	uint8_t word_size;
	uint8_t fp, sp, pc;
	uint8_t link; /* the register that a call sets; `pc` if calls push */
	uint8_t register_count;
	uint8_t perf_numbers[PP_UNWIND_REGISTERS]; /* the bits of sample_regs_user */
	uint64_t address_mask;                     /* removes a pointer's signature */
};

/* The state of one frame, and the stack as it was copied. */
struct pp_unwind_state {
	const struct pp_unwind_machine *machine;
	uint64_t registers[PP_UNWIND_REGISTERS];
	struct pp_bytes dump;
	uint64_t dump_start;
	bool past_dump; /* a read has failed because the copy was too short */
};

/* By the name that uname -m gives and the sample's ABI; NULL if it is not supported. */
const struct pp_unwind_machine *pp_unwind_machine(const char *arch, uint64_t abi);

/* False if the sample lacks the stack pointer or the program counter. */
PP_CHECKED bool pp_unwind_state_init(struct pp_unwind_state *state,
				     const struct pp_unwind_machine *machine, uint64_t mask,
				     struct pp_list registers, struct pp_bytes dump);

PP_CHECKED static inline bool pp_unwind_read(struct pp_unwind_state *state, uint64_t address,
					     uint64_t *word)
{
	const uint64_t at = address - state->dump_start, size = state->machine->word_size;

	if (at >= state->dump.size || state->dump.size - at < size) {
		state->past_dump |= address >= state->dump_start;
		return false;
	}
	*word = size == 8 ? pp_load_le64(state->dump.data + at)
			  : pp_load_le32(state->dump.data + at);
	return true;
}
