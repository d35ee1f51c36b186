#include "analyze/report/table.h"

#include "base/escape.h"
#include "stream/fields/json.h"

enum {
	WIDTH_MAX = 80, /* off a terminal, a longer cell pushes the rest of its row to the right */
	WIDTH_MIN = 8,  /* on one, text is never cut shorter */
	GAP = 2,
};

/* From these shares up a row is marked, as in perf. */
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

struct shape {
	size_t width;
	bool left, text;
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

/* Narrows the widest text until the row fits. */
static void fit(struct shape *shapes, size_t count, size_t limit)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += GAP + shapes[i].width;
	for (; total > limit; total--) {
		struct shape *widest = NULL;

		for (size_t i = 0; i < count; i++)
			if (shapes[i].text &&
			    shapes[i].width > (widest ? widest->width : WIDTH_MIN))
				widest = &shapes[i];
		if (!widest)
			return;
		widest->width--;
	}
}

static struct shape *measure(const struct pp_table *table, size_t rows)
{
	const size_t limit = table->style.width ? table->style.width : WIDTH_MAX;
	struct shape *shapes = pp_alloc(table->columns.count, sizeof(*shapes));
	struct pp_buf text = { 0 };

	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < table->columns.count; i++) {
			const struct pp_cell cell = cell_at(table, row, i);
			const size_t width = render(&text, &cell);

			shapes[i].width = PP_MAX(shapes[i].width, PP_MIN(width, limit));
			shapes[i].text |= row && cell.value.type == PP_VALUE_TEXT;
			shapes[i].left |= shapes[i].text || cell.type == PP_CELL_BAR || cell.indent;
		}
	}
	if (table->style.width)
		fit(shapes, table->columns.count, limit);
	pp_buf_free(&text);
	return shapes;
}

static const char *colour_of(const struct pp_cell *cell)
{
	if (cell->type == PP_CELL_CHANGE)
		return cell->real >= WARM_PERCENT    ? PP_RED
		       : cell->real <= -WARM_PERCENT ? PP_GREEN
						     : NULL;
	if (cell->type == PP_CELL_PERCENT || cell->type == PP_CELL_BAR)
		return cell->real >= HOT_PERCENT    ? PP_RED
		       : cell->real >= WARM_PERCENT ? PP_GREEN
						    : NULL;
	return NULL;
}

static void add_aligned(struct pp_buf *out, const struct pp_table *table, size_t row, size_t column,
			struct shape shape, struct pp_buf *text)
{
	const struct pp_cell cell = cell_at(table, row, column);
	const char *colour = !table->style.colour ? NULL : row ? colour_of(&cell) : PP_BOLD;
	size_t width = render(text, &cell);

	if (table->style.width && shape.text && width > shape.width && shape.width >= WIDTH_MIN) {
		text->size = pp_clip(pp_buf_view(text), shape.width - 3).size;
		pp_buf_text(text, "...");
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

static void write_aligned(struct pp_buf *out, const struct pp_table *table, size_t rows)
{
	struct shape *shapes = measure(table, rows);
	struct pp_buf text = { 0 };

	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < table->columns.count; i++)
			add_aligned(out, table, row, i, shapes[i], &text);
		pp_buf_byte(out, '\n');
		add_details(out, table, row);
	}
	pp_buf_free(&text);
	free(shapes);
}

static void write_markdown(struct pp_buf *out, const struct pp_table *table, size_t rows)
{
	struct shape *shapes = measure(table, rows);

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
