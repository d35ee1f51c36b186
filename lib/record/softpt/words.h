/* The words of a thread's ring. The low bits of each are a tag. */
#pragma once

#include "base/compiler.h"

enum {
	PP_SOFT_BLOCK_INSNS = 512, /* QEMU's limit */
	PP_SOFT_BLOCK_SHIFT = 11,
	PP_SOFT_BLOCKS = 1 << (32 - PP_SOFT_BLOCK_SHIFT),
	PP_SOFT_TAG = (1 << PP_SOFT_BLOCK_SHIFT) - 1,

	/* Most words are a block's number, and how far the thread got in it. */
	PP_SOFT_UNBEGUN = PP_SOFT_BLOCK_INSNS - 1, /* a mask: instructions not begun at its end */
	PP_SOFT_FAULTED = PP_SOFT_BLOCK_INSNS,     /* the last one begun did not complete */

	/* The others have these tags. */
	PP_SOFT_LEFT = 0x400,       /* the flow went to this block, which is out of the scope */
	PP_SOFT_ITERATIONS = 0x401, /* this many, of the REP instruction of the last block */
	PP_SOFT_ACCESS = 0x600,     /* and up: the last block used memory. A second word follows */
};

enum {
	PP_SOFT_LINE_SHIFT = 6,
	PP_SOFT_STACK_REACH = 8 << 20, /* addresses further apart are in different stacks */
};

struct pp_soft_access {
	uint64_t address; /* below 2^47; sent in multiples of 8 */
	uint32_t offset;  /* of the instruction in its block, below 4096 */
	bool straddles;   /* it goes on in the next line */
	bool is_slot;     /* it is of a return address, by a call or a return */
};

/* The first word has 12 bits of offset, 9 of address, the tag, 2 flags and 3 more of address. */
static inline uint32_t pp_soft_access_first(struct pp_soft_access access)
{
	return access.offset << 20 | (uint32_t)(access.address >> 38 & 511) << PP_SOFT_BLOCK_SHIFT |
	       PP_SOFT_ACCESS | (uint32_t)access.straddles << 4 | (uint32_t)access.is_slot << 3 |
	       (access.address >> 3 & 7);
}

static inline uint32_t pp_soft_access_second(struct pp_soft_access access)
{
	return (uint32_t)(access.address >> PP_SOFT_LINE_SHIFT);
}

static inline struct pp_soft_access pp_soft_access_of(uint32_t first, uint32_t second)
{
	return (struct pp_soft_access){ (uint64_t)(first >> PP_SOFT_BLOCK_SHIFT & 511) << 38 |
						(uint64_t)second << PP_SOFT_LINE_SHIFT |
						(first & 7) << 3,
					first >> 20, first >> 4 & 1, first >> 3 & 1 };
}
