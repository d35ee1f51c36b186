/*
 * A core writes its records in a few layouts: the same headers and padding in the same places. Once
 * the parser has read a record, others like it are known by one comparison, and need no parsing.
 */
#pragma once

#include "trace/spe/block.h"

enum {
	PP_SPE_LAYOUT_SIZE_MAX = 128,
	PP_SPE_LAYOUTS = 16,
};

struct pp_spe_layout {
	/* A record has the layout if its bytes, masked by `fixed`, are `expected`. */
	uint8_t fixed[PP_SPE_LAYOUT_SIZE_MAX], expected[PP_SPE_LAYOUT_SIZE_MAX];
	size_t size;
	uint32_t parts;
	size_t payload_count;
	struct pp_spe_payload {
		uint32_t part, offset;
		uint64_t mask;
	} payloads[PP_SPE_PARTS];
};

/* All zero knows none. */
struct pp_spe_layouts {
	struct pp_spe_layout known[PP_SPE_LAYOUTS];
	size_t learnt; /* the oldest gives way */
};

/* `record` is one that pp_spe_parse() found whole, with any padding before it. */
void pp_spe_learn(struct pp_spe_layouts *layouts, struct pp_bytes record);

/*
 * Adds the records of known layouts that `bytes` begin with, and returns their size. It stops when
 * the block is full, and leaves the last few records to the parser.
 */
size_t pp_spe_take_known(const struct pp_spe_layouts *layouts, struct pp_bytes bytes,
			 struct pp_spe_block *block);
