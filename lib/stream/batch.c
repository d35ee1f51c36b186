#include "stream/batch.h"

#include <stdio.h>

enum {
	HEAPS_KEPT = 32 << 20 /* bytes, from one use of a batch to the next */
};

void pp_batch_init(struct pp_batch *batch, const char *table)
{
	*batch = (struct pp_batch){ 0 };
	snprintf(batch->table, sizeof(batch->table), "%s", table);
}

void pp_batch_deinit(struct pp_batch *batch)
{
	for (size_t i = 0; i < batch->columns.count; i++) {
		struct pp_column *column = batch->columns.items[i];

		free(column->values);
		free(column->present);
		pp_buf_free(&column->heap);
		free(column);
	}
	PP_VEC_FREE(&batch->columns);
}

/* A column that is not `bulk` is all zero beyond the rows in use. */
static void erase_rows(struct pp_column *column, size_t first, size_t end)
{
	memset(column->values + first, 0, (end - first) * sizeof(*column->values));
	memset(column->present + first, 0, end - first);
}

static void retire(struct pp_batch *batch, struct pp_column *column)
{
	if (!column->bulk)
		erase_rows(column, 0, batch->rows);
	if (column->col != PP_COL_UNLISTED)
		batch->col[column->col] = NULL;
	column->compact = (struct pp_compact){ 0 };
	column->heap.size = 0;
}

/* Otherwise each column in turn could grow to the limit that holds for all of them together. */
static void trim_heaps(struct pp_batch *batch)
{
	size_t kept = 0;

	for (size_t i = 0; i < batch->columns.count; i++)
		if ((kept += batch->columns.items[i]->heap.capacity) > HEAPS_KEPT)
			pp_buf_free(&batch->columns.items[i]->heap);
}

void pp_batch_clear(struct pp_batch *batch)
{
	for (size_t i = 0; i < batch->column_count; i++)
		retire(batch, batch->columns.items[i]);
	if (batch->heap_size > HEAPS_KEPT / PP_BATCH_COLUMNS)
		trim_heaps(batch);
	batch->rows = batch->column_count = batch->heap_size = 0;
}

struct pp_column *pp_batch_find(const struct pp_batch *batch, const char *name)
{
	for (size_t i = 0; i < batch->column_count; i++)
		if (!strcmp(batch->columns.items[i]->spec.name, name))
			return batch->columns.items[i];
	return NULL;
}

uint64_t *pp_column_numbers(struct pp_column *column, size_t rows, size_t *count)
{
	if (column->spec.list) {
		*count = column->heap.size / sizeof(uint64_t);
		return (void *)column->heap.data;
	}
	*count = column->row_mask ? rows : 1;
	return column->values;
}

struct pp_path pp_row_path(const struct pp_defs *defs, const struct pp_batch *batch, size_t row)
{
	const struct pp_path path = pp_path(defs, pp_get_id(batch->col[PP_COL_PATH], row));

	if (!path.length)
		return (struct pp_path){ 0 };

	const size_t first = PP_MIN(pp_get(batch->col[PP_COL_FIRST], row), path.length);
	const uint64_t length = pp_get_or(batch->col[PP_COL_LENGTH], row, path.length);

	return (struct pp_path){ path.insns + first, PP_MIN(length, path.length - first) };
}

/* The new column's rows are all absent, or else it is `bulk`. */
static struct pp_column *add_column(struct pp_batch *batch, const struct pp_column_spec *spec)
{
	if (batch->column_count == batch->columns.count) {
		struct pp_column *fresh = pp_alloc(1, sizeof(*fresh));

		fresh->values = pp_alloc(PP_BATCH_ROWS, sizeof(*fresh->values));
		fresh->present = pp_alloc(PP_BATCH_ROWS, sizeof(*fresh->present));
		fresh->col = PP_COL_UNLISTED;
		PP_VEC_PUSH(&batch->columns, fresh);
	}

	struct pp_column *column = batch->columns.items[batch->column_count++];

	if (strcmp(column->spec.name, spec->name) != 0)
		column->col = pp_col_named(spec->name);
	column->spec = *spec;
	column->row_mask = SIZE_MAX;
	column->complete = false;
	if (column->col != PP_COL_UNLISTED)
		batch->col[column->col] = column;
	return column;
}

/* Turns a column that was filled as a whole into one whose rows can be set singly. */
static void make_editable(struct pp_column *column, size_t rows)
{
	if (!column->row_mask)
		for (size_t row = 1; row < rows; row++)
			column->values[row] = column->values[0];
	if (column->complete)
		memset(column->present, 1, rows);
	erase_rows(column, rows, PP_BATCH_ROWS);
	column->row_mask = SIZE_MAX;
	column->complete = column->bulk = false;
}

static struct pp_column *open_column(struct pp_batch *batch, struct pp_column *column,
				     const struct pp_column_spec *spec)
{
	const size_t rows = column ? batch->rows : 0;

	if (!column)
		column = add_column(batch, spec);
	if (column->bulk)
		make_editable(column, rows);
	return column;
}

