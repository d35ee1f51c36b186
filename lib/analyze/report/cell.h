/* One cell of a table, and how each format spells it. */
#pragma once

#include "stream/fields/field.h"

enum pp_table_format {
	PP_FORMAT_TABLE,
	PP_FORMAT_CSV,
	PP_FORMAT_TSV,
	PP_FORMAT_NDJSON,
	PP_FORMAT_MARKDOWN,
};

/* From these shares up a row is marked, as in perf. */
#define PP_HOT_PERCENT 5.0
#define PP_WARM_PERCENT 0.5

enum pp_cell_type {
	PP_CELL_VALUE,
	PP_CELL_BLANK,
	PP_CELL_NOT_APPLICABLE,
	/* These have `real` in place of the value: */
	PP_CELL_NUMBER,
	PP_CELL_RATIO,
	PP_CELL_PERCENT,
	PP_CELL_CHANGE,   /* in percent, with a sign */
	PP_CELL_DURATION, /* in nanoseconds */
	PP_CELL_BAR,      /* a percentage, drawn */
};

struct pp_cell {
	struct pp_value value;
	enum pp_cell_type type;
	unsigned indent; /* in the table format */
	long double real;
	bool code; /* in Markdown, text that a site would turn into a link or an emoji is set as
		      code */
};

static inline struct pp_cell pp_value_cell(struct pp_value value)
{
	return (struct pp_cell){ .value = value };
}

static inline struct pp_cell pp_count_cell(uint64_t count)
{
	return pp_value_cell(pp_number_value(PP_VALUE_UINT, count));
}

static inline struct pp_cell pp_text_cell(const char *text)
{
	return pp_value_cell(pp_text_value(pp_bytes_of(text)));
}

static inline struct pp_cell pp_real_cell(enum pp_cell_type type, long double real)
{
	return (struct pp_cell){ .type = type, .real = real };
}

/* Whether people read the format, rather than programs. */
static inline bool pp_format_is_readable(enum pp_table_format format)
{
	return format == PP_FORMAT_TABLE || format == PP_FORMAT_MARKDOWN;
}

/* Text is escaped for the format. */
void pp_cell_write(struct pp_buf *out, const struct pp_cell *cell, enum pp_table_format format);

/* A bar of `width` columns at 100%, with at least one for anything above 0. */
void pp_add_bar(struct pp_buf *out, double percent, size_t width);
