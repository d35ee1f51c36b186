#include "analyze/report/difference.h"

#include "analyze/report/heading.h"

#include <inttypes.h>
#include <math.h>

struct sheet {
	const struct pp_comparison *comparison;
	const struct pp_difference_options *options;
	const struct pp_compared_event *event;
	struct pp_table table;
	struct pp_pool titles;
};

static double share_in(const struct sheet *sheet, size_t row, size_t run)
{
	return pp_percent(pp_compared_row(sheet->comparison, sheet->event, row)[run].period,
			  sheet->event->totals[run].period);
}

/* The baseline's share for run 0; otherwise what is computed from it and the run. */
static struct pp_cell result_cell(const struct sheet *sheet, size_t row, size_t run)
{
	const struct pp_difference_options *options = sheet->options;
	const struct pp_weight *weights = pp_compared_row(sheet->comparison, sheet->event, row);
	const long double base = (long double)weights[0].period,
			  next = (long double)weights[run].period;

	if (!weights[run].samples)
		return (struct pp_cell){ .type = PP_CELL_BLANK };
	if (!run)
		return pp_real_cell(PP_CELL_PERCENT, share_in(sheet, row, 0));
	if (options->computation <= PP_COMPUTE_DELTA)
		return pp_real_cell(PP_CELL_CHANGE,
				    share_in(sheet, row, run) - share_in(sheet, row, 0));
	if (!weights[0].samples || (options->computation == PP_COMPUTE_RATIO && !weights[0].period))
		return (struct pp_cell){ .type = PP_CELL_NOT_APPLICABLE };
	if (options->computation == PP_COMPUTE_RATIO)
		return pp_real_cell(PP_CELL_RATIO, next / base);
	return pp_real_cell(PP_CELL_NUMBER, next * (long double)options->new_weight -
						    base * (long double)options->base_weight);
}

/* Numbers from the greatest, then N/A, then blanks. */
static int compare_in_run(const struct sheet *sheet, size_t a_row, size_t b_row, size_t run)
{
	const struct pp_cell a = result_cell(sheet, a_row, run), b = result_cell(sheet, b_row, run);

	if (a.type != b.type)
		return PP_COMPARE(b.type, a.type);
	if (a.type == PP_CELL_NOT_APPLICABLE)
		return PP_COMPARE(share_in(sheet, b_row, run), share_in(sheet, a_row, run));
	if (sheet->options->computation == PP_COMPUTE_DELTA_ABS)
		return PP_COMPARE(fabsl(b.real), fabsl(a.real));
	return PP_COMPARE(b.real, a.real);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sheet *sheet = context;
	const struct pp_buckets *rows = &sheet->event->rows;
	const size_t a = *(const size_t *)left, b = *(const size_t *)right;
	int order = compare_in_run(sheet, a, b, sheet->options->order);

	for (size_t run = 0; !order && run < sheet->comparison->runs; run++)
		order = compare_in_run(sheet, a, b, run);
	return order ? order
		     : pp_values_compare(&sheet->comparison->values, rows->list.items[a].keys,
					 rows->list.items[b].keys, rows->width);
}

/* With several runs beside the baseline, their columns are numbered as the files are. */
static void add_title(struct sheet *sheet, const char *name, size_t run)
{
	char *title = run && sheet->comparison->runs > 2 ? pp_format("%s_%zu", name, run)
							 : pp_strdup(name);
	const uint32_t id = pp_pool_intern(&sheet->titles, pp_bytes_of(title));

	PP_VEC_PUSH(&sheet->table.columns, (const char *)pp_pool_get(&sheet->titles, id).data);
	free(title);
}

static void add_columns(struct sheet *sheet)
{
	static const char *const computations[] = { "delta", "delta", "ratio", "wdiff" };
	const bool full = !pp_format_is_readable(sheet->options->format);

	if (full) {
		add_title(sheet, "event", 0);
		add_title(sheet, "baseline_period", 0);
	}
	add_title(sheet, "baseline", 0);
	for (size_t run = 1; run < sheet->comparison->runs; run++) {
		if (full) {
			add_title(sheet, "period", run);
			add_title(sheet, "percent", run);
		}
		add_title(sheet, computations[sheet->options->computation], run);
	}
	add_title(sheet, "status", 0);
	for (size_t i = 0; i < sheet->comparison->width; i++) {
		const char *name = sheet->comparison->keys.fields.items[i].field.name;

		add_title(sheet, strcmp(name, "period") ? name : "sample_period", 0);
	}
}

