/* SPE records part by part, which is how rows are made of them. */
#pragma once

#include "trace/spe/packet.h"

enum {
	PP_SPE_BLOCK = 2048, /* records: a block and its batch should fit the CPU's cache */
};

struct pp_spe_block {
	size_t count;
	uint32_t parts[PP_SPE_BLOCK]; /* of each record; its other values mean nothing */
	/* The slack keeps one record's values out of one set of the CPU's cache. */
	uint64_t values[PP_SPE_PARTS][PP_SPE_BLOCK + 8];
};

static inline bool pp_spe_block_has(const struct pp_spe_block *block, size_t index,
				    enum pp_spe_part part)
{
	return block->parts[index] >> part & 1;
}

/* 0 if the record lacks the part. */
static inline uint64_t pp_spe_block_get(const struct pp_spe_block *block, size_t index,
					enum pp_spe_part part)
{
	return block->values[part][index] & (0 - (uint64_t)(block->parts[index] >> part & 1));
}

/* The block must not be full. */
static inline void pp_spe_block_add(struct pp_spe_block *block, const struct pp_spe_record *record)
{
	for (size_t part = 0; part < PP_SPE_PARTS; part++)
		block->values[part][block->count] = record->values[part];
	block->parts[block->count++] = record->parts;
}

/* Adds a record of another block. */
static inline void pp_spe_block_copy(struct pp_spe_block *block, const struct pp_spe_block *from,
				     size_t index)
{
	for (size_t part = 0; part < PP_SPE_PARTS; part++)
		block->values[part][block->count] = from->values[part][index];
	block->parts[block->count++] = from->parts[index];
}
