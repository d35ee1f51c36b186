#include "analyze/report/difference.h"
#include "analyze/report/heading.h"

#include <math.h>

#define TOTAL "[total]"

struct sheet {
	const struct pp_comparison *comparison;
	const struct pp_difference_options *options;
	const struct pp_compared_event *event;
	struct pp_finding *findings; /* by row, then the total's */
	enum pp_verdict verdict;
	struct pp_table table;
};

/* A run without the event recorded something else, or nothing: it did not cost nothing. */
static bool is_in_every_run(const struct sheet *sheet)
{
	for (size_t run = 0; run < sheet->comparison->runs; run++)
		if (!sheet->event->totals[run].samples)
			return false;
	return true;
}

static bool is_exact(const struct pp_compared_event *event)
{
	return event->flags & PP_EVENT_EXACT && !(event->flags & PP_EVENT_NANOSECONDS);
}

static void judge_event(struct sheet *sheet)
{
	const struct pp_compared_event *event = sheet->event;
	uint64_t *costs = pp_alloc(event->weights.count, sizeof(*costs));
	const struct pp_gate_input input = {
		.costs = costs,
		.rows = event->rows.list.count,
		.base_runs = sheet->options->base_runs,
		.new_runs = sheet->comparison->runs - sheet->options->base_runs,
		.threshold = sheet->options->threshold / 100,
		.least_share = sheet->options->percent_limit / 100,
		.exact = is_exact(event),
	};

	for (size_t i = 0; i < event->weights.count; i++)
		costs[i] = event->weights.items[i].period;
	sheet->findings = pp_alloc(input.rows + 1, sizeof(*sheet->findings));
	sheet->verdict = pp_gate_verdict(&input, sheet->findings);
	if (!is_in_every_run(sheet)) {
		sheet->verdict = PP_VERDICT_UNCLEAR;
		for (size_t row = 0; row <= input.rows; row++)
			sheet->findings[row] =
				(struct pp_finding){ PP_VERDICT_UNCLEAR,
						     sheet->findings[row].base_mean,
						     sheet->findings[row].new_mean, NAN, NAN };
	}
	free(costs);
}

/* What calls for attention first, and in that the greatest change of cost. */
static int compare_rows(const void *left, const void *right, void *context)
{
	static const int places[] = { [PP_VERDICT_REGRESSED] = 0,
				      [PP_VERDICT_UNCLEAR] = 1,
				      [PP_VERDICT_IMPROVED] = 2,
				      [PP_VERDICT_OK] = 3,
				      [PP_VERDICT_MINOR] = 4 };
	const struct sheet *sheet = context;
	const struct pp_buckets *rows = &sheet->event->rows;
	const size_t a_row = *(const size_t *)left, b_row = *(const size_t *)right;
	const struct pp_finding *a = &sheet->findings[a_row], *b = &sheet->findings[b_row];
	int order = PP_COMPARE(places[a->verdict], places[b->verdict]);

	if (!order)
		order = PP_COMPARE(fabs(b->new_mean - b->base_mean),
				   fabs(a->new_mean - a->base_mean));
	return order ? order
		     : pp_values_compare(&sheet->comparison->values, rows->list.items[a_row].keys,
					 rows->list.items[b_row].keys, rows->width);
}

static struct pp_cell change_cell(double ratio)
{
	return isnan(ratio) ? (struct pp_cell){ .type = PP_CELL_BLANK }
			    : pp_real_cell(PP_CELL_CHANGE, 100 * (ratio - 1));
}

static struct pp_cell cost_cell(const struct sheet *sheet, double mean)
{
	const bool readable = pp_format_is_readable(sheet->options->format);

	return pp_real_cell(readable && sheet->event->flags & PP_EVENT_NANOSECONDS
				    ? PP_CELL_DURATION
				    : PP_CELL_NUMBER,
			    mean);
}

static void add_row(struct sheet *sheet, size_t row)
{
	static const char *const verdicts[] = { "improved", "ok", "minor", "unclear", "regressed" };
	const struct pp_finding *finding = &sheet->findings[row];
	const struct pp_buckets *rows = &sheet->event->rows;
	struct pp_table *table = &sheet->table;

	if (!pp_format_is_readable(sheet->options->format))
		pp_table_put(table, pp_text_cell(sheet->event->name));
	pp_table_put(table, pp_text_cell(verdicts[finding->verdict]));
	pp_table_put(table, cost_cell(sheet, finding->base_mean));
	pp_table_put(table, cost_cell(sheet, finding->new_mean));
	pp_table_put(table, finding->base_mean > 0
				    ? change_cell(finding->new_mean / finding->base_mean)
				    : (struct pp_cell){ .type = PP_CELL_NOT_APPLICABLE });
	pp_table_put(table, change_cell(finding->low));
	pp_table_put(table, change_cell(finding->high));
	for (size_t i = 0; i < rows->width; i++)
		pp_table_add(table, row < rows->list.count
					    ? pp_values_get(&sheet->comparison->values,
							    rows->list.items[row].keys[i])
					    : pp_text_value(pp_bytes_of(TOTAL)));
}

