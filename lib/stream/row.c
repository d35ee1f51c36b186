#include "stream/row.h"

#include "base/cursor.h"

#include <stdio.h>

void pp_row_store_free(struct pp_row_store *store)
{
	pp_pool_free(&store->specs);
	pp_buf_free(&store->key);
}

/* A listed column goes by its number, and any other by a number above those. */
static uint32_t spec_number(struct pp_row_store *store, const struct pp_column *column)
{
	const struct pp_column_spec *spec = &column->spec;
	const uint8_t type[] = { (uint8_t)spec->type, (uint8_t)spec->kind, (uint8_t)spec->merge,
				 spec->list };

	if (column->col != PP_COL_UNLISTED)
		return column->col;
	store->key.size = 0;
	pp_buf_add(&store->key, type, sizeof(type));
	pp_buf_text(&store->key, spec->name);
	return PP_COL_UNLISTED + pp_pool_intern(&store->specs, pp_buf_view(&store->key));
}

static struct pp_column *open_column(const struct pp_row_store *store, struct pp_batch *batch,
				     uint64_t number)
{
	if (number < PP_COL_UNLISTED)
		return pp_batch_col(batch, (enum pp_col)number);

	const uint8_t *key = pp_pool_get(&store->specs, (uint32_t)(number - PP_COL_UNLISTED)).data;
	struct pp_column_spec spec = {
		.type = key[0], .kind = key[1], .merge = key[2], .list = key[3]
	};

	snprintf(spec.name, sizeof(spec.name), "%s", (const char *)key + 4);
	return pp_batch_column(batch, &spec);
}

void pp_row_pack(struct pp_row_store *store, struct pp_buf *out, const struct pp_batch *batch,
		 size_t row)
{
	pp_buf_varint(out, pp_pool_intern(&store->specs, pp_bytes_of(batch->table)));
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];

		if (!pp_has(column, row))
			continue;
		pp_buf_varint(out, spec_number(store, column));
		if (pp_column_spec_is_variable(&column->spec))
			pp_buf_counted(out, pp_get_bytes(column, row));
		else
			pp_buf_varint(out, pp_get(column, row));
	}
}

void pp_row_unpack(const struct pp_row_store *store, struct pp_bytes packed, struct pp_batch *batch)
{
	struct pp_cursor in = pp_cursor_over(packed, false);
	const struct pp_bytes table = pp_pool_get(&store->specs, (uint32_t)pp_cursor_varint(&in));

	pp_batch_clear(batch);
	memcpy(batch->table, table.data, table.size + 1);
	pp_batch_add_row(batch);
	for (struct pp_column *column;
	     pp_cursor_left(&in) && (column = open_column(store, batch, pp_cursor_varint(&in)));) {
		if (pp_column_spec_is_variable(&column->spec)) {
			const struct pp_bytes bytes = pp_cursor_counted(&in);

			memcpy(pp_set_span(batch, column, 0, bytes.size), bytes.data, bytes.size);
		} else {
			pp_set(column, 0, pp_cursor_varint(&in));
		}
	}
}
