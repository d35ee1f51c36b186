/* The callers and callees of one function, as rows. For analyze/report only. */
#pragma once

#include "analyze/report/report.h"

/* `calls` adds those that a call graph fills. */
void pp_neighbours_columns(struct pp_table *table, const struct pp_report_options *options,
			   bool calls);

/* Returns how many rows there are, and sets how many of them the limits left out. */
size_t pp_neighbours_rows(struct pp_table *table, const struct pp_section *section,
			  const struct pp_report_options *options, bool calls, size_t *left_out);
