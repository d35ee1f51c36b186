#include "analyze/report/details.h"

#include "analyze/report/shorten.h"
#include "stream/fields/json.h"

enum {
	MARGIN = 10,
	TERMINAL_MARGIN = 4,
	BOUND_WIDTH = 12,
	BINS_WIDTH = 2 * BOUND_WIDTH + MARGIN + 9, /* before the bar */
	BAR_WIDTH = 36
};

static void add_member(struct pp_buf *out, const char *key, struct pp_cell cell)
{
	pp_json_key(out, key);
	pp_cell_write(out, &cell, PP_FORMAT_NDJSON);
}

static void add_right_aligned(struct pp_buf *out, struct pp_cell cell, size_t width)
{
	struct pp_buf text = { 0 };

	pp_cell_write(&text, &cell, PP_FORMAT_TABLE);
	pp_buf_fill(out, ' ', text.size < width ? width - text.size : 0);
	pp_buf_bytes(out, pp_buf_view(&text));
	pp_buf_free(&text);
}

/* A list with depths, since JSON parsers limit nesting far below the depth of some stacks. */
static void write_tree_json(struct pp_buf *out, const struct pp_call_tree *tree,
			    const struct pp_values *values)
{
	pp_buf_text(out, ",\"tree\":[");
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct pp_call_node *node = &tree->nodes.items[i];

		pp_buf_text(out, i ? ",{" : "{");
		add_member(out, "depth", pp_count_cell(node->depth));
		add_member(out, "name", pp_value_cell(pp_values_get(values, node->label)));
		add_member(out, "samples", pp_count_cell(node->weight.samples));
		add_member(out, "period", pp_count_cell(node->weight.period));
		add_member(out, "percent", pp_real_cell(PP_CELL_PERCENT, node->percent));
		pp_buf_byte(out, '}');
	}
	pp_buf_byte(out, ']');
}

/* On a terminal, a deep branch loses the left of its lines, so that its names keep their room. */
static void add_prefix(struct pp_buf *out, struct pp_bytes prefix, size_t width)
{
	const size_t room = width ? width / 3 : SIZE_MAX;
	const size_t lost = prefix.size > room ? prefix.size - room : 0;

	pp_buf_fill(out, ' ', width ? TERMINAL_MARGIN - 1 : MARGIN - 1);
	pp_buf_byte(out, lost ? '<' : ' ');
	pp_buf_add(out, prefix.data + lost, prefix.size - lost);
}

static void add_label(struct pp_buf *out, const struct pp_cell *label, size_t used, size_t width)
{
	struct pp_buf text = { 0 };

	pp_cell_write(width ? &text : out, label, PP_FORMAT_TABLE);
	if (width > used)
		pp_shorten(out, pp_buf_view(&text), width - used);
	pp_buf_free(&text);
}

/* An only child stands right below its parent, so that a long chain stays at one indentation. */
void pp_write_tree(struct pp_buf *out, const struct pp_call_tree *tree,
		   const struct pp_values *values, enum pp_table_format format, size_t width)
{
	PP_VEC(size_t) prefix_sizes = { 0 }; /* by depth */
	struct pp_buf prefix = { 0 };

	if (format == PP_FORMAT_NDJSON) {
		write_tree_json(out, tree, values);
		return;
	}
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct pp_call_node *node = &tree->nodes.items[i];
		const struct pp_cell label = pp_value_cell(pp_values_get(values, node->label));
		const bool only = node->first && node->last;
		const size_t start = out->size;

		PP_VEC_EXTEND(&prefix_sizes, (size_t)node->depth + 2);
		prefix.size = prefix_sizes.items[node->depth];
		add_prefix(out, pp_buf_view(&prefix), width);
		pp_buf_text(out, only ? "" : node->last ? "`--" : "|--");
		add_right_aligned(out, pp_real_cell(PP_CELL_PERCENT, node->percent),
				  strlen("100.00%"));
		pp_buf_byte(out, ' ');
		add_label(out, &label, out->size - start, width);
		pp_buf_byte(out, '\n');
		pp_buf_text(&prefix, only ? "" : node->last ? "   " : "|  ");
		prefix_sizes.items[node->depth + 1] = prefix.size;
	}
	pp_buf_fill(out, '\n', tree->nodes.count > 0);
	PP_VEC_FREE(&prefix_sizes);
	pp_buf_free(&prefix);
}

static void write_bins_json(struct pp_buf *out, const struct pp_bin *bins, size_t count)
{
	pp_buf_text(out, ",\"distribution\":[");
	for (size_t i = 0; i < count; i++) {
		pp_buf_text(out, i ? ",{" : "{");
		add_member(out, "low", pp_real_cell(PP_CELL_NUMBER, bins[i].low));
		add_member(out, "high", pp_real_cell(PP_CELL_NUMBER, bins[i].high));
		add_member(out, "count", pp_count_cell(bins[i].count));
		pp_buf_byte(out, '}');
	}
	pp_buf_byte(out, ']');
}

void pp_write_distribution(struct pp_buf *out, const struct pp_stats *stats,
			   const struct pp_scale *scale, enum pp_table_format format, size_t width)
{
	const size_t bar_width =
		width ? PP_MIN(PP_MAX(width, BINS_WIDTH + 1) - BINS_WIDTH, BAR_WIDTH) : BAR_WIDTH;
	struct pp_bin bins[PP_BINS_MAX];
	const size_t count = stats ? pp_stats_bins(stats, bins) : 0;
	uint64_t fullest = 0;

	if (format == PP_FORMAT_NDJSON) {
		write_bins_json(out, bins, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		fullest = PP_MAX(fullest, bins[i].count);
	for (size_t i = 0; i < count; i++) {
		add_right_aligned(out, pp_stat_cell(scale, bins[i].low), 2 + BOUND_WIDTH);
		pp_buf_text(out, " .. ");
		add_right_aligned(out, pp_stat_cell(scale, bins[i].high), BOUND_WIDTH);
		pp_buf_byte(out, ' ');
		add_right_aligned(out, pp_count_cell(bins[i].count), MARGIN);
		pp_buf_text(out, " |");
		pp_add_bar(out, pp_percent(bins[i].count, fullest), bar_width);
		pp_buf_byte(out, '\n');
	}
	pp_buf_fill(out, '\n', count > 0);
}
