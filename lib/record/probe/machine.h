/* How this machine's code uses its registers. They go by the numbers of perf_event_open(2); -1 is
 * none. */
#pragma once

#include "stream/registers.h"

struct pp_calling_convention {
	uint16_t elf_machine; /* 0 if this architecture is not known here */
	int stack_pointer, program_counter, result;
	int arguments[8];
	unsigned int argument_registers;
	unsigned int first_stack_argument; /* its offset from the stack pointer, at entry */
	bool result_pointer_is_argument;
};

extern const struct pp_calling_convention pp_convention;

/* Also takes the names of a register's lower parts, as an assembler writes them. */
int pp_register_of_operand(const char *name);

/* Where a BPF program finds a register in its context. */
int16_t pp_register_context_offset(int number);
