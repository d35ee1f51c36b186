#include "diff.h"

#include "analyze/aggregate/buckets.h"
#include "analyze/report/cell.h"
#include "cells.h"
#include "navigation.h"

#include <math.h>

bool baseline_scope_of(const struct browser *browser, struct pp_zoom *scope)
{
	const uint32_t thread = browser->scope.thread;

	*scope = browser->has_baseline_scope
			 ? browser->baseline_scope
			 : (struct pp_zoom){
				   .baseline = true,
				   .comm = thread ? browser->store->threads.items[thread].comm : 0,
				   .dso = browser->scope.dso,
				   .function = browser->scope.function
			   };
	scope->event = browser->scope.event;
	return browser->has_baseline_scope || browser->settings->baseline;
}

static uint64_t cost_in(const struct browser *browser, const struct pp_sums *sums,
			uint32_t function)
{
	if (function >= sums->functions.count)
		return 0;
	return browser->by_total ? sums->functions.items[function].total
				 : sums->functions.items[function].self;
}

/* A row's `weight` is its cost now, and its `self` that in the baseline. */
static double change_of(const struct browser *browser, const struct row *row)
{
	return pp_percent(row->weight, browser->sums.period) -
	       pp_percent(row->self, browser->baseline_sums.period);
}

static int compare_rows(const void *left, const void *right, void *browser)
{
	const struct row *a = left, *b = right;
	const double first = fabs(change_of(browser, a)), second = fabs(change_of(browser, b));

	return first != second ? PP_COMPARE(second, first) : PP_COMPARE(a->id, b->id);
}

/* Functions match by name. Modules that only one side has may be two builds of one program. */
static void match_functions(struct browser *browser)
{
	const uint32_t count = (uint32_t)browser->store->functions.count;
	struct pp_map sides = { 0 }, rows = { 0 };

	for (uint32_t i = 1; i < count; i++)
		*pp_map_at(&sides, function_of(browser, i)->dso, 0) |=
			(cost_in(browser, &browser->sums, i) ? 1u : 0) |
			(cost_in(browser, &browser->baseline_sums, i) ? 2u : 0);
	for (uint32_t i = 1; i < count; i++) {
		const struct pp_stored_function *function = function_of(browser, i);
		const uint64_t now = cost_in(browser, &browser->sums, i),
			       before = cost_in(browser, &browser->baseline_sums, i);

		if ((!now && !before) || (browser->search.size && !function_is_sought(browser, i)))
			continue;

		const bool by_module =
			browser->has_baseline_scope || pp_map_get(&sides, function->dso, 0) == 3;
		uint64_t *index = pp_map_at(&rows, function->name, by_module ? function->dso : 0);

		if (!*index) {
			PP_VEC_PUSH(&browser->rows, (struct row){ i, i });
			*index = browser->rows.count;
		}

		struct row *row = &browser->rows.items[*index - 1];

		row->function = now ? i : row->function;
		row->weight += now;
		row->self += before;
	}
	pp_map_free(&sides);
	pp_map_free(&rows);
}

static void make_rows(struct browser *browser)
{
	struct pp_zoom scope;

	if (!baseline_scope_of(browser, &scope)) {
		tell(browser,
		     "no baseline: press b to make one of what is shown, or give --baseline");
		return;
	}
	if (browser->baseline_stale)
		pp_sums_compute(&browser->baseline_sums, browser->store, scope, 1);
	browser->baseline_stale = false;
	if (!browser->baseline_sums.period) {
		tell(browser, "the baseline has no such samples");
		return;
	}
	match_functions(browser);
	if (browser->rows.count)
		qsort_r(browser->rows.items, browser->rows.count, sizeof(struct row), compare_rows,
			browser);
}

static void draw_heading(struct browser *browser, struct pen *pen)
{
	pen_printf(pen, STYLE_STRONG, "%*s%*s%*s%*s", PERCENT_WIDTH + 1, "baseline", PERCENT_WIDTH,
		   "now", PERCENT_WIDTH + 1, "change", METER_WIDTH + 2, "");
	draw_function_heading(browser, pen,
			      browser->by_total ? "function, by total" : "function, by self");
}

static void draw_row(struct browser *browser, struct pen *pen, const struct row *row)
{
	const double change = change_of(browser, row),
		     most = fabs(change_of(browser, browser->rows.items));
	const enum style style = fabs(change) < PP_WARM_PERCENT ? STYLE_PLAIN
				 : change > 0                   ? STYLE_HOT
								: STYLE_WARM;
	const long cells = most > 0 ? lround(fabs(change) / most * METER_WIDTH) : 0;

	pen_printf(pen, STYLE_PLAIN, row->self ? "%8.2f%%" : "      new",
		   pp_percent(row->self, browser->baseline_sums.period));
	pen_printf(pen, STYLE_PLAIN, row->weight ? "%7.2f%%" : "    gone",
		   pp_percent(row->weight, browser->sums.period));
	pen_printf(pen, style, "%+8.2f%% ", change);
	for (long cell = 0; cell <= METER_WIDTH; cell++)
		pen_text(pen, style,
			 cell < cells ? glyph(pen->screen, "█", change > 0 ? "+" : "-") : " ");
	draw_function(browser, pen, row->function);
}

static bool take_view_key(struct browser *browser, int key)
{
	if (key != 'o')
		return false;
	browser->by_total = !browser->by_total;
	browser->cursors[VIEW_DIFF] = 0;
	browser->rows_stale = true;
	return true;
}

const struct view diff_view = { "Diff",    "Enter calls|o self or total|b new baseline|/ search",
				make_rows, draw_heading,
				draw_row,  .take_key = take_view_key };
