/* Shares a terminal's width among the columns of a table. For analyze/report only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	PP_COLUMN_GAP = 2
};

struct pp_column_shape {
	size_t width;      /* of its widest cell, or of its title */
	size_t bare_width; /* for functions: the same without their arguments */
	bool left, text, function, bar;
	bool varies; /* not all its cells are the same */
	bool hidden;
};

/*
 * Other text is narrowed first, then the bar goes, and then functions are narrowed. If that is not
 * enough, columns are hidden: those that never vary, and then others from the right.
 */
void pp_fit_columns(struct pp_column_shape *shapes, size_t count, size_t limit);