/* The total comes last. People are spared the minor rows. Returns how many were left out. */
static size_t add_rows(struct sheet *sheet)
{
	const size_t count = sheet->event->rows.list.count;
	const uint64_t top = sheet->options->top ? sheet->options->top : count;
	size_t *order = pp_alloc(count, sizeof(*order)), shown = 0;

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_rows, sheet);
	for (; shown < PP_MIN(count, top); shown++) {
		if (sheet->findings[order[shown]].verdict == PP_VERDICT_MINOR &&
		    pp_format_is_readable(sheet->options->format))
			break;
		add_row(sheet, order[shown]);
	}
	add_row(sheet, count);
	free(order);
	return count - shown;
}

static const char *why_unclear(const struct sheet *sheet)
{
	const size_t base_runs = sheet->options->base_runs;

	if (!is_in_every_run(sheet))
		return "some runs have no samples of it";
	if (!is_exact(sheet->event) && PP_MIN(base_runs, sheet->comparison->runs - base_runs) < 2)
		return "a sampled profile needs at least 2 runs a side, and better 8";
	return "the runs vary too much; give more runs, or longer ones";
}

static void describe(const struct sheet *sheet, struct pp_error *text)
{
	const size_t rows = sheet->event->rows.list.count;
	const char *name = sheet->event->name;
	size_t regressed = 0;

	for (size_t row = 0; row < rows; row++)
		regressed += sheet->findings[row].verdict == PP_VERDICT_REGRESSED;
	if (sheet->verdict == PP_VERDICT_UNCLEAR)
		pp_error_set(text, "too little data to judge '%s': %s", name, why_unclear(sheet));
	else if (sheet->verdict == PP_VERDICT_OK)
		pp_error_set(text, "no cost in '%s' is shown to have grown by more than %g%%", name,
			     sheet->options->threshold);
	else if (regressed)
		pp_error_set(text, "regression in '%s': %zu %s grew by more than %g%%", name,
			     regressed, regressed == 1 ? "row" : "rows", sheet->options->threshold);
	else
		pp_error_set(text, "regression in '%s': the total grew by more than %g%%", name,
			     sheet->options->threshold);
}

static void write_heading(struct pp_buf *out, const struct sheet *sheet, const char *summary,
			  size_t left_out)
{
	const struct pp_difference_options *options = sheet->options;

	pp_heading_begin(out, options->format);
	pp_heading_text(out, summary, options->format);
	pp_buf_byte(out, '\n');
	pp_heading_begin(out, options->format);
	pp_buf_printf(
		out,
		"mean cost of %zu base and %zu new runs; a row under %g%% of the total is not judged\n",
		options->base_runs, sheet->comparison->runs - options->base_runs,
		options->percent_limit);
	pp_heading_finish(out, left_out, options->format);
}

enum pp_verdict pp_gate_write(struct pp_buf *out, const struct pp_comparison *comparison,
			      const struct pp_difference_options *options, struct pp_error *reason)
{
	static const char *const columns[] = { "event",  "verdict", "base", "new",
					       "change", "low",     "high" };
	const bool readable = pp_format_is_readable(options->format);
	struct sheet sheet = { comparison, options, .table.style = options->style };
	enum pp_verdict worst = PP_VERDICT_UNCLEAR;

	pp_error_set(reason, "too little data to judge: there are no samples");
	for (size_t i = readable; i < PP_COUNT(columns); i++)
		PP_VEC_PUSH(&sheet.table.columns, columns[i]);
	for (size_t i = 0; i < comparison->width; i++)
		PP_VEC_PUSH(&sheet.table.columns, comparison->keys.fields.items[i].field.name);
	for (size_t i = 0; i < comparison->events.count; i++) {
		struct pp_error summary;

		sheet.event = &comparison->events.items[i];
		judge_event(&sheet);
		describe(&sheet, &summary);
		if (!i || sheet.verdict > worst) {
			worst = sheet.verdict;
			*reason = summary;
		}

		const size_t left_out = add_rows(&sheet);

		if (readable) {
			pp_buf_fill(out, '\n', i > 0);
			write_heading(out, &sheet, summary.text, left_out);
			pp_table_write(out, &sheet.table, options->format);
			sheet.table.cells.count = 0;
		}
		free(sheet.findings);
	}
	if (!readable)
		pp_table_write(out, &sheet.table, options->format);
	pp_table_free(&sheet.table);
	return worst;
}
