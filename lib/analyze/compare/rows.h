/* Moves costs between the rows of an event, while those still tell their function. Private to this
 * folder. */
#pragma once

#include "analyze/compare/comparison.h"

/* The mean over a side's runs. */
double pp_row_mean(const struct pp_comparison *comparison, const struct pp_compared_event *event,
		   size_t row, enum pp_side side);

/* 0 if it is unknown. */
uint32_t pp_row_function(const struct pp_comparison *comparison,
			 const struct pp_compared_event *event, size_t row);

/* Applies the event's moves. */
void pp_rows_follow_functions(struct pp_comparison *comparison, struct pp_compared_event *event);

/* Before that: gives the base's source lines their new numbers. Returns how many have changed. */
size_t pp_rows_follow_lines(struct pp_comparison *comparison, struct pp_compared_event *event);

/* After it: within each function, evens out lines or files that were split, joined or moved. False
 * if there were none. */
bool pp_rows_even_out(struct pp_comparison *comparison, struct pp_compared_event *event);
