#include "analyze/report/gate.h"

#include "analyze/report/causes.h"
#include "analyze/report/heading.h"

#include <math.h>

#define TOTAL "[total]"

enum {
	CAUSES_SHOWN = 10,
	COMMENT_NAME_BYTES = 12000, /* of a table; a comment may have 65,536 characters */
};

static struct pp_cell change_cell(double ratio)
{
	return isnan(ratio) ? (struct pp_cell){ .type = PP_CELL_BLANK }
			    : pp_real_cell(PP_CELL_CHANGE, 100 * (ratio - 1));
}

static struct pp_cell cost_cell(const struct pp_gate_report *report,
				const struct pp_compared_event *event, double mean)
{
	return pp_real_cell(pp_format_is_readable(report->format) &&
					    event->flags & PP_EVENT_NANOSECONDS
				    ? PP_CELL_DURATION
				    : PP_CELL_NUMBER,
			    mean);
}

void pp_gate_add_columns(struct pp_table *table, const struct pp_gate_report *report)
{
	static const char *const columns[] = { "event",  "verdict", "base", "new",
					       "change", "low",     "high" };
	const struct pp_comparison *comparison = report->judgement->comparison;

	table->style = report->style;
	for (size_t i = pp_format_is_readable(report->format); i < PP_COUNT(columns); i++)
		PP_VEC_PUSH(&table->columns, columns[i]);
	for (size_t i = 0; i < comparison->width; i++)
		PP_VEC_PUSH(&table->columns, comparison->keys.fields.items[i].field.name);
}

void pp_gate_add_row(struct pp_table *table, const struct pp_gate_report *report,
		     const struct pp_judged_event *judged, size_t row)
{
	static const char *const verdicts[] = { "improved", "ok", "minor", "unclear", "regressed" };
	const struct pp_comparison *comparison = report->judgement->comparison;
	const struct pp_finding *finding = &judged->findings[row];
	const struct pp_buckets *rows = &judged->event->rows;
	const bool is_total = row == rows->list.count;
	const bool excused = report->judgement->options.total_only && !is_total &&
			     finding->verdict == PP_VERDICT_REGRESSED;

	if (!pp_format_is_readable(report->format))
		pp_table_put(table, pp_text_cell(judged->event->name));
	pp_table_put(table, pp_text_cell(excused ? "grew" : verdicts[finding->verdict]));
	pp_table_put(table, cost_cell(report, judged->event, finding->base_mean));
	pp_table_put(table, cost_cell(report, judged->event, finding->new_mean));
	pp_table_put(table, finding->base_mean > 0
				    ? change_cell(finding->new_mean / finding->base_mean)
				    : (struct pp_cell){ .type = PP_CELL_NOT_APPLICABLE });
	pp_table_put(table, change_cell(finding->low));
	pp_table_put(table, change_cell(finding->high));
	for (size_t i = 0; i < rows->width; i++)
		pp_table_put(table, is_total ? pp_text_cell(TOTAL)
					     : (struct pp_cell){
						       pp_values_get(&comparison->values,
								     rows->list.items[row].keys[i]),
						       .code = true });
	for (size_t i = 0; report->format == PP_FORMAT_NDJSON && i < judged->explained.count; i++) {
		if (judged->explained.items[i].row == row) {
			pp_cause_write_json(&table->details, &comparison->builds,
					    &judged->explained.items[i].cause);
			pp_table_end_details(table);
		}
	}
}

/* The total comes last. People are spared the minor rows. Returns how many were left out. */
static size_t add_rows(struct pp_table *table, const struct pp_gate_report *report,
		       const struct pp_judged_event *judged)
{
	const size_t count = judged->event->rows.list.count;
	size_t shown = 0, bytes = 0;

	for (; shown < PP_MIN(count, report->top ? report->top : count); shown++) {
		const size_t first = table->cells.count;

		if ((judged->findings[judged->order[shown]].verdict == PP_VERDICT_MINOR &&
		     pp_format_is_readable(report->format)) ||
		    (report->format == PP_FORMAT_MARKDOWN && bytes > COMMENT_NAME_BYTES))
			break;
		pp_gate_add_row(table, report, judged, judged->order[shown]);
		for (size_t i = first; i < table->cells.count; i++)
			bytes += PP_MAX(table->cells.items[i].value.text.size, sizeof("+100.00%"));
	}
	pp_gate_add_row(table, report, judged, count);
	return count - shown;
}

void pp_gate_write_event(struct pp_buf *out, const struct pp_gate_report *report,
			 const struct pp_judged_event *judged)
{
	const struct pp_judgement *judgement = report->judgement;
	const size_t *runs = judgement->comparison->builds.runs;
	struct pp_table table = { 0 };

	pp_gate_add_columns(&table, report);

	const size_t left_out = add_rows(&table, report, judged);

	pp_heading_begin(out, report->format);
	pp_heading_text(out, judged->summary.text, report->format);
	pp_buf_byte(out, '\n');
	pp_heading_begin(out, report->format);
	pp_buf_printf(out, "mean %scost of %zu base and %zu new runs; ",
		      judgement->comparison->options.children ? "inclusive " : "", runs[PP_BASE],
		      runs[PP_NEW]);
	if (judgement->options.total_only)
		pp_buf_text(out, "only the total is judged\n");
	else
		pp_buf_printf(out, "a row under %g%% of the total is not judged\n",
			      judgement->options.least_share);
	pp_heading_finish(out, left_out, report->format);
	pp_table_write(out, &table, report->format);
	pp_table_free(&table);
}

static void write_causes(struct pp_buf *out, const struct pp_gate_report *report,
			 const struct pp_judged_event *judged)
{
	for (size_t i = 0; i < PP_MIN(judged->explained.count, CAUSES_SHOWN); i++) {
		const size_t start = out->size;

		pp_buf_text(out, "# why: ");
		if (!pp_cause_is_repeated(judged, i) &&
		    pp_cause_write(out, &report->judgement->comparison->builds,
				   &judged->explained.items[i].cause, report->format))
			pp_buf_byte(out, '\n');
		else
			out->size = start;
	}
}

void pp_gate_write(struct pp_buf *out, const struct pp_gate_report *report)
{
	const struct pp_judgement *judgement = report->judgement;
	struct pp_table table = { 0 };

	if (pp_format_is_readable(report->format)) {
		for (size_t i = 0; i < judgement->events.count; i++) {
			pp_buf_fill(out, '\n', i > 0);
			pp_gate_write_event(out, report, &judgement->events.items[i]);
			write_causes(out, report, &judgement->events.items[i]);
		}
		return;
	}
	pp_gate_add_columns(&table, report);
	for (size_t i = 0; i < judgement->events.count; i++)
		add_rows(&table, report, &judgement->events.items[i]);
	pp_table_write(out, &table, report->format);
	pp_table_free(&table);
}
