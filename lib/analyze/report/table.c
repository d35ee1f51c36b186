#include "analyze/report/table.h"

#include "analyze/report/fit.h"
#include "analyze/report/shorten.h"
#include "base/escape.h"
#include "stream/fields/json.h"

enum {
	WIDTH_MAX = 80, /* off a terminal, a longer cell pushes the rest of its row to the right */
};

void pp_table_free(struct pp_table *table)
{
	PP_VEC_FREE(&table->columns);
	PP_VEC_FREE(&table->cells);
	pp_buf_free(&table->details);
	PP_VEC_FREE(&table->details_ends);
}

void pp_table_end_details(struct pp_table *table)
{
	const size_t rows = table->cells.count / table->columns.count;
	const size_t previous = table->details_ends.count
					? table->details_ends.items[table->details_ends.count - 1]
					: 0;

	while (table->details_ends.count + 1 < rows)
		PP_VEC_PUSH(&table->details_ends, previous);
	PP_VEC_PUSH(&table->details_ends, table->details.size);
}

/* The heading is row 0. */
static struct pp_cell cell_at(const struct pp_table *table, size_t row, size_t column)
{
	return row ? table->cells.items[(row - 1) * table->columns.count + column]
		   : pp_text_cell(table->columns.items[column]);
}

static void add_details(struct pp_buf *out, const struct pp_table *table, size_t row)
{
	if (!row || row > table->details_ends.count || !table->details.size)
		return;

	const size_t start = row > 1 ? table->details_ends.items[row - 2] : 0;

	pp_buf_add(out, table->details.data + start, table->details_ends.items[row - 1] - start);
}

static size_t render(struct pp_buf *text, const struct pp_cell *cell)
{
	text->size = 0;
	pp_cell_write(text, cell, PP_FORMAT_TABLE);
	return pp_text_width(pp_buf_view(text));
}

/* By the field's name: sym, sym_from, symoff, "dso / sym" and so on. */
static bool names_functions(const char *title)
{
	return (strstr(title, "sym") && !strstr(title, "daddr")) || !strcmp(title, "caller") ||
	       !strcmp(title, "stack");
}

static bool are_alike(const struct pp_cell *a, const struct pp_cell *b)
{
	return a->type == b->type && a->real == b->real && !pp_value_compare(a->value, b->value);
}

static struct pp_column_shape measure_column(const struct pp_table *table, size_t rows,
					     size_t column, struct pp_buf *text)
{
	const size_t limit = table->style.width ? table->style.width : WIDTH_MAX;
	const bool functions = table->style.width && names_functions(table->columns.items[column]);
	struct pp_column_shape shape = { .varies = rows < 3 };

	for (size_t row = 0; row < rows; row++) {
		const struct pp_cell cell = cell_at(table, row, column);
		const size_t whole = render(text, &cell), width = PP_MIN(whole, limit);

		shape.width = PP_MAX(shape.width, width);
		shape.text |= row && cell.value.type == PP_VALUE_TEXT;
		shape.bar |= cell.type == PP_CELL_BAR;
		shape.left |= shape.text || shape.bar || cell.indent;
		if (row && !shape.varies)
			shape.varies = !are_alike(&cell, &table->cells.items[column]);
		if (functions && width > shape.bare_width) {
			const size_t bare = pp_width_without_arguments(pp_buf_view(text));

			shape.bare_width = PP_MAX(shape.bare_width, bare);
		}
	}
	shape.function = functions && shape.text;
	return shape;
}

static struct pp_column_shape *measure(const struct pp_table *table, size_t rows)
{
	struct pp_column_shape *shapes = pp_alloc(table->columns.count, sizeof(*shapes));
	struct pp_buf text = { 0 };

	for (size_t i = 0; i < table->columns.count; i++)
		shapes[i] = measure_column(table, rows, i, &text);
	if (table->style.width)
		pp_fit_columns(shapes, table->columns.count, table->style.width);
	pp_buf_free(&text);
	return shapes;
}

static const char *colour_of(const struct pp_cell *cell)
{
	if (cell->type == PP_CELL_CHANGE)
		return cell->real >= PP_WARM_PERCENT    ? PP_RED
		       : cell->real <= -PP_WARM_PERCENT ? PP_GREEN
							: NULL;
	if (cell->type == PP_CELL_PERCENT || cell->type == PP_CELL_BAR)
		return cell->real >= PP_HOT_PERCENT    ? PP_RED
		       : cell->real >= PP_WARM_PERCENT ? PP_GREEN
						       : NULL;
	return NULL;
}

