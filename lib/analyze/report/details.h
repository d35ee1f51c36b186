/* What goes under a row: lines in the table format, further members in NDJSON. For analyze/report
 * only.
 */
#pragma once

#include "analyze/aggregate/calls.h"
#include "analyze/report/measure.h"

/* `width` is the terminal's, or 0. */
void pp_write_tree(struct pp_buf *out, const struct pp_call_tree *tree,
		   const struct pp_values *values, enum pp_table_format format, size_t width);
void pp_write_distribution(struct pp_buf *out, const struct pp_stats *stats,
			   const struct pp_scale *scale, enum pp_table_format format, size_t width);
