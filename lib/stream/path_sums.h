/* How often each path ran, by stack and by a context of the caller's. All zero is empty. */
#pragma once

#include "base/map.h"
#include "stream/defs.h"

struct pp_path_sums {
	struct pp_map counts; /* context, stack << 32 | path -> executions */
	/* Most rows have no stack, and the context of the row before. They add into an array. */
	uint64_t context;
	PP_VEC(uint64_t) by_path;
	PP_VEC(pp_id) touched;
};

void pp_path_sums_free(struct pp_path_sums *sums);

void pp_path_sums_add(struct pp_path_sums *sums, uint64_t context, pp_id stack, pp_id path,
		      uint64_t times);

/* Each of these once, without a stack: ids as a decoder has them, or as a column does. */
void pp_path_sums_add_ids(struct pp_path_sums *sums, uint64_t context, const pp_id *paths,
			  size_t count);
void pp_path_sums_add_values(struct pp_path_sums *sums, uint64_t context, const uint64_t *paths,
			     size_t count);

/* Brings `counts` up to date. */
void pp_path_sums_flush(struct pp_path_sums *sums);

/* Leaves `from` empty. */
void pp_path_sums_merge(struct pp_path_sums *sums, struct pp_path_sums *from);
