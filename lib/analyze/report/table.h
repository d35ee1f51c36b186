/* A table of values, written in one of the formats that the reporting tools share. */
#pragma once

#include "analyze/report/cell.h"
#include "analyze/report/terminal.h"

/* Add the columns, then the cells row by row. All zero is empty. Text is borrowed. */
struct pp_table {
	PP_VEC(const char *) columns;
	PP_VEC(struct pp_cell) cells;
	struct pp_style style;

	/*
	 * Ready text for under a row, or in NDJSON for further members of its object. Append to
	 * `details` after the row's cells, then call pp_table_end_details().
	 */
	struct pp_buf details;
	PP_VEC(size_t) details_ends; /* by row */
};

void pp_table_free(struct pp_table *table);

static inline void pp_table_put(struct pp_table *table, struct pp_cell cell)
{
	PP_VEC_PUSH(&table->cells, cell);
}

static inline void pp_table_add(struct pp_table *table, struct pp_value value)
{
	pp_table_put(table, pp_value_cell(value));
}

static inline void pp_table_add_percent(struct pp_table *table, double percent)
{
	pp_table_put(table, pp_real_cell(PP_CELL_PERCENT, percent));
}

void pp_table_end_details(struct pp_table *table);

void pp_table_write(struct pp_buf *out, const struct pp_table *table, enum pp_table_format format);
