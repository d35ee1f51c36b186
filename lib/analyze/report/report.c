#include "analyze/report/details.h"
#include "analyze/report/heading.h"
#include "analyze/report/neighbours.h"
#include "analyze/report/rows.h"

/* One table in the making. */
struct sheet {
	const struct pp_report_options *options;
	const struct pp_selection *keys; /* those that were asked for, or NULL */
	struct pp_report_layout layout;
	struct pp_table table;
	size_t rows, left_out;
	bool has_calls;
};

/* Where nothing can go under a row, it is repeated for each bin. */
static bool has_bin_columns(const struct pp_report_options *options)
{
	return options->distribution && options->format != PP_FORMAT_TABLE &&
	       options->format != PP_FORMAT_NDJSON;
}

static void begin_sheet(struct sheet *sheet, struct pp_group group)
{
	static const char *const bin_columns[] = { "low", "high", "in_bin" };

	sheet->table.style = sheet->options->style;
	if (sheet->options->function) {
		sheet->has_calls = pp_group_has_calls(group);
		pp_neighbours_columns(&sheet->table, sheet->options, sheet->has_calls);
		return;
	}
	pp_report_layout_init(&sheet->layout, group, sheet->options);
	for (size_t i = 0; !group.count && sheet->keys && i < sheet->keys->fields.count; i++)
		pp_report_layout_add_key(&sheet->layout, sheet->keys->fields.items[i].field.name);
	for (size_t i = 0; i < sheet->layout.columns.count; i++)
		PP_VEC_PUSH(&sheet->table.columns, sheet->layout.columns.items[i].title);
	for (size_t i = 0; has_bin_columns(sheet->options) && i < PP_COUNT(bin_columns); i++)
		PP_VEC_PUSH(&sheet->table.columns, bin_columns[i]);
}

static void end_sheet(struct pp_buf *out, struct sheet *sheet)
{
	pp_table_write(out, &sheet->table, sheet->options->format);
	pp_table_free(&sheet->table);
	pp_report_layout_deinit(&sheet->layout);
}

static struct pp_cell key_cell(const struct pp_section *section, const struct pp_row *row,
			       size_t key)
{
	return pp_value_cell(pp_values_get(section->histogram->places.values,
					   key < row->width ? row->keys[key] : 0));
}

static struct pp_cell cell_of(const struct pp_rows *rows, const struct pp_row *row,
			      const struct pp_report_column *column)
{
	const struct pp_section *section = rows->group.members[0];
	struct pp_cell cell;

	switch (column->source) {
	case PP_FROM_KEY:
		return key_cell(section, row, pp_key_index(section, column->key));
	case PP_FROM_EVENT:
		cell = key_cell(section, row, pp_key_index(section, "event"));
		return cell.value.type ? cell : pp_text_cell(section->name);
	case PP_FROM_DEPTH:
		return pp_count_cell(row->depth);
	case PP_FROM_LEVEL:
		cell = key_cell(section, row, row->width - 1);
		cell.indent = 3 * (unsigned)row->depth;
		return cell;
	default:
		cell = pp_measure_cell(&column->measure,
				       pp_row_bucket(rows, row->index, column->member),
				       &rows->scales[column->member]);
		if (column->source == PP_FROM_BAR)
			cell.type = PP_CELL_BAR;
		return cell;
	}
}

static void add_cells(struct sheet *sheet, const struct pp_rows *rows, const struct pp_row *row)
{
	for (size_t i = 0; i < sheet->layout.columns.count; i++)
		pp_table_put(&sheet->table, cell_of(rows, row, &sheet->layout.columns.items[i]));
}

static void add_bins(struct sheet *sheet, const struct pp_rows *rows, const struct pp_row *row)
{
	const struct pp_stats *stats = pp_row_bucket(rows, row->index, 0)->stats;
	struct pp_bin bins[PP_BINS_MAX];
	const size_t count = stats ? pp_stats_bins(stats, bins) : 0;

	for (size_t i = 0; i < count; i++) {
		add_cells(sheet, rows, row);
		pp_table_put(&sheet->table, pp_stat_cell(rows->scales, bins[i].low));
		pp_table_put(&sheet->table, pp_stat_cell(rows->scales, bins[i].high));
		pp_table_put(&sheet->table, pp_count_cell(bins[i].count));
	}
}

