/*
 * A map of sums that is too large for the cache. An addition fetches its place, and is made only
 * when some later ones have done the same, so that their waits for memory overlap.
 */
#pragma once

#include "base/map.h"

enum {
	PP_SOFT_SUMS_DELAY = 16
};

/* All zero is empty. */
struct pp_soft_sums {
	struct pp_map map;                               /* whole after pp_soft_sums_finish() */
	struct pp_map_entry pending[PP_SOFT_SUMS_DELAY]; /* a value of 0 is none */
	size_t added;
};

static inline void pp_soft_sums_add(struct pp_soft_sums *sums, uint64_t key, uint64_t subkey,
				    uint64_t amount)
{
	struct pp_map_entry *oldest = &sums->pending[sums->added++ % PP_SOFT_SUMS_DELAY];

	pp_map_prefetch(&sums->map, key, subkey);
	if (oldest->value)
		*pp_map_at(&sums->map, oldest->key, oldest->subkey) += oldest->value;
	*oldest = (struct pp_map_entry){ key, subkey, amount };
}

static inline void pp_soft_sums_finish(struct pp_soft_sums *sums)
{
	for (size_t i = 0; i < PP_SOFT_SUMS_DELAY; i++)
		pp_soft_sums_add(sums, 0, 0, 0);
}

static inline void pp_soft_sums_free(struct pp_soft_sums *sums)
{
	pp_map_free(&sums->map);
	*sums = (struct pp_soft_sums){ 0 };
}
