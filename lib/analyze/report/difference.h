/* A comparison as tables: each run beside the first. */
#pragma once

#include "analyze/compare/comparison.h"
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
	double percent_limit; /* the least share in any run */

	enum pp_computation computation;
	uint64_t base_weight, new_weight; /* for wdiff */
	uint64_t order;                   /* the run whose column comes first in the order */
};

void pp_difference_write(struct pp_buf *out, const struct pp_comparison *comparison,
			 const struct pp_difference_options *options);
