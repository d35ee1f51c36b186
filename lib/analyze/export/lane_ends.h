/*
 * When the innermost slice of each lane of a track ends. A lane cannot take a slice inside which
 * that falls, and this passes over any number of such lanes at once.
 */
#pragma once

#include "base/parse.h"

/* All zero has an end of 0 in every lane. */
struct pp_lane_ends {
	struct pp_time_window
		*tree; /* node n spans the ends in 2n and 2n + 1; the leaves are lanes */
	size_t leaves;
};

void pp_lane_ends_free(struct pp_lane_ends *ends);
void pp_lane_ends_set(struct pp_lane_ends *ends, size_t lane, uint64_t end);

/* The first lane from `lane` on whose end is not strictly inside the slice. */
size_t pp_lane_ends_skip(const struct pp_lane_ends *ends, size_t lane, struct pp_time_window slice);
