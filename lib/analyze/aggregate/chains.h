/* The weight of each call chain of each bucket. Stacks are counted by id, and spelled out once. */
#pragma once

#include "analyze/aggregate/buckets.h"
#include "analyze/aggregate/places.h"

struct pp_chain {
	struct pp_steps steps; /* innermost first, from the sampled place on */
	uint32_t bucket;
	struct pp_weight weight;
};

/* All zero is empty. */
struct pp_chains {
	PP_VEC(struct pp_chain) list;
	struct pp_pool spellings;
	struct pp_map indexes; /* bucket, spelling -> index + 1 */
	struct pp_buf spelling;

	struct pp_map pending; /* bucket and place, stack -> index + 1 */
	PP_VEC(struct pp_weight) pending_weights;
};

void pp_chains_free(struct pp_chains *chains);

static inline void pp_chains_add(struct pp_chains *chains, uint32_t bucket, uint32_t place,
				 pp_id stack, struct pp_weight weight)
{
	uint64_t *index = pp_map_at(&chains->pending, (uint64_t)bucket << 32 | place, stack);

	if (*index) {
		pp_weight_add(&chains->pending_weights.items[*index - 1], weight);
	} else {
		PP_VEC_PUSH(&chains->pending_weights, weight);
		*index = chains->pending_weights.count;
	}
}

/* Adds a row whose branches, newest first, are put between its place and its callers. */
void pp_chains_add_history(struct pp_chains *chains, struct pp_places *places, uint32_t bucket,
			   const struct pp_batch *batch, size_t row, struct pp_weight weight);

/* Brings the list up to date, after which no ids are held. */
void pp_chains_flush(struct pp_chains *chains, struct pp_places *places);
