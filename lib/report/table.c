#include "report/table.h"

#include "base/escape.h"
#include "fields/json.h"

enum {
	WIDTH_MAX = 80
}; /* a longer cell pushes the rest of its row to the right */

void pp_table_free(struct pp_table *table)
{
	PP_VEC_FREE(&table->columns);
	PP_VEC_FREE(&table->cells);
}

/* Enough digits that a share of one in a billion is not 0, and no trailing zeros. */
static void add_share(struct pp_buf *out, double percent)
{
	pp_buf_printf(out, "%.9f", percent);
	while (out->data[out->size - 1] == '0' && out->data[out->size - 2] != '.')
		out->size--;
}

static void add_cell(struct pp_buf *out, const struct pp_cell *cell, enum pp_table_format format)
{
	const struct pp_value value = cell->value;

	if (cell->is_percent && format == PP_FORMAT_TABLE)
		pp_buf_printf(out, "%.2f%%", cell->percent);
	else if (cell->is_percent)
		add_share(out, cell->percent);
	else if (format == PP_FORMAT_NDJSON)
		pp_json_value(out, value);
	else if (value.type == PP_VALUE_TEXT)
		(format == PP_FORMAT_CSV   ? pp_escape_csv
		 : format == PP_FORMAT_TSV ? pp_escape_cell
					   : pp_escape_text)(out, value.text);
	else if (value.type == PP_VALUE_HEX && format != PP_FORMAT_TABLE)
		pp_buf_printf(out, "0x%jx",
			      (uintmax_t)value.number); /* a spreadsheet takes 40e2 for 4000 */
	else if (value.type != PP_VALUE_MISSING || format == PP_FORMAT_TABLE)
		pp_value_format(out, value);
}

/* The heading is row 0. */
static struct pp_cell cell_at(const struct pp_table *table, size_t row, size_t column)
{
	if (row)
		return table->cells.items[(row - 1) * table->columns.count + column];
	return (struct pp_cell){ .value =
					 pp_text_value(pp_bytes_of(table->columns.items[column])) };
}

static size_t render(struct pp_buf *text, const struct pp_table *table, size_t row, size_t column)
{
	const struct pp_cell cell = cell_at(table, row, column);

	text->size = 0;
	add_cell(text, &cell, PP_FORMAT_TABLE);
	return pp_text_width(pp_buf_view(text));
}

static void write_aligned(struct pp_buf *out, const struct pp_table *table, size_t rows)
{
	const size_t count = table->columns.count;
	size_t *widths = pp_alloc(count, sizeof(*widths));
	bool *is_text = pp_alloc(count, sizeof(*is_text));
	struct pp_buf text = { 0 };

	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < count; i++) {
			const size_t width = render(&text, table, row, i);

			widths[i] = PP_MAX(widths[i], PP_MIN(width, WIDTH_MAX));
			is_text[i] |= row && cell_at(table, row, i).value.type == PP_VALUE_TEXT;
		}
	}
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < count; i++) {
			const size_t width = render(&text, table, row, i);
			const size_t padding = widths[i] > width ? widths[i] - width : 0;

			pp_buf_text(out, i ? "  " : row ? "  " : "# ");
			pp_buf_fill(out, ' ', is_text[i] ? 0 : padding);
			pp_buf_bytes(out, pp_buf_view(&text));
			pp_buf_fill(out, ' ', is_text[i] && i + 1 < count ? padding : 0);
		}
		pp_buf_byte(out, '\n');
	}
	pp_buf_free(&text);
	free(is_text);
	free(widths);
}

void pp_table_write(struct pp_buf *out, const struct pp_table *table, enum pp_table_format format)
{
	const size_t rows = 1 + table->cells.count / PP_MAX(table->columns.count, 1);
	const bool json = format == PP_FORMAT_NDJSON;

	if (format == PP_FORMAT_TABLE) {
		write_aligned(out, table, rows);
		return;
	}
	for (size_t row = json; row < rows; row++) {
		pp_buf_fill(out, '{', json);
		for (size_t i = 0; i < table->columns.count; i++) {
			const struct pp_cell cell = cell_at(table, row, i);

			if (json)
				pp_json_key(out, table->columns.items[i]);
			else
				pp_buf_fill(out, format == PP_FORMAT_CSV ? ',' : '\t', i > 0);
			add_cell(out, &cell, format);
		}
		pp_buf_text(out, json ? "}\n" : "\n");
	}
}
