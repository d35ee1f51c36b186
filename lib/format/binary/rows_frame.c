#include "format/binary/rows_frame.h"

#include "format/binary/sequence.h"
#include "stream/decoder.h"
#include "stream/schema.h"

#define LOW_BITS UINT64_C(0x0101010101010101) /* of each byte */

enum column_flag {
	COLUMN_LIST = 1,
	COLUMN_SPARSE = 2,
	COLUMN_DISPLACED = 4,
};

void pp_rows_scratch_free(struct pp_rows_scratch *scratch)
{
	PP_VEC_FREE(&scratch->numbers);
	pp_buf_free(&scratch->body);
}

static size_t unit_size(const struct pp_column_spec *spec)
{
	return spec->list ? sizeof(uint64_t) : 1;
}

static void encode_presence(struct pp_rows_scratch *scratch, const struct pp_column *column,
			    size_t rows)
{
	uint8_t *bitmap = pp_buf_room(&scratch->body, (rows + 7) / 8);

	/* The product gathers the low bits of eight bytes in its top byte. */
	for (size_t row = 0; row < rows; row += 8)
		bitmap[row / 8] = (uint8_t)((pp_load_le64(column->present + row) & LOW_BITS) *
						    0x0102040810204080 >>
					    56);
	if (rows % 8)
		bitmap[rows / 8] &= (uint8_t)((1 << rows % 8) - 1);
	scratch->body.size += (rows + 7) / 8;
}

/* Copies the values that are there, and returns how many. Some columns have one in thousands. */
static size_t gather(uint64_t *values, const struct pp_column *column, size_t rows)
{
	size_t count = 0;

	for (size_t first = 0; first < rows; first += 8) {
		if (!pp_load_le64(column->present + first))
			continue;
		for (size_t row = first; row < PP_MIN(first + 8, rows); row++) {
			values[count] = column->values[row];
			count += column->present[row];
		}
	}
	return count;
}

/* Returns whether any value is displaced. */
PP_VECTORIZED static bool split_displaced(uint64_t *restrict ids, uint64_t *restrict displacements,
					  const uint64_t *restrict values, size_t count)
{
	uint64_t any = 0;

	for (size_t i = 0; i < count; i++) {
		ids[i] = (pp_id)values[i];
		any |= displacements[i] = pp_displacement(values[i]);
	}
	return any;
}

/* Returns the flags that the column needs for it. */
static uint8_t encode_numbers(struct pp_rows_scratch *scratch, const struct pp_column *column,
			      size_t rows, bool sparse)
{
	uint64_t *present = PP_VEC_RESERVE(&scratch->numbers, 3 * rows);
	uint64_t *ids = present + rows, *displacements = ids + rows;
	const uint64_t *values = sparse ? present : column->values;
	const size_t count = sparse ? gather(present, column, rows) : column->row_mask ? rows : 1;

	if (column->col != PP_COL_ADDR || !split_displaced(ids, displacements, values, count)) {
		pp_sequence_encode(&scratch->body, values, count);
		return 0;
	}
	pp_sequence_encode(&scratch->body, ids, count);
	pp_sequence_encode(&scratch->body, displacements, count);
	return COLUMN_DISPLACED;
}

static void encode_compact(struct pp_rows_scratch *scratch, const struct pp_compact *compact,
			   size_t rows)
{
	if (pp_sequence_encode_compact(&scratch->body, compact, rows))
		return;
	pp_compact_expand(compact, PP_VEC_RESERVE(&scratch->numbers, rows), rows);
	pp_sequence_encode(&scratch->body, scratch->numbers.items, rows);
}

static void encode_spans(struct pp_rows_scratch *scratch, const struct pp_column *column,
			 size_t rows)
{
	uint64_t *numbers = PP_VEC_RESERVE(&scratch->numbers, rows);
	size_t count = 0, total = 0;

	for (size_t row = 0; row < rows; row++) {
		if (pp_has(column, row)) {
			numbers[count] = pp_get_bytes(column, row).size / unit_size(&column->spec);
			total += numbers[count++];
		}
	}
	pp_sequence_encode(&scratch->body, numbers, count);
	if (!column->spec.list) {
		for (size_t row = 0; row < rows; row++)
			pp_buf_bytes(&scratch->body, pp_get_bytes(column, row));
		return;
	}
	numbers = PP_VEC_RESERVE(&scratch->numbers, total);
	count = 0;
	for (size_t row = 0; row < rows; row++) {
		const struct pp_list list = pp_get_list(column, row);

		for (size_t i = 0; i < list.count; i++)
			numbers[count++] = list.values[i];
	}
	pp_sequence_encode(&scratch->body, numbers, total);
}

static void encode_column(struct pp_buf *out, const struct pp_column *column, size_t rows,
			  struct pp_rows_scratch *scratch)
{
	const struct pp_column_spec *spec = &column->spec;
	const bool sparse = !column->complete && memchr(column->present, 0, rows);
	uint8_t flags = (spec->list ? COLUMN_LIST : 0) | (sparse ? COLUMN_SPARSE : 0);

