/* One field of a histogram: turns rows into keys, working each id or number out once. */
#pragma once

#include "analyze/aggregate/values.h"
#include "base/memo.h"

/* In place of an index into a row's lists: each list as a whole. */
#define PP_WHOLE_ROW SIZE_MAX

enum {
	PP_DIMENSION_CACHE = 1024
};

struct pp_dimension {
	struct pp_field field;
	bool of_ip;
	bool seen; /* some record had it */

	const struct pp_defs *defs;
	struct pp_values *values;
	uint64_t quantum;
	const struct pp_column *column; /* in the batch at hand */
	const struct pp_column *counts; /* set if a row's number is the sum of so many records' */
	struct pp_column_spec cached_spec;
	struct pp_memo by_id;
	struct pp_cached_number {
		uint64_t number;
		pp_key key;
	} by_number[PP_DIMENSION_CACHE];
	struct pp_buf scratch;
};

/* The field `time` is rounded down to a multiple of `quantum`, unless that is 0. */
void pp_dimension_init(struct pp_dimension *dimension, struct pp_field field,
		       const struct pp_defs *defs, struct pp_values *values, uint64_t quantum);
void pp_dimension_deinit(struct pp_dimension *dimension);

/* Call when ids die. */
void pp_dimension_forget(struct pp_dimension *dimension);

/* Call for each batch, before asking about its rows. */
void pp_dimension_bind(struct pp_dimension *dimension, const struct pp_batch *batch);

pp_key pp_dimension_key(struct pp_dimension *dimension, size_t row, size_t element);

/* The same for several whole rows. */
void pp_dimension_keys(struct pp_dimension *dimension, size_t first, size_t count, pp_key *keys);

pp_key pp_dimension_key_of_location(struct pp_dimension *dimension, pp_id location);

/* Whether the column holds a sum over the records that a row stands for, as `weight` does. */
static inline bool pp_column_is_summed(const struct pp_column *column)
{
	return column && column->spec.merge == PP_MERGE_SUM && column->col != PP_COL_COUNT &&
	       !column->spec.kind && !pp_column_spec_is_variable(&column->spec);
}

/* One record's part of such a sum. */
static inline uint64_t pp_per_record(const struct pp_column *column, uint64_t sum, uint64_t count)
{
	if (count <= 1 || count > INT64_MAX)
		return sum;
	return column->spec.type == PP_TYPE_INT ? (uint64_t)((int64_t)sum / (int64_t)count)
						: sum / count;
}