static void add_row(struct sheet *sheet, size_t row)
{
	const struct pp_comparison *comparison = sheet->comparison;
	const struct pp_weight *weights = pp_compared_row(comparison, sheet->event, row);
	const struct pp_cell blank = { .type = PP_CELL_BLANK };
	const bool full = !pp_format_is_readable(sheet->options->format);
	bool remains = false;

	if (full)
		pp_table_put(&sheet->table, pp_text_cell(sheet->event->name));
	for (size_t run = 0; run < comparison->runs; run++) {
		const bool present = weights[run].samples;

		remains |= run && present;
		if (full)
			pp_table_put(&sheet->table,
				     present ? pp_count_cell(weights[run].period) : blank);
		if (full && run)
			pp_table_put(
				&sheet->table,
				present ? pp_real_cell(PP_CELL_PERCENT, share_in(sheet, row, run))
					: blank);
		pp_table_put(&sheet->table, result_cell(sheet, row, run));
	}
	pp_table_put(&sheet->table, !weights[0].samples ? pp_text_cell("new")
				    : remains           ? blank
							: pp_text_cell("vanished"));
	for (size_t i = 0; i < comparison->width; i++)
		pp_table_add(&sheet->table,
			     pp_values_get(&comparison->values,
					   sheet->event->rows.list.items[row].keys[i]));
}

static bool is_heavy_enough(const struct sheet *sheet, size_t row)
{
	for (size_t run = 0; run < sheet->comparison->runs; run++)
		if (share_in(sheet, row, run) >= sheet->options->percent_limit)
			return true;
	return false;
}

/* Returns how many rows were left out. */
static size_t add_rows(struct sheet *sheet)
{
	const size_t count = sheet->event->rows.list.count;
	size_t *order = pp_alloc(count, sizeof(*order)), shown = 0;

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_rows, sheet);
	for (size_t i = 0; i < count && (!sheet->options->top || shown < sheet->options->top);
	     i++) {
		if (is_heavy_enough(sheet, order[i])) {
			add_row(sheet, order[i]);
			shown++;
		}
	}
	free(order);
	return count - shown;
}

static void write_heading(struct pp_buf *out, const struct sheet *sheet, size_t left_out)
{
	const enum pp_table_format format = sheet->options->format;

	pp_heading_begin(out, format);
	pp_buf_text(out, "event '");
	pp_heading_text(out, sheet->event->name, format);
	pp_buf_text(out, "', event counts");
	for (size_t run = 0; run < sheet->comparison->runs; run++)
		pp_buf_printf(out, "%s %" PRIu64, run ? "," : "", sheet->event->totals[run].period);
	pp_buf_byte(out, '\n');
	pp_heading_finish(out, left_out, format);
}

void pp_difference_write(struct pp_buf *out, const struct pp_comparison *comparison,
			 const struct pp_difference_options *options)
{
	const bool readable = pp_format_is_readable(options->format);
	struct sheet sheet = { comparison, options, .table.style = options->style };

	add_columns(&sheet);
	for (size_t i = 0; i < comparison->events.list.count; i++) {
		sheet.event = &comparison->events.list.items[i];

		const size_t left_out = add_rows(&sheet);

		if (readable) {
			pp_buf_fill(out, '\n', i > 0);
			write_heading(out, &sheet, left_out);
			pp_table_write(out, &sheet.table, options->format);
			sheet.table.cells.count = 0;
		}
	}
	if (!readable) {
		pp_table_write(out, &sheet.table, options->format);
	} else if (!comparison->events.list.count) {
		pp_heading_begin(out, options->format);
		pp_buf_text(out, "no samples\n");
	}
	pp_table_free(&sheet.table);
	pp_pool_free(&sheet.titles);
}
