/* Remembers the bucket of a place in a context, so that most rows need no look-up by all their
 * keys. */
#pragma once

#include "analyze/aggregate/dimension.h"

enum {
	PP_RECENT_ROWS = 512, /* that are looked up together */
	PP_RECENT_SLOTS = 1 << 14,
};

#define PP_NO_BUCKET UINT32_MAX

/* A tuple is a place, then the keys of the context. Neither dies at a reset. */
struct pp_recent {
	size_t width;
	uint32_t *slots;  /* each a tuple and its bucket; no place is 0 */
	uint32_t *tuples; /* of the rows at hand: PP_RECENT_ROWS places, as many first keys ... */
};

void pp_recent_init(struct pp_recent *recent, size_t width);
void pp_recent_deinit(struct pp_recent *recent);

/* Where the caller puts one member of each row's tuple. */
static inline uint32_t *pp_recent_members(const struct pp_recent *recent, size_t member)
{
	return recent->tuples + member * PP_RECENT_ROWS;
}

/* Gives the bucket of each row, or PP_NO_BUCKET. */
void pp_recent_find(const struct pp_recent *recent, size_t rows, uint32_t *buckets);

void pp_recent_remember(struct pp_recent *recent, size_t row, uint32_t bucket);