struct pp_column *pp_batch_open_col(struct pp_batch *batch, enum pp_col col)
{
	return open_column(batch, batch->col[col], &pp_col_specs[col]);
}

/* Unlisted columns leave room for all the listed ones. */
static bool has_room(const struct pp_batch *batch, size_t columns)
{
	return batch->column_count + columns <= PP_BATCH_COLUMNS - PP_COL_UNLISTED;
}

struct pp_column *pp_batch_column(struct pp_batch *batch, const struct pp_column_spec *spec)
{
	struct pp_column *column = pp_batch_find(batch, spec->name);

	if (column ? !pp_column_spec_equal(&column->spec, spec) : !has_room(batch, 1))
		return NULL;
	return open_column(batch, column, spec);
}

void *pp_set_span(struct pp_batch *batch, struct pp_column *column, size_t row, size_t size)
{
	uint8_t *room = pp_buf_room(&column->heap, size);

	pp_set(column, row, (uint64_t)column->heap.size << 32 | size);
	column->heap.size += size;
	batch->heap_size += size;
	return room;
}

static void set_bytes(struct pp_batch *batch, struct pp_column *column, struct pp_bytes bytes)
{
	void *room = pp_set_span(batch, column, batch->rows - 1, bytes.size);

	if (bytes.size)
		memcpy(room, bytes.data, bytes.size);
}

void pp_batch_set_bytes(struct pp_batch *batch, enum pp_col col, struct pp_bytes bytes)
{
	set_bytes(batch, pp_batch_col(batch, col), bytes);
}

static struct pp_column *counterpart(const struct pp_batch *batch, const struct pp_column *column)
{
	return column->col == PP_COL_UNLISTED ? pp_batch_find(batch, column->spec.name)
					      : batch->col[column->col];
}

static bool row_fits(const struct pp_batch *to, const struct pp_batch *from, size_t row)
{
	if (!to->rows)
		return true;
	if (pp_batch_is_full(to) || !has_room(to, from->column_count))
		return false;
	for (size_t i = 0; i < from->column_count; i++) {
		const struct pp_column *source = from->columns.items[i];

		if (source->col != PP_COL_UNLISTED || !pp_has(source, row))
			continue;

		const struct pp_column *target = counterpart(to, source);

		if (target && !pp_column_spec_equal(&target->spec, &source->spec))
			return false;
	}
	return true;
}

bool pp_batch_copy_row(struct pp_batch *to, const struct pp_batch *from, size_t row)
{
	if (!row_fits(to, from, row))
		return false;
	pp_batch_add_row(to);
	for (size_t i = 0; i < from->column_count; i++) {
		const struct pp_column *source = from->columns.items[i];

		if (!pp_has(source, row))
			continue;

		struct pp_column *target = open_column(to, counterpart(to, source), &source->spec);

		if (pp_column_spec_is_variable(&source->spec))
			set_bytes(to, target, pp_get_bytes(source, row));
		else
			pp_set(target, to->rows - 1, pp_get(source, row));
	}
	return true;
}

struct pp_column *pp_batch_bulk_column(struct pp_batch *batch, const struct pp_column_spec *spec)
{
	pp_batch_drop_column(batch, pp_batch_find(batch, spec->name));

	struct pp_column *column = add_column(batch, spec);

	column->complete = column->bulk = true;
	return column;
}

void pp_batch_fill_constant(struct pp_batch *batch, enum pp_col col, uint64_t value)
{
	pp_batch_fill(batch, col)[0] = value;
	batch->col[col]->row_mask = 0;
}

void pp_batch_expand(struct pp_batch *batch)
{
	for (size_t i = 0; i < batch->column_count; i++) {
		struct pp_column *column = batch->columns.items[i];

		if (pp_is_compact(&column->compact))
			pp_compact_expand(&column->compact, column->values, batch->rows);
		column->compact = (struct pp_compact){ 0 };
	}
}

void pp_batch_drop_column(struct pp_batch *batch, struct pp_column *column)
{
	if (!column)
		return;

	struct pp_column **columns = batch->columns.items;
	size_t at = 0;

	while (columns[at] != column)
		at++;
	retire(batch, column);
	for (batch->column_count--; at < batch->column_count; at++)
		columns[at] = columns[at + 1];
	columns[at] = column;
}

void pp_batch_keep(struct pp_batch *batch, const uint32_t *rows, size_t count)
{
	for (size_t i = 0; i < batch->column_count; i++) {
		struct pp_column *column = batch->columns.items[i];

		for (size_t k = 0; column->row_mask && k < count; k++)
			column->values[k] = column->values[rows[k]];
		for (size_t k = 0; !column->complete && k < count; k++)
			column->present[k] = column->present[rows[k]];
		if (!column->bulk)
			erase_rows(column, count, batch->rows);
	}
	batch->rows = count;
}
