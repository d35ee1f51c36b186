/* A profile as tables. */
#pragma once

#include "analyze/aggregate/calls.h"
#include "analyze/aggregate/profile.h"
#include "analyze/report/measure.h"
#include "analyze/report/table.h"

enum pp_grouping {
	PP_GROUP_RECORDED, /* the events of a group stand side by side */
	PP_GROUP_ALL,
	PP_GROUP_NONE,
};

struct pp_report_options {
	enum pp_table_format format;
	struct pp_style style;
	enum pp_grouping grouping;

	PP_VEC(const char *) columns; /* measures and keys by name; empty for the usual ones */
	struct pp_measures order;     /* the greatest first; then by the share */
	uint64_t top;                 /* 0 for all rows */
	double percent_limit;
	bool hierarchy;
	const char *fixed; /* keys that a filter has narrowed, with commas between; or NULL */

	bool children, trees;
	struct pp_tree_options tree;
	const char *function; /* in place of the rows, list its neighbours: */
	bool callers, callees;

	const char *stat; /* the name of the histograms' numeric field, or NULL */
	struct pp_measures percentiles;
	bool distribution, max_time;
};

/* The heading of the readable formats: one line for each note. */
void pp_report_notes(struct pp_buf *out, const struct pp_notes *notes, bool incomplete,
		     enum pp_table_format format);

/* In place of that, for under a table on a terminal: two lines at most. `remedy` shows the rest. */
void pp_summarize_notes(struct pp_buf *out, const struct pp_notes *notes, bool incomplete,
			struct pp_style style, const char *remedy);

/* The profile must be flushed. Returns the number of rows that there were before any limit. */
size_t pp_report_write(struct pp_buf *out, struct pp_profile *profile,
		       const struct pp_report_options *options);
