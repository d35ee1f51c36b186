/*
 * A batch of rows, held column by column. Every value is a uint64_t, and a row may lack any
 * column. Reading a value that is not there, or from a NULL column, gives 0 or an empty span.
 *
 * To build one: pp_batch_add_row(), set that row's values, and send and clear the batch when
 * pp_batch_is_full(). A batch keeps its memory when cleared, so the loop allocates nothing.
 */
#pragma once

#include "stream/columns.h"
#include "stream/compact.h"

/* Limits of the format. */
enum {
	PP_BATCH_ROWS = 8192,
	PP_BATCH_COLUMNS = 1024,
	PP_BATCH_LIST_VALUES = 1 << 23,
};

#define PP_TABLE_RECORDS "records"
#define PP_TABLE_HISTORY "history"
#define PP_TABLE_TRACE "trace"
#define PP_TABLE_FILES "files"

struct pp_column {
	struct pp_column_spec spec;
	enum pp_col col;
	size_t row_mask;  /* 0 if values[0] serves every row, else all ones */
	bool complete;    /* every row has a value; otherwise `present` tells */
	bool bulk;        /* filled as a whole, so that nothing is known of the unused rows */
	uint64_t *values; /* for a list or bytes: offset << 32 | size, in bytes of the heap */
	uint8_t *present;
	struct pp_buf heap;
	struct pp_compact compact; /* may stand for `values` in a column filled as a whole */
};

struct pp_batch {
	char table[PP_NAME_MAX];
	size_t rows;
	size_t column_count;                    /* the columns in use come first */
	PP_VEC(struct pp_column *) columns;     /* they stay in place until the batch is cleared */
	struct pp_column *col[PP_COL_UNLISTED]; /* NULL if absent */
	size_t heap_size;
};

struct pp_list {
	const uint64_t *values;
	size_t count;
};

void pp_batch_init(struct pp_batch *batch, const char *table);
void pp_batch_deinit(struct pp_batch *batch);
void pp_batch_clear(struct pp_batch *batch);

static inline bool pp_batch_is(const struct pp_batch *batch, const char *table)
{
	return !strcmp(batch->table, table);
}

/* Reading */

struct pp_column *pp_batch_find(const struct pp_batch *batch, const char *name);

static inline bool pp_has(const struct pp_column *column, size_t row)
{
	return column && (column->complete || column->present[row]);
}

static inline uint64_t pp_get(const struct pp_column *column, size_t row)
{
	return column ? column->values[row & column->row_mask] : 0;
}

static inline uint64_t pp_get_or(const struct pp_column *column, size_t row, uint64_t otherwise)
{
	return pp_has(column, row) ? pp_get(column, row) : otherwise;
}

static inline pp_id pp_get_id(const struct pp_column *column, size_t row)
{
	return (pp_id)pp_get(column, row);
}

static inline struct pp_bytes pp_get_bytes(const struct pp_column *column, size_t row)
{
	const uint64_t span = pp_get(column, row);

	if (!(uint32_t)span)
		return pp_bytes_of("");
	return (struct pp_bytes){ column->heap.data + (span >> 32), (uint32_t)span };
}

static inline struct pp_list pp_get_list(const struct pp_column *column, size_t row)
{
	const struct pp_bytes bytes = pp_get_bytes(column, row);

	return (struct pp_list){ bytes.size ? (const void *)bytes.data : NULL,
				 bytes.size / sizeof(uint64_t) };
}

static inline bool pp_column_is_constant(const struct pp_column *column)
{
	return !column || !column->row_mask;
}

/* Every number that a column of numbers or of lists stores, to be changed in place. */
uint64_t *pp_column_numbers(struct pp_column *column, size_t rows, size_t *count);

/* The instructions that a row stands for; none if it has no path. */
struct pp_path pp_row_path(const struct pp_defs *defs, const struct pp_batch *batch, size_t row);

