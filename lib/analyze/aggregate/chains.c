#include "analyze/aggregate/chains.h"

void pp_chains_free(struct pp_chains *chains)
{
	PP_VEC_FREE(&chains->list);
	pp_pool_free(&chains->spellings);
	pp_map_free(&chains->indexes);
	pp_buf_free(&chains->spelling);
	pp_map_free(&chains->pending);
	PP_VEC_FREE(&chains->pending_weights);
}

static void spell_place(struct pp_chains *chains, const struct pp_places *places, uint32_t place)
{
	const struct pp_steps steps = pp_place_steps(places, place);

	for (size_t i = 0; i < steps.count; i++)
		pp_buf_add(&chains->spelling, &steps.ids[i], sizeof(steps.ids[i]));
}

/* Ends the chain being spelled with the callers. */
static void finish(struct pp_chains *chains, struct pp_places *places, uint32_t bucket, pp_id stack,
		   struct pp_weight weight)
{
	for (; stack; stack = pp_stack(places->defs, stack).caller)
		spell_place(chains, places,
			    pp_place_of(places, pp_stack(places->defs, stack).location));

	const uint32_t spelling =
		pp_pool_intern(&chains->spellings, pp_buf_view(&chains->spelling));
	uint64_t *index = pp_map_at(&chains->indexes, bucket, spelling);

	if (!*index) {
		PP_VEC_PUSH(&chains->list,
			    (struct pp_chain){ pp_steps_in(&chains->spellings, spelling), bucket });
		*index = chains->list.count;
	}
	pp_weight_add(&chains->list.items[*index - 1].weight, weight);
	chains->spelling.size = 0;
}

void pp_chains_add_history(struct pp_chains *chains, struct pp_places *places, uint32_t bucket,
			   const struct pp_batch *batch, size_t row, struct pp_weight weight)
{
	const struct pp_list from = pp_get_list(batch->col[PP_COL_BRANCH_FROM], row);
	const struct pp_list to = pp_get_list(batch->col[PP_COL_BRANCH_TO], row);

	spell_place(chains, places, pp_place_of(places, pp_get_id(batch->col[PP_COL_IP], row)));
	for (size_t i = 0; i < PP_MIN(from.count, to.count); i++) {
		spell_place(chains, places, pp_place_of(places, (pp_id)to.values[i]));
		spell_place(chains, places, pp_place_of(places, (pp_id)from.values[i]));
	}
	finish(chains, places, bucket, pp_get_id(batch->col[PP_COL_STACK], row), weight);
}

void pp_chains_flush(struct pp_chains *chains, struct pp_places *places)
{
	for (size_t i = 0; i < chains->pending.entries.count; i++) {
		const struct pp_map_entry entry = chains->pending.entries.items[i];

		spell_place(chains, places, (uint32_t)entry.key);
		finish(chains, places, (uint32_t)(entry.key >> 32), (pp_id)entry.subkey,
		       chains->pending_weights.items[entry.value - 1]);
	}
	pp_map_free(&chains->pending);
	PP_VEC_FREE(&chains->pending_weights);
}
