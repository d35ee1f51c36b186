/* A gate's judgement as the comment for a pull request, in GitHub's and GitLab's Markdown. */
#include "analyze/report/causes.h"
#include "analyze/report/gate.h"
#include "analyze/report/heading.h"

enum {
	ROWS_SHOWN = 5,
	NOTES_SHOWN = 40,
};

/* The chief event comes first. */
static const struct pp_judged_event *event_at(const struct pp_judgement *judgement, size_t place)
{
	return &judgement->events
			.items[!place ? judgement->chief : place - (place <= judgement->chief)];
}

static void add_total(struct pp_buf *out, const struct pp_judged_event *judged)
{
	const struct pp_finding *total = pp_total_finding(judged);

	pp_heading_text(out, judged->event->name, PP_FORMAT_MARKDOWN);
	pp_buf_printf(out, " %+.2f%%", 100 * pp_finding_growth(total) / total->base_mean);
}

static void write_verdict(struct pp_buf *out, const struct pp_judgement *judgement)
{
	const char *lead = ": ";

	pp_buf_text(out, judgement->verdict == PP_VERDICT_REGRESSED ? "### Performance regression"
			 : judgement->verdict == PP_VERDICT_OK ? "### No performance regression"
							       : "### Performance not judged");
	for (size_t i = 0; !judgement->refused && i < judgement->events.count; i++) {
		if (!pp_compared_is_in_every_run(judgement->comparison,
						 event_at(judgement, i)->event) ||
		    pp_total_finding(event_at(judgement, i))->base_mean == 0)
			continue;
		pp_buf_text(out, lead);
		add_total(out, event_at(judgement, i));
		lead = ", ";
	}
	pp_buf_text(out, *lead == ',' ? " in total\n\n" : "\n\n");
	pp_heading_text(out, judgement->reason.text, PP_FORMAT_MARKDOWN);
	pp_buf_text(out, "\n\n");
}

/* Callers that only pass on the growth of a callee explain nothing further. */
static size_t count_shown(const struct pp_gate_report *report, const struct pp_judged_event *judged)
{
	const size_t most = PP_MIN(judged->explained.count,
				   report->top ? PP_MIN(report->top, ROWS_SHOWN) : ROWS_SHOWN);
	size_t count = most > 0;

	while (count < most && (!report->judgement->comparison->options.children ||
				judged->explained.items[count].cause.own_growth >=
					judged->explained.items[0].cause.own_growth / 100))
		count++;
	return count;
}

static void write_explanation(struct pp_buf *out, const struct pp_gate_report *report,
			      const struct pp_judged_event *judged)
{
	const size_t count = count_shown(report, judged);
	struct pp_table table = { 0 };

	pp_gate_add_columns(&table, report);
	pp_gate_add_row(&table, report, judged, judged->event->rows.list.count);
	for (size_t i = 0; i < count; i++)
		pp_gate_add_row(&table, report, judged, judged->explained.items[i].row);
	pp_table_write(out, &table, PP_FORMAT_MARKDOWN);
	pp_table_free(&table);
	pp_buf_byte(out, '\n');

	const size_t start = out->size;

	for (size_t i = 0; i < count; i++) {
		pp_buf_text(out, "- ");
		if (!pp_cause_is_repeated(judged, i) &&
		    pp_cause_write(out, &report->judgement->comparison->builds,
				   &judged->explained.items[i].cause, PP_FORMAT_MARKDOWN))
			pp_buf_byte(out, '\n');
		else
			out->size -= strlen("- ");
	}
	pp_buf_fill(out, '\n', out->size > start);
}

static void write_notes(struct pp_buf *out, const struct pp_notes *notes)
{
	struct pp_buf line = { 0 };
	size_t shown = 0;

	for (unsigned level = PP_LEVEL_LOSS + 1; level-- > 0;) {
		for (size_t i = 0; i < notes->list.count && shown < NOTES_SHOWN; i++) {
			if (notes->list.items[i].level != level)
				continue;
			line.size = 0;
			pp_note_format(&line, &notes->list.items[i]);
			pp_buf_text(out, "- ");
			pp_cell_write(out,
				      &(struct pp_cell){ pp_text_value(pp_buf_view(&line)),
							 .code = true },
				      PP_FORMAT_MARKDOWN);
			pp_buf_byte(out, '\n');
			shown++;
		}
	}
	if (shown < notes->list.count)
		pp_buf_printf(out, "- and %zu more\n", notes->list.count - shown);
	pp_buf_free(&line);
}

static void write_folded(struct pp_buf *out, const struct pp_gate_report *report,
			 const struct pp_notes *notes)
{
	const struct pp_judgement *judgement = report->judgement;
	size_t warnings = 0;

	for (size_t i = 0; i < notes->list.count; i++)
		warnings += notes->list.items[i].level > PP_LEVEL_INFO;
	pp_buf_text(out, "<details><summary>All rows and notes");
	if (warnings)
		pp_buf_printf(out, " (%zu warning%s)", warnings, warnings == 1 ? "" : "s");
	pp_buf_text(out, "</summary>\n\n");
	for (size_t i = 0; i < judgement->events.count; i++) {
		pp_gate_write_event(out, report, event_at(judgement, i));
		pp_buf_byte(out, '\n');
	}
	write_notes(out, notes);
	pp_buf_text(out, "\n</details>\n");
}

void pp_gate_write_comment(struct pp_buf *out, const struct pp_gate_report *report,
			   const struct pp_notes *notes)
{
	const struct pp_judgement *judgement = report->judgement;

	write_verdict(out, judgement);
	if (judgement->events.count && !judgement->refused)
		write_explanation(out, report, event_at(judgement, 0));
	write_folded(out, report, notes);
}
