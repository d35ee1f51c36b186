/* Binary search in an array of structures that is sorted by a uint64_t member. */
#pragma once

#include "base/compiler.h"

/* How many of the items have a `member` of at most `key`. */
#define PP_RANK(items, count, member, key)                                                         \
	pp_rank(items, count, sizeof(*(items)),                                                    \
		_Generic((items)->member, uint64_t                                                 \
			 : offsetof(__typeof__(*(items)), member)),                                \
		key)

#define PP_VEC_RANK(vec, member, key) PP_RANK((vec)->items, (vec)->count, member, key)

static inline size_t pp_rank(const void *items, size_t count, size_t size, size_t offset,
			     uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size + offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
