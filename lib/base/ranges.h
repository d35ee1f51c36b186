/* Ranges of addresses that may overlap, each with a number. All zero is empty. */
#pragma once

#include "base/alloc.h"

struct pp_range_entry {
	uint64_t start, end, value;
	size_t outer; /* 1 + the index of the last range before it that ends later, or 0 */
};

struct pp_ranges {
	PP_VEC(struct pp_range_entry) list;
};

static inline void pp_ranges_add(struct pp_ranges *ranges, uint64_t start, uint64_t end,
				 uint64_t value)
{
	if (start < end)
		PP_VEC_PUSH(&ranges->list, (struct pp_range_entry){ start, end, value });
}

/* Needed between adding and finding. */
void pp_ranges_sort(struct pp_ranges *ranges);

/* The next range that holds the address, or NULL. `previous` is NULL at first. */
const struct pp_range_entry *pp_ranges_next(const struct pp_ranges *ranges, uint64_t address,
					    const struct pp_range_entry *previous);

/* Of the ranges that hold the address, that with the lowest or the highest value; or NULL. */
const struct pp_range_entry *pp_ranges_lowest(const struct pp_ranges *ranges, uint64_t address);
const struct pp_range_entry *pp_ranges_highest(const struct pp_ranges *ranges, uint64_t address);
