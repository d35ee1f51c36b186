/* One frame's registers, by their DWARF numbers, and the stack as it was copied. */
#pragma once

#include "stream/registers.h"

struct pp_unwind_state {
	const struct pp_registers *machine;
	uint64_t registers[PP_REGISTERS_MAX];
	struct pp_bytes dump;
	uint64_t dump_start;
	bool past_dump; /* a read has failed because the copy was too short */
};

/* False if the sample lacks the stack pointer or the program counter. */
PP_CHECKED static inline bool pp_unwind_state_init(struct pp_unwind_state *state,
						   const struct pp_registers *machine,
						   uint64_t mask, struct pp_list values,
						   struct pp_bytes dump)
{
	*state = (struct pp_unwind_state){ .machine = machine, .dump = dump };
	for (unsigned int i = 0; i < machine->count; i++) {
		if (!pp_sampled_register(mask, values, machine->of_dwarf[i],
					 &state->registers[i]) &&
		    (i == machine->sp || i == machine->pc))
			return false;
		state->registers[i] &= machine->word_size == 8 ? UINT64_MAX : UINT32_MAX;
	}
	state->dump_start = state->registers[machine->sp];
	return true;
}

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
