/* The rows of a table, in their order and within the limits. For analyze/report only. */
#pragma once

#include "analyze/report/layout.h"

struct pp_row {
	const pp_key *keys;
	size_t width; /* of those, how many apply: fewer in the upper levels of a hierarchy */
	size_t depth;
	size_t index; /* for pp_row_bucket() */
};

struct pp_rows {
	PP_VEC(struct pp_row) list;
	size_t left_out;
	struct pp_scale *scales; /* by member */

	struct pp_group group;
	PP_VEC(struct pp_buckets) levels;
	struct pp_buckets joined;
	PP_VEC(const struct pp_bucket *) buckets; /* by index, then by member; or NULL */
};

/* Outside a group or a hierarchy, a row's index is that of its bucket in the histogram. */
void pp_rows_init(struct pp_rows *rows, struct pp_group group,
		  const struct pp_report_options *options);
void pp_rows_deinit(struct pp_rows *rows);

const struct pp_bucket *pp_row_bucket(const struct pp_rows *rows, size_t index, size_t member);
