/* Each architecture's registers, by DWARF's numbers and by those of perf_event_open(2). */
#pragma once

#include "base/error.h"
#include "stream/batch.h"

enum {
	PP_REGISTERS_MAX = 33
};

struct pp_registers {
	uint16_t elf_machine;
	uint8_t word_size;
	uint8_t fp, sp, pc;    /* DWARF's numbers */
	uint8_t link;          /* the register that a call sets; `pc` if calls push */
	uint64_t address_mask; /* removes a pointer's signature */
	uint8_t count;
	uint8_t of_dwarf[PP_REGISTERS_MAX]; /* perf's numbers: the bits of a sample's mask */
	const char *const *names;           /* by perf's numbers */
};

/* By the name that uname -m gives and the sample's ABI; NULL if it is not supported. */
const struct pp_registers *pp_registers_of(const char *arch, uint64_t abi);

/* By the mask of a sample that has all of them. */
const struct pp_registers *pp_registers_of_mask(uint64_t mask);

PP_CHECKED static inline bool pp_sampled_register(uint64_t mask, struct pp_list values,
						  unsigned int number, uint64_t *value)
{
	const size_t place = (size_t)__builtin_popcountll(mask & ((UINT64_C(1) << number) - 1));
	const bool sampled = mask >> number & 1 && values.values && place < values.count;

	*value = sampled ? values.values[place] : 0;
	return sampled;
}

/* The rest is about this machine, and gives perf's numbers, or -1. */

int pp_register_of_dwarf(uint64_t number);

/* Those that can be sampled; 0 on an architecture that is not known here. */
uint64_t pp_registers_all(void);

/* Both "di" and "rdi" are understood. */
int pp_register_named(const char *name);

/* Parses a list of names into a uint64_t mask. No list at all stands for every register. */
PP_CHECKED int pp_parse_registers(void *mask, const char *text, struct pp_error *error);