	scratch->body.size = 0;
	if (sparse)
		encode_presence(scratch, column, rows);
	if (pp_column_spec_is_variable(spec))
		encode_spans(scratch, column, rows);
	else if (pp_is_compact(&column->compact))
		encode_compact(scratch, &column->compact, rows);
	else
		flags |= encode_numbers(scratch, column, rows, sparse);

	pp_buf_counted(out, pp_bytes_of(spec->name));
	pp_buf_byte(out, (uint8_t)spec->type);
	pp_buf_byte(out, (uint8_t)spec->kind);
	pp_buf_byte(out, (uint8_t)spec->merge);
	pp_buf_byte(out, flags);
	pp_buf_counted(out, pp_buf_view(&scratch->body));
}

void pp_rows_frame_encode(struct pp_buf *out, const struct pp_batch *batch,
			  struct pp_rows_scratch *scratch)
{
	pp_buf_counted(out, pp_bytes_of(batch->table));
	pp_buf_varint(out, batch->rows);
	for (size_t i = 0; i < batch->column_count; i++)
		encode_column(out, batch->columns.items[i], batch->rows, scratch);
}

struct wire_column {
	struct pp_column_spec spec;
	bool sparse, displaced;
	struct pp_cursor body;
	bool is_newer; /* it is declared in an unknown way */
};

static bool take_name(struct pp_cursor *in, char name[PP_NAME_MAX])
{
	const struct pp_bytes text = pp_cursor_counted(in);

	if (!pp_name_is_valid(text))
		return false;
	memcpy(name, text.data, text.size);
	name[text.size] = '\0';
	return true;
}

static bool take_column(struct pp_cursor *in, struct wire_column *column)
{
	const bool named = take_name(in, column->spec.name);
	const uint8_t type = pp_cursor_u8(in), kind = pp_cursor_u8(in);
	const uint8_t merge = pp_cursor_u8(in), flags = pp_cursor_u8(in);

	column->spec.type = (enum pp_type)type;
	column->spec.kind = (enum pp_kind)kind;
	column->spec.merge = (enum pp_merge)merge;
	column->spec.list = flags & COLUMN_LIST;
	column->sparse = flags & COLUMN_SPARSE;
	column->displaced = flags & COLUMN_DISPLACED;
	column->body = pp_cursor_over(pp_cursor_counted(in), false);
	column->is_newer = named && !in->overrun &&
			   (type >= PP_TYPE_END || kind >= PP_KIND_END || merge >= PP_MERGE_END ||
			    flags > (COLUMN_LIST | COLUMN_SPARSE | COLUMN_DISPLACED));
	return named && !in->overrun && !column->is_newer &&
	       (type == PP_TYPE_ID) == (kind != PP_NO_KIND) &&
	       !(type == PP_TYPE_BYTES && column->spec.list);
}

/* Returns how many rows have a value. */
static size_t decode_presence(struct pp_cursor *body, struct pp_column *column, size_t rows)
{
	const struct pp_bytes bitmap = pp_cursor_bytes(body, (rows + 7) / 8);
	size_t count = 0;

	column->complete = false;
	for (size_t row = 0; row < rows; row += 8) {
		const uint64_t bits = (bitmap.size ? bitmap.data[row / 8] : 0) &
				      ((1u << PP_MIN(rows - row, 8)) - 1);
		/* Byte N keeps bit N, which the addition carries to the byte's top. */
		const uint64_t flags =
			((bits * LOW_BITS & 0x8040201008040201) + 0x7f * LOW_BITS) >> 7 & LOW_BITS;

		pp_store_le64(column->present + row, flags);
		count += flags * LOW_BITS >> 56;
	}
	return count;
}

/* Turns the `count` lengths in column->values into spans, and reads what they span. */
static void decode_spans(struct pp_cursor *body, struct pp_batch *batch, struct pp_column *column,
			 size_t count)
{
	const size_t unit = unit_size(&column->spec);
	const size_t budget = PP_BATCH_LIST_VALUES * sizeof(uint64_t) - batch->heap_size;
	uint64_t size = 0;

	for (size_t i = 0; i < count && !body->overrun; i++) {
		const uint64_t length = column->values[i];

		if (length > (budget - size) / unit)
			pp_cursor_fail(body);
		column->values[i] = size << 32 | length * unit;
		size += length * unit;
	}
	if (body->overrun)
		return;
	batch->heap_size += size;
	if (column->spec.list) {
		pp_sequence_decode(body, (void *)pp_buf_room(&column->heap, size), size / unit);
		column->heap.size = size;
	} else {
		pp_buf_bytes(&column->heap, pp_cursor_bytes(body, size));
	}
}

/* Moves the first `count` values to the rows that have one. */
static void spread(struct pp_column *column, size_t rows, size_t count)
{
	uint64_t *values = column->values;
	const uint8_t *present = column->present;

	for (size_t row = rows; row-- > 0;) {
		count -= present[row];
		values[row] = values[count] & (0 - (uint64_t)present[row]);
	}
}

