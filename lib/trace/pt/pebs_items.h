/* The blocks of items that make up a PEBS record in a trace (BBP, BIP and BEP packets). */
#pragma once

#include "stream/defs.h"
#include "trace/pt/packet.h"

enum pp_pt_block {
	PP_PT_REGISTERS,
	PP_PT_BASICS,
	PP_PT_MEMORY,
	PP_PT_BRANCHES_0, /* and two more */
	PP_PT_XMM = PP_PT_BRANCHES_0 + 3,
	PP_PT_BLOCKS,
};

enum pp_pt_item {
	PP_PT_REGISTER_IP = 1,
	PP_PT_REGISTER_AX = 2,

	PP_PT_BASIC_IP = 0,
	PP_PT_BASIC_COUNTERS = 1,
	PP_PT_BASIC_TSC = 2,

	PP_PT_MEMORY_ADDRESS = 0,
	PP_PT_MEMORY_SOURCE = 1,
	PP_PT_MEMORY_LATENCY = 2,
	PP_PT_MEMORY_TSX = 3,

	PP_PT_BRANCH_ITEMS = 3, /* from, to, and a word of flags */
	PP_PT_BLOCK_ITEMS = 32,
};

/* All zero is empty. */
struct pp_pt_pebs_items {
	uint32_t present[PP_PT_BLOCKS];
	uint8_t open; /* 1 + the block that items go to; 0 if it is of no known type */
	bool narrow;  /* the registers have 32 bits */
	uint64_t values[PP_PT_BLOCKS][PP_PT_BLOCK_ITEMS];
};

static inline bool pp_pt_has_item(const struct pp_pt_pebs_items *blocks, size_t block, size_t item)
{
	return blocks->present[block] >> item & 1;
}

/* 0 if it is absent. */
static inline uint64_t pp_pt_item(const struct pp_pt_pebs_items *blocks, size_t block, size_t item)
{
	return pp_pt_has_item(blocks, block, item) ? blocks->values[block][item] : 0;
}

static inline void pp_pt_set_item(struct pp_pt_pebs_items *blocks, size_t block, size_t item,
				  uint64_t value)
{
	blocks->present[block] |= 1u << item;
	blocks->values[block][item] = value;
}

static inline void pp_pt_pebs_items_clear(struct pp_pt_pebs_items *blocks)
{
	memset(blocks, 0, offsetof(struct pp_pt_pebs_items, values));
}

/* Takes a BBP or a BIP. */
void pp_pt_pebs_items_take(struct pp_pt_pebs_items *blocks, const struct pp_pt_packet *packet);

struct pp_pt_walker;

/* Adds a PP_PT_ON_ITEM for each item and then a PP_PT_ON_PEBS, and empties `blocks`. */
void pp_pt_pebs_items_emit(struct pp_pt_pebs_items *blocks, struct pp_pt_walker *walker, pp_id ip);
