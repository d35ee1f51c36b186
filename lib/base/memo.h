/*
 * A nonzero number for some of many ids. It is an array if enough of them have one, and otherwise a
 * map, so its size follows its entries. All zero is empty.
 */
#pragma once

#include "base/map.h"

struct pp_memo {
	PP_VEC(uint32_t) dense;
	struct pp_map sparse;
	size_t count;
};

/* Whether so many entries deserve an array of that length. */
static inline bool pp_is_dense(size_t entries, size_t length)
{
	return length <= 1024 + 32 * entries;
}

void pp_memo_free(struct pp_memo *memo);

/* Gives an id that has no value one, and returns it. The ids at present lie below `end`. */
uint32_t pp_memo_set(struct pp_memo *memo, uint32_t id, uint32_t end, uint32_t value);

/* The value, or 0. */
static inline uint32_t pp_memo_get(const struct pp_memo *memo, uint32_t id)
{
	return PP_LIKELY(id < memo->dense.count) ? memo->dense.items[id]
						 : (uint32_t)pp_map_get(&memo->sparse, id, 0);
}
