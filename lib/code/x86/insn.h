/* As much of an x86 instruction as following the flow needs. */
#pragma once

#include "stream/defs.h"

struct pp_x86_insn {
	uint8_t size; /* 0 if the bytes are no instruction */
	enum pp_insn_kind kind;
	uint64_t target; /* of a direct branch */
	bool loads_cr3;
};

/* `bits` is 16, 32 or 64. */
struct pp_x86_insn pp_x86_decode(struct pp_bytes bytes, uint64_t address, unsigned int bits);

enum pp_x86_stack_load {
	PP_X86_NO_LOAD,
	PP_X86_FROM_REGISTER,
	PP_X86_FROM_MEMORY,
};

/* Whether these bytes are a 64-bit MOV to RSP of something other than a part of its own frame. */
enum pp_x86_stack_load pp_x86_stack_load(struct pp_bytes insn);