static void add_aligned(struct pp_buf *out, const struct pp_table *table, size_t row, size_t column,
			struct pp_column_shape shape, struct pp_buf *text)
{
	const struct pp_cell cell = cell_at(table, row, column);
	const char *colour = !table->style.colour ? NULL : row ? colour_of(&cell) : PP_BOLD;
	size_t width = render(text, &cell);

	if (table->style.width && shape.text && width > shape.width) {
		struct pp_buf whole = *text;

		*text = (struct pp_buf){ 0 };
		pp_shorten(text, pp_buf_view(&whole), shape.width);
		pp_buf_free(&whole);
		width = pp_text_width(pp_buf_view(text));
	}

	const size_t padding = shape.width > width ? shape.width - width : 0;

	pp_buf_text(out, column || row ? "  " : "# ");
	pp_buf_fill(out, ' ', shape.left ? 0 : padding);
	pp_buf_text(out, colour ? colour : "");
	pp_buf_bytes(out, pp_buf_view(text));
	pp_buf_text(out, colour ? PP_PLAIN : "");
	pp_buf_fill(out, ' ', shape.left && column + 1 < table->columns.count ? padding : 0);
}

static void name_hidden_columns(struct pp_buf *out, const struct pp_table *table,
				const struct pp_column_shape *shapes)
{
	const char *lead = "# no room for ";

	for (size_t i = 0; i < table->columns.count; i++) {
		if (shapes[i].hidden && !shapes[i].bar) {
			pp_buf_printf(out, "%s%s", lead, table->columns.items[i]);
			lead = ", ";
		}
	}
	pp_buf_text(out, *lead == ',' ? "\n" : "");
}

static void write_aligned(struct pp_buf *out, const struct pp_table *table, size_t rows)
{
	struct pp_column_shape *shapes = measure(table, rows);
	struct pp_buf text = { 0 };

	name_hidden_columns(out, table, shapes);
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < table->columns.count; i++)
			if (!shapes[i].hidden)
				add_aligned(out, table, row, i, shapes[i], &text);
		pp_buf_byte(out, '\n');
		add_details(out, table, row);
	}
	pp_buf_free(&text);
	free(shapes);
}

static void write_markdown(struct pp_buf *out, const struct pp_table *table, size_t rows)
{
	struct pp_column_shape *shapes = measure(table, rows);

	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < table->columns.count; i++) {
			const struct pp_cell cell = cell_at(table, row, i);

			pp_buf_text(out, i ? " | " : "| ");
			pp_cell_write(out, &cell, PP_FORMAT_MARKDOWN);
		}
		pp_buf_text(out, " |\n");
		for (size_t i = 0; !row && i < table->columns.count; i++)
			pp_buf_text(out, shapes[i].left ? "|:---" : "|---:");
		pp_buf_text(out, row ? "" : "|\n");
	}
	free(shapes);
}

static void write_separated(struct pp_buf *out, const struct pp_table *table, size_t rows,
			    enum pp_table_format format)
{
	const bool json = format == PP_FORMAT_NDJSON;

	for (size_t row = json; row < rows; row++) {
		pp_buf_fill(out, '{', json);
		for (size_t i = 0; i < table->columns.count; i++) {
			const struct pp_cell cell = cell_at(table, row, i);

			if (json)
				pp_json_key(out, table->columns.items[i]);
			else
				pp_buf_fill(out, format == PP_FORMAT_CSV ? ',' : '\t', i > 0);
			pp_cell_write(out, &cell, format);
		}
		if (json)
			add_details(out, table, row);
		pp_buf_text(out, json ? "}\n" : "\n");
	}
}

void pp_table_write(struct pp_buf *out, const struct pp_table *table, enum pp_table_format format)
{
	const size_t rows = 1 + table->cells.count / PP_MAX(table->columns.count, 1);

	if (format == PP_FORMAT_TABLE)
		write_aligned(out, table, rows);
	else if (format == PP_FORMAT_MARKDOWN)
		write_markdown(out, table, rows);
	else
		write_separated(out, table, rows, format);
}
