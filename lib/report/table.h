/* A table of values, written in one of the four formats that the reporting tools share. */
#pragma once

#include "fields/field.h"

enum pp_table_format {
	PP_FORMAT_TABLE,
	PP_FORMAT_CSV,
	PP_FORMAT_TSV,
	PP_FORMAT_NDJSON,
};

struct pp_cell {
	struct pp_value value;
	bool is_percent; /* `percent` stands in for the value */
	double percent;
};

/* Add the columns, then the cells row by row. All zero is empty. Text is borrowed. */
struct pp_table {
	PP_VEC(const char *) columns;
	PP_VEC(struct pp_cell) cells;
};

void pp_table_free(struct pp_table *table);

static inline void pp_table_add(struct pp_table *table, struct pp_value value)
{
	PP_VEC_PUSH(&table->cells, (struct pp_cell){ .value = value });
}

static inline void pp_table_add_percent(struct pp_table *table, double percent)
{
	PP_VEC_PUSH(&table->cells, (struct pp_cell){ .is_percent = true, .percent = percent });
}

void pp_table_write(struct pp_buf *out, const struct pp_table *table, enum pp_table_format format);
