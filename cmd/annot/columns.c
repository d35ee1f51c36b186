#include "columns.h"

#include "base/escape.h"

/* perf's thresholds, in percent. */
#define HOT 5.0
#define WARM 0.5

static size_t digits(uint64_t value)
{
	return value < 10 ? 1 : 1 + digits(value / 10);
}

static void add(struct columns *columns, enum column_kind kind, size_t event, const char *title,
		size_t width)
{
	columns->text.size = 0;
	pp_escape_text(&columns->text, pp_bytes_of(title));
	width = PP_MAX(width, pp_text_width(pp_buf_view(&columns->text)));
	PP_VEC_PUSH(&columns->list, (struct column){ kind, event, title, width + 2 });
}

static bool has_inlined_cost(const struct pp_listing *listing, size_t event)
{
	for (size_t i = 0; i < listing->lines.count; i++)
		if (listing->lines.items[i].inlined[event].samples)
			return true;
	return false;
}

void columns_init(struct columns *columns, const struct pen *pen, const struct pp_listing *listing)
{
	static const char *const measures[] = { "Percent", "Samples", "Period" };
	const struct report *report = pen->report;
	const struct pp_code_profile *profile = report->profile;
	uint64_t most = 0;

	*columns = (struct columns){ pen, listing };
	for (size_t event = 0; event < profile->events.count; event++) {
		const struct pp_cost *total = &listing->function->costs[event];
		const size_t width = report->measure == MEASURE_PERCENT   ? strlen("100.00")
				     : report->measure == MEASURE_SAMPLES ? digits(total->samples)
									  : digits(total->period);

		add(columns, COLUMN_COST, event,
		    profile->events.count > 1 ? profile->events.items[event].name
					      : measures[report->measure],
		    width);
		if (report->view == VIEW_SOURCE && has_inlined_cost(listing, event))
			add(columns, COLUMN_INLINED, event, "Inlined", width);
		if (total->timed)
			add(columns, COLUMN_LATENCY, event, "Latency", strlen("99999.9"));
	}
	for (size_t i = 0; i < listing->insns.count; i++)
		most = PP_MAX(most, listing->insns.items[i].tally.executed);
	if (most)
		add(columns, COLUMN_EXECUTED, 0,
		    profile->flow == PP_FLOW_EXACT ? "Executed" : "Seen", digits(most));
	if (most && report->view != VIEW_SOURCE)
		add(columns, COLUMN_TAKEN, 0, "Taken", strlen("100.0%"));
}

void columns_deinit(struct columns *columns)
{
	PP_VEC_FREE(&columns->list);
	pp_buf_free(&columns->text);
}

/* Draws columns->text, aligned to the right. */
static void draw_cell(struct columns *columns, const struct column *column, enum style style)
{
	struct pp_buf *text = &columns->text;
	const size_t size = text->size, width = pp_text_width(pp_buf_view(text));
	const size_t padding = width < column->width ? column->width - width : 1;

	pp_buf_fill(text, ' ', padding);
	columns->pen->span(columns->pen, STYLE_PLAIN,
			   (struct pp_bytes){ text->data + size, padding }, (struct anchor){ 0 });
	if (size)
		columns->pen->span(columns->pen, style, (struct pp_bytes){ text->data, size },
				   (struct anchor){ 0 });
}

void draw_column_titles(struct columns *columns)
{
	for (size_t i = 0; i < columns->list.count; i++) {
		columns->text.size = 0;
		pp_escape_text(&columns->text, pp_bytes_of(columns->list.items[i].title));
		draw_cell(columns, &columns->list.items[i], STYLE_TITLE);
	}
}

static enum style format_cost(struct columns *columns, const struct pp_cost *costs, size_t event)
{
	const struct report *report = columns->pen->report;

	if (!costs || !costs[event].samples)
		return STYLE_PLAIN;

	const double percent = cost_percent(report, columns->listing, costs, event);

	if (report->measure == MEASURE_PERCENT)
		pp_buf_printf(&columns->text, "%.2f", percent);
	else
		pp_buf_decimal(&columns->text, report->measure == MEASURE_SAMPLES
						       ? costs[event].samples
						       : costs[event].period);
	return percent >= HOT ? STYLE_HOT : percent >= WARM ? STYLE_WARM : STYLE_PLAIN;
}

static enum style format_figure(struct columns *columns, const struct column *column,
				struct figures figures)
{
	const struct pp_listed_tally *tally = figures.tally;
	const struct pp_cost *cost = &tally->costs[column->event];

	switch (column->kind) {
	case COLUMN_COST:
		return format_cost(columns, tally->costs, column->event);
	case COLUMN_INLINED:
		format_cost(columns, figures.inlined, column->event);
		return STYLE_FAINT;
	case COLUMN_LATENCY:
		if (cost->timed)
			pp_buf_printf(&columns->text, "%.1f",
				      (double)cost->latency / (double)cost->timed);
		break;
	case COLUMN_EXECUTED:
		if (tally->executed)
			pp_buf_decimal(&columns->text, tally->executed);
		break;
	case COLUMN_TAKEN:
		if (figures.conditional && tally->executed)
			pp_buf_printf(&columns->text, "%.1f%%",
				      percent_of(tally->taken, tally->executed));
		break;
	}
	return STYLE_PLAIN;
}

void draw_figures(struct columns *columns, struct figures figures)
{
	for (size_t i = 0; i < columns->list.count; i++) {
		const struct column *column = &columns->list.items[i];

		columns->text.size = 0;
		draw_cell(columns, column,
			  figures.tally ? format_figure(columns, column, figures) : STYLE_PLAIN);
	}
}
