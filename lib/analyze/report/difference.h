/* A comparison as tables: each run beside the first, or the verdicts of a gate. */
#pragma once

#include "analyze/aggregate/comparison.h"
#include "analyze/aggregate/regression.h"
#include "analyze/report/table.h"

enum pp_computation {
	PP_COMPUTE_DELTA_ABS, /* a delta, ordered by its size */
	PP_COMPUTE_DELTA,
	PP_COMPUTE_RATIO,
	PP_COMPUTE_WDIFF,
};

struct pp_difference_options {
	enum pp_table_format format;
	struct pp_style style;
	uint64_t top;         /* 0 for all rows */
	double percent_limit; /* the least share in any run; for a gate, the least that is judged */

	enum pp_computation computation;
	uint64_t base_weight, new_weight; /* for wdiff */
	uint64_t order;                   /* the run whose column comes first in the order */

	size_t base_runs; /* for a gate: how many of the first runs are the base */
	double threshold; /* in percent */
};

void pp_difference_write(struct pp_buf *out, const struct pp_comparison *comparison,
			 const struct pp_difference_options *options);

/* Returns the verdict on all events, and leaves one line on the reason for it in `reason`. */
enum pp_verdict pp_gate_write(struct pp_buf *out, const struct pp_comparison *comparison,
			      const struct pp_difference_options *options, struct pp_error *reason);
