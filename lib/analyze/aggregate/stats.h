/* The distribution of a numeric field. A long double holds any 64-bit integer on 64-bit hosts. */
#pragma once

#include "base/map.h"

/* Beyond this many distinct values, further ones are kept to within a thousandth. */
enum {
	PP_STATS_EXACT_VALUES = 1 << 16
};

/* All zero is empty. */
struct pp_stats {
	uint64_t count;
	long double total, min, max;
	bool approximate;          /* percentiles and bins rest on rounded or averaged values */
	struct pp_map occurrences; /* whether negative, magnitude -> count */
};

/* The values from `low` to `high`, both included. */
struct pp_bin {
	long double low, high;
	uint64_t count;
};

/* One for zero, and one for each power of two on either side. */
enum {
	PP_BINS_MAX = 129
};

void pp_stats_free(struct pp_stats *stats);

/* Adds `count` values of which the total and the extremes are known. */
void pp_stats_add(struct pp_stats *stats, uint64_t count, long double total, long double min,
		  long double max);
void pp_stats_merge(struct pp_stats *stats, const struct pp_stats *other);

/* By nearest rank: the least value that `percent` of all do not exceed. There must be values. */
long double pp_stats_percentile(const struct pp_stats *stats, double percent);

/* Fills in the bins from the lowest value's to the highest's, and returns their number. */
size_t pp_stats_bins(const struct pp_stats *stats, struct pp_bin bins[PP_BINS_MAX]);
