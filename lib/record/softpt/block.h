/* A run of instructions that the emulator translated, and executes as one. */
#pragma once

#include "base/compiler.h"

/* How a block's last instruction leaves it. */
enum pp_soft_exit {
	PP_SOFT_NOWHERE, /* there is no block: tracing is off */
	PP_SOFT_FALL,
	PP_SOFT_REPEAT, /* it falls, unless that instruction is begun again */
	PP_SOFT_CONDITIONAL,
	PP_SOFT_JUMP,
	PP_SOFT_CALL,
	PP_SOFT_INDIRECT_JUMP,
	PP_SOFT_INDIRECT_CALL,
	PP_SOFT_RETURN,
	PP_SOFT_FAR,
};

struct pp_soft_block {
	uint64_t address;
	uint64_t target; /* of a direct branch */
	uint32_t epoch;  /* its process's, while the stream is known to show this code here */
	uint32_t text;   /* where its process keeps the instructions' sizes, then their bytes */
	uint32_t origin;
	uint16_t size, count;
	uint16_t ahead; /* bytes that followed it in memory, and follow it in the text */
	uint8_t last_size, exit;
	bool pristine; /* all its bytes are those of the origin's file */
};

static inline uint64_t pp_soft_block_end(const struct pp_soft_block *block)
{
	return block->address + block->size;
}

static inline uint64_t pp_soft_block_last(const struct pp_soft_block *block)
{
	return pp_soft_block_end(block) - block->last_size;
}
