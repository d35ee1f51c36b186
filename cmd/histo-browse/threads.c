/* Each thread's activity over time, in which a range can be chosen. */
#include "cells.h"
#include "navigation.h"

enum {
	LONG_STEP = 10
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->weight != b->weight ? PP_COMPARE(b->weight, a->weight) : PP_COMPARE(a->id, b->id);
}

/* `self` is the peak of the busiest thread, so that all are drawn to one scale. */
static void make_rows(struct browser *browser)
{
	const struct pp_sums *sums = &browser->sums;
	uint64_t peak = 0;

	for (uint32_t i = 1; i < sums->threads.count; i++)
		peak = PP_MAX(peak, activity_peak(sums, sums->threads.items[i].activity));
	for (uint32_t i = 1; i < sums->threads.count; i++)
		if (sums->threads.items[i].samples || sums->threads.items[i].activity)
			PP_VEC_PUSH(&browser->rows,
				    (struct row){ i, .weight = sums->threads.items[i].period,
						  .self = peak, .index = i });
	PP_VEC_SORT(&browser->rows, compare_rows);
	browser->bin = PP_MIN(browser->bin, (int)sums->bins - 1);
	browser->first_bin = PP_MIN(browser->first_bin, (int)sums->bins - 1);
}

static struct pp_time_window chosen_times(const struct browser *browser)
{
	const int first = browser->first_bin < 0 ? browser->bin : browser->first_bin;

	return pp_sums_bin_times(&browser->sums, (size_t)PP_MIN(first, browser->bin),
				 (size_t)PP_MAX(first, browser->bin));
}

static bool has_time(const struct browser *browser)
{
	return browser->sums.threads.items[0].activity;
}

static void draw_heading(struct browser *browser, struct pen *pen)
{
	const struct pp_time_window times = chosen_times(browser);
	struct pp_buf text = { 0 };

	pen_printf(pen, STYLE_STRONG, "%*s%8s %-*s", PERCENT_WIDTH, "share", "tid",
		   STRIP_LEFT - PERCENT_WIDTH - 9, "thread");
	pp_buf_byte(&text, '+');
	add_duration(&text, times.start - browser->sums.extent.start);
	pp_buf_text(&text, " to +");
	add_duration(&text, times.end + 1 - browser->sums.extent.start);
	pen_text(pen, has_time(browser) ? STYLE_ACCENT : STYLE_FAINT,
		 has_time(browser) ? pp_buf_c_string(&text) : "the records have no time");
	pp_buf_free(&text);
}

static const char *comm_of(const struct browser *browser, const struct row *row)
{
	return pp_store_text(browser->store, browser->store->threads.items[row->index].comm);
}

static bool matches(struct browser *browser, const struct row *row)
{
	return is_sought(browser, comm_of(browser, row));
}

static void draw_row(struct browser *browser, struct pen *pen, const struct row *row)
{
	const enum style style = matches(browser, row)                 ? STYLE_MATCH
				 : browser->scope.thread == row->index ? STYLE_ACCENT
								       : STYLE_PLAIN;
	uint64_t whole = 0;

	for (size_t i = 0; i < browser->rows.count; i++)
		whole += browser->rows.items[i].weight;
	draw_percent(pen, row->weight, whole);
	pen_printf(pen, STYLE_FAINT, "%8d ", browser->store->threads.items[row->index].tid);
	pen_name(pen, style, comm_of(browser, row), STRIP_LEFT - pen->x - 1);
	*pen = pen_at(pen->screen, pen->y, STRIP_LEFT, pen->end, STYLE_PLAIN);
	draw_activity(browser, pen, browser->sums.threads.items[row->index].activity, row->self);
}

static void describe(struct browser *browser, struct pen *pen, const struct row *row)
{
	const struct pp_stored_thread *thread = &browser->store->threads.items[row->index];
	struct pp_buf count = { 0 };

	add_count(&count, browser->sums.threads.items[row->index].samples);
	pen_text(pen, STYLE_STRONG, comm_of(browser, row));
	pen_printf(pen, STYLE_FAINT, "  pid %d  tid %d  samples %s", thread->pid, thread->tid,
		   pp_buf_c_string(&count));
	pp_buf_free(&count);
}

static void mark_time(struct browser *browser)
{
	struct pp_zoom scope = browser->scope;

	if (!has_time(browser)) {
		tell(browser, "the records have no time");
	} else if (browser->first_bin < 0) {
		browser->first_bin = browser->bin;
		tell(browser, "move to the other end of the range, and press Space again");
	} else {
		scope.windowed = true;
		scope.window = chosen_times(browser);
		browser->first_bin = -1;
		zoom(browser, scope);
	}
}

static bool take_view_key(struct browser *browser, int key)
{
	const int step = key == PRESSED_LEFT    ? -1
			 : key == PRESSED_RIGHT ? 1
			 : key == '<'           ? -LONG_STEP
			 : key == '>'           ? LONG_STEP
						: 0;
	struct pp_zoom scope = browser->scope;

	if (step) {
		browser->bin = PP_MAX(PP_MIN(browser->bin + step, (int)browser->sums.bins - 1), 0);
	} else if (key == ' ' || (key == '\n' && browser->first_bin >= 0)) {
		mark_time(browser);
	} else if (key == PRESSED_ESCAPE && browser->first_bin >= 0) {
		browser->first_bin = -1;
	} else if ((key == '\n' || key == 't') && selected_row(browser)) {
		scope.thread = scope.thread == selected_row(browser)->index
				       ? 0
				       : selected_row(browser)->index;
		zoom(browser, scope);
	} else {
		return false;
	}
	return true;
}

const struct view threads_view = {
	"Threads",     "Arrows move|Space mark a range|Enter zoom to thread",
	make_rows,     draw_heading,
	draw_row,      NULL,
	take_view_key, matches,
	describe
};
