/* Applies --time to a tool's records. */
#pragma once

#include "cli/pipe_copies.h"
#include "cli/time_range.h"
#include "stream/item.h"

/* All zero keeps everything. */
struct pp_time_limit {
	struct pp_time_range range;
	struct pp_time_window extent, window;
	bool resolved;
	bool at_output;            /* the tool needs all its input, and limits what it makes */
	uint64_t timed, untimed;   /* records seen */
	uint64_t before_the_start; /* of those, if the first batch did not hold the earliest */
};

/*
 * Resolves the range by reading the inputs through. If no record has a time, as in an undecoded
 * trace, the history tells the extent.
 */
void pp_time_limit_survey(struct pp_time_limit *limit, struct pp_pipe_copies *copies,
			  struct pp_operands files, const struct pp_read_options *options);

/* Without a survey, offsets count from the earliest record of the first batch that this sees. */
void pp_time_limit_observe(struct pp_time_limit *limit, const struct pp_batch *records);

/* Drops the records that are outside the range, or have no time. */
void pp_time_limit_apply(struct pp_time_limit *limit, struct pp_batch *records);
