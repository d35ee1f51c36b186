/* Addresses or times, with both ends included. */
#pragma once

#include "base/compiler.h"

struct pp_range {
	uint64_t first, last;
};

#define PP_WHOLE_RANGE ((struct pp_range){ 0, UINT64_MAX })

static inline bool pp_range_holds(struct pp_range range, uint64_t value)
{
	return value - range.first <= range.last - range.first;
}

/* Keeps only what is also between `first` and `last`. The two must overlap. */
static inline void pp_range_narrow(struct pp_range *range, uint64_t first, uint64_t last)
{
	*range = (struct pp_range){ PP_MAX(range->first, first), PP_MIN(range->last, last) };
}

/* Keeps only the side of an edge that `value` is on. The edge lies just below `edge`. */
static inline void pp_range_cut(struct pp_range *range, uint64_t value, uint64_t edge)
{
	if (value < edge)
		range->last = PP_MIN(range->last, edge - 1);
	else
		range->first = PP_MAX(range->first, edge);
}