static bool localise(struct pp_column *column, size_t rows,
		     const struct pp_kind_numbering *numbering)
{
	size_t count;
	uint64_t *ids = pp_column_numbers(column, rows, &count);

	if (!pp_sequence_is_below(ids, count, (uint64_t)numbering->defined + 1))
		return false;
	for (size_t i = 0; numbering->renumbered && i < count; i++)
		ids[i] = numbering->local.items[ids[i]];
	return true;
}

PP_VECTORIZED static void displace(uint64_t *restrict values,
				   const uint64_t *restrict displacements, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = pp_displace(values[i], displacements[i]);
}

static void decode_displacements(struct pp_cursor *body, uint64_t *values, size_t count)
{
	uint64_t displacements[PP_BATCH_ROWS];

	pp_sequence_decode(body, displacements, count);
	if (!body->overrun && pp_sequence_is_below(displacements, count, PP_DISPLACEMENT_MAX + 1))
		displace(values, displacements, count);
	else
		pp_cursor_fail(body);
}

static int decode_column(struct wire_column *wire, struct pp_batch *batch,
			 const struct pp_numbering *numbering, struct pp_error *error)
{
	const struct pp_column_spec *spec = &wire->spec;
	struct pp_column *column = pp_batch_bulk_column(batch, spec);
	const bool variable = pp_column_spec_is_variable(spec);
	size_t count =
		wire->sparse ? decode_presence(&wire->body, column, batch->rows) : batch->rows;

	if (count && pp_sequence_is_newer(&wire->body))
		return pp_fail(error, "column %s has an unknown encoding, " PP_NEEDS_NEWER,
			       spec->name);
	if (!wire->sparse && !variable && !wire->displaced &&
	    pp_sequence_is_constant(&wire->body)) {
		column->row_mask = 0;
		count = 1;
	}
	pp_sequence_decode(&wire->body, column->values, count);
	if (variable)
		decode_spans(&wire->body, batch, column, count);
	if (!wire->body.overrun && spec->kind &&
	    !localise(column, count, &numbering->kinds[spec->kind]))
		return pp_fail(error, "column %s refers to a %s that is not defined", spec->name,
			       pp_schema(spec->kind)->name);
	if (wire->displaced)
		decode_displacements(&wire->body, column->values, count);
	if (wire->body.overrun || pp_cursor_left(&wire->body))
		return pp_fail(error, "the values of column %s are malformed", spec->name);
	if (wire->sparse)
		spread(column, batch->rows, count);
	return 0;
}

int pp_rows_frame_decode(struct pp_cursor *in, struct pp_batch *batch,
			 const struct pp_numbering *numbering, pp_col_set unwanted,
			 struct pp_error *error)
{
	pp_batch_clear(batch);
	if (!take_name(in, batch->table))
		return pp_fail(error, "a batch has no valid table name");

	const uint64_t rows = pp_cursor_varint(in);

	if (!rows || rows > PP_BATCH_ROWS)
		return pp_fail(error, "a batch claims %ju rows; 1 to %d are allowed",
			       (uintmax_t)rows, PP_BATCH_ROWS);
	batch->rows = rows;
	if (!pp_batch_is(batch, PP_TABLE_RECORDS))
		unwanted = 0;
	for (size_t seen = 0; pp_cursor_left(in); seen++) {
		struct wire_column wire;

		if (seen == PP_BATCH_COLUMNS)
			return pp_fail(error, "a batch has more than %d columns", PP_BATCH_COLUMNS);
		if (!take_column(in, &wire))
			return wire.is_newer
				       ? pp_fail(error,
						 "column %s is of an unknown type, " PP_NEEDS_NEWER,
						 wire.spec.name)
				       : pp_fail(error, "column %zu of a batch is malformed",
						 seen + 1);

		const enum pp_col col = pp_col_named(wire.spec.name);

		if ((col != PP_COL_UNLISTED &&
		     !pp_column_spec_equal(&wire.spec, &pp_col_specs[col])) ||
		    (wire.displaced &&
		     (col != PP_COL_ADDR || !pp_batch_is(batch, PP_TABLE_RECORDS))))
			return pp_fail(error, "column %s has the wrong type", wire.spec.name);
		if (pp_batch_find(batch, wire.spec.name))
			return pp_fail(error, "a batch has column %s twice", wire.spec.name);
		/* A reader that wants no stacks may have skipped their definitions. */
		if (!(unwanted & PP_COL_BIT(col)) &&
		    !(wire.spec.kind == PP_STACK && unwanted & PP_COL_BIT(PP_COL_STACK)) &&
		    decode_column(&wire, batch, numbering, error) < 0)
			return -1;
	}
	return 0;
}

bool pp_rows_frame_can_pass(struct pp_cursor in, const struct pp_numbering *numbering)
{
	struct wire_column wire;

	if (!pp_bytes_equal(pp_cursor_counted(&in), pp_bytes_of(PP_TABLE_RECORDS)))
		return false;
	pp_cursor_varint(&in);
	while (pp_cursor_left(&in))
		if (!take_column(&in, &wire) || numbering->kinds[wire.spec.kind].renumbered)
			return false;
	return !in.overrun;
}