/* How many records a row stands for; for a path, how many times it was executed. */
static inline uint64_t pp_row_count(const struct pp_batch *batch, size_t row)
{
	return pp_get_or(batch->col[PP_COL_COUNT], row, 1);
}

/* The period of all those records together; for a path, of each of its instructions. */
static inline uint64_t pp_row_period(const struct pp_batch *batch, size_t row)
{
	return pp_get_or(batch->col[PP_COL_PERIOD], row, pp_row_count(batch, row));
}

/* Building row by row */

/*
 * The column with this spec, added if need be and ready to have any row set. NULL if the name
 * is taken by a column of another type, or the batch has no room: send and clear it, and retry.
 */
struct pp_column *pp_batch_column(struct pp_batch *batch, const struct pp_column_spec *spec);

struct pp_column *pp_batch_open_col(struct pp_batch *batch, enum pp_col col)
	__attribute__((returns_nonnull));

/* The same for a listed column, which cannot fail. */
static inline struct pp_column *pp_batch_col(struct pp_batch *batch, enum pp_col col)
{
	struct pp_column *column = batch->col[col];

	return PP_LIKELY(column && !column->bulk) ? column : pp_batch_open_col(batch, col);
}

static inline bool pp_batch_is_full(const struct pp_batch *batch)
{
	return batch->rows >= PP_BATCH_ROWS || batch->heap_size >= (1 << 20) ||
	       batch->column_count >= PP_BATCH_COLUMNS / 4;
}

/* Returns the new row's index. The batch must not be full, nor hold columns filled as a whole. */
static inline size_t pp_batch_add_row(struct pp_batch *batch)
{
	return batch->rows++;
}

static inline void pp_set(struct pp_column *column, size_t row, uint64_t value)
{
	column->values[row] = value;
	column->present[row] = 1;
}

static inline void pp_unset(struct pp_column *column, size_t row)
{
	column->values[row] = 0;
	column->present[row] = 0;
}

/* Sets a value in the last row. */
static inline void pp_batch_set(struct pp_batch *batch, enum pp_col col, uint64_t value)
{
	pp_set(pp_batch_col(batch, col), batch->rows - 1, value);
}

/* Room for a row's value in a column of bytes or of lists, to be filled before the next call. */
void *pp_set_span(struct pp_batch *batch, struct pp_column *column, size_t row, size_t size);

static inline uint64_t *pp_batch_set_list(struct pp_batch *batch, enum pp_col col, size_t count)
{
	return pp_set_span(batch, pp_batch_col(batch, col), batch->rows - 1,
			   count * sizeof(uint64_t));
}

void pp_batch_set_bytes(struct pp_batch *batch, enum pp_col col, struct pp_bytes bytes);

/* Appends a row of another batch. False, with nothing done, if `to` must be cleared first. */
PP_CHECKED bool pp_batch_copy_row(struct pp_batch *to, const struct pp_batch *from, size_t row);

/* Building column by column: set batch->rows, and fill each column as a whole */

/* A column whose values[0 .. rows) the caller fills; or values[0] alone, after row_mask = 0. */
struct pp_column *pp_batch_bulk_column(struct pp_batch *batch, const struct pp_column_spec *spec);

static inline uint64_t *pp_batch_fill(struct pp_batch *batch, enum pp_col col)
{
	return pp_batch_bulk_column(batch, &pp_col_specs[col])->values;
}

void pp_batch_fill_constant(struct pp_batch *batch, enum pp_col col, uint64_t value);

/* Changing a whole batch */

/* Makes ordinary columns of any that are compact. */
void pp_batch_expand(struct pp_batch *batch);

/* Does nothing if `column` is NULL. */
void pp_batch_drop_column(struct pp_batch *batch, struct pp_column *column);

/* Keeps the given rows, which must be in rising order. */
void pp_batch_keep(struct pp_batch *batch, const uint32_t *rows, size_t count);
