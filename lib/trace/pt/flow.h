/*
 * Follows the control flow of one segment of a trace buffer. A PSB tells all the state that there
 * is, so segments can be decoded in any order, and at the same time.
 */
#pragma once

#include "trace/pt/cache.h"
#include "trace/pt/result.h"

enum pp_pt_detail {
	PP_PT_EVERY_INSTRUCTION,
	PP_PT_PACKET_ADDRESSES, /* no code is walked */
	PP_PT_PSB_ADDRESSES,
};

struct pp_pt_input {
	struct pp_bytes bytes;
	/* Where the next segment's PSB lies; its status packets end the bytes. Else bytes.size. */
	size_t size;
	uint64_t offset, reference;
	struct pp_thread owner; /* of a per-thread buffer; otherwise its tid is -1 */
	uint32_t cpu;
	bool lost; /* trace that should have followed is missing */
};

/* Replaces what `result` holds. */
void pp_pt_follow(struct pp_pt_cache *cache, const struct pp_pt_input *input,
		  enum pp_pt_detail detail, struct pp_pt_result *result);