static void add_rows(struct sheet *sheet, struct pp_group group)
{
	const struct pp_report_options *options = sheet->options;
	struct pp_histogram *histogram = group.members[0]->histogram;
	struct pp_forest *forest =
		options->trees ? pp_forest_create(histogram, &options->tree) : NULL;
	struct pp_call_tree tree = { 0 };
	struct pp_rows rows;

	pp_rows_init(&rows, group, options);
	for (size_t i = 0; i < rows.list.count; i++) {
		const struct pp_row *row = &rows.list.items[i];

		if (has_bin_columns(options)) {
			add_bins(sheet, &rows, row);
			continue;
		}
		add_cells(sheet, &rows, row);
		if (options->distribution)
			pp_write_distribution(&sheet->table.details,
					      pp_row_bucket(&rows, row->index, 0)->stats,
					      rows.scales, options->format, options->style.width);
		if (forest) {
			pp_forest_tree(forest, row->index, rows.scales->total.period, &tree);
			pp_write_tree(&sheet->table.details, &tree, histogram->places.values,
				      options->format, options->style.width);
		}
		pp_table_end_details(&sheet->table);
	}
	sheet->rows += rows.list.count + rows.left_out;
	sheet->left_out = rows.left_out;
	PP_VEC_FREE(&tree.nodes);
	pp_forest_destroy(forest);
	pp_rows_deinit(&rows);
}

static void fill_sheet(struct sheet *sheet, struct pp_group group)
{
	if (sheet->options->function)
		sheet->rows += pp_neighbours_rows(&sheet->table, group.members[0], sheet->options,
						  sheet->has_calls, &sheet->left_out);
	else
		add_rows(sheet, group);
}

static bool stand_together(const struct pp_section *a, const struct pp_section *b,
			   const struct pp_report_options *options)
{
	const size_t width = a->histogram->buckets.width;

	if (options->grouping == PP_GROUP_NONE || !pp_format_is_readable(options->format) ||
	    options->hierarchy || options->trees || options->distribution || options->function ||
	    width != b->histogram->buckets.width)
		return false;
	for (size_t i = 0; i < width; i++)
		if (pp_key_index(b, pp_key_of(a, i)->field.name) != i)
			return false;
	return options->grouping == PP_GROUP_ALL || (*a->leader && !strcmp(a->leader, b->leader)) ||
	       !strcmp(a->leader, b->key) || !strcmp(b->leader, a->key);
}

static int compare_members(const void *left, const void *right)
{
	const struct pp_section *a = *(struct pp_section *const *)left,
				*b = *(struct pp_section *const *)right;

	return a->order != b->order ? PP_COMPARE(a->order, b->order) : strcmp(a->name, b->name);
}

/* Moves the sections that go with the first to the front, and the others up in their order. */
static struct pp_group gather(struct pp_section **sections, size_t count,
			      const struct pp_report_options *options)
{
	size_t members = 1;

	for (size_t i = 1; i < count; i++) {
		struct pp_section *section = sections[i];

		if (!stand_together(sections[0], section, options))
			continue;
		memmove(sections + members + 1, sections + members,
			(i - members) * sizeof(*sections));
		sections[members++] = section;
	}
	pp_sort(sections, members, sizeof(*sections), compare_members);
	return (struct pp_group){ sections, members };
}

/* CSV and TSV have one table for all events. */
static void write_joint_table(struct pp_buf *out, struct sheet *sheet, struct pp_group all)
{
	begin_sheet(sheet, all);
	for (size_t i = 0; i < all.count; i++)
		fill_sheet(sheet, (struct pp_group){ &all.members[i], 1 });
	end_sheet(out, sheet);
}

static void write_tables(struct pp_buf *out, struct sheet *sheet, struct pp_group all)
{
	const struct pp_report_options *options = sheet->options;
	struct pp_section **sections = pp_alloc(all.count, sizeof(*sections));

	for (size_t i = 0; i < all.count; i++)
		sections[i] = all.members[i];
	for (size_t first = 0; first < all.count;) {
		const struct pp_group group = gather(sections + first, all.count - first, options);

		begin_sheet(sheet, group);
		fill_sheet(sheet, group);
		if (pp_format_is_readable(options->format)) {
			pp_buf_fill(out, '\n', first > 0);
			pp_write_heading(out, group, sheet->left_out, options);
		}
		end_sheet(out, sheet);
		first += group.count;
	}
	free(sections);
}

size_t pp_report_write(struct pp_buf *out, struct pp_profile *profile,
		       const struct pp_report_options *options)
{
	const struct pp_group all = { profile->sections.items, profile->sections.count };
	struct sheet sheet = { .options = options, .keys = profile->options.keys };

	for (size_t i = 0; options->children && i < all.count; i++)
		pp_sum_children(all.members[i]->histogram);
	if (!all.count && pp_format_is_readable(options->format)) {
		pp_heading_begin(out, options->format);
		pp_buf_text(out, "no samples\n");
	}
	if (options->format == PP_FORMAT_CSV || options->format == PP_FORMAT_TSV)
		write_joint_table(out, &sheet, all);
	else
		write_tables(out, &sheet, all);
	return sheet.rows;
}
