/* One function between its callers and its callees. */
#include "cells.h"
#include "navigation.h"

enum kind {
	CALLER,
	SUBJECT,
	CALLEE,
};

static void add_neighbours(struct browser *browser, enum kind kind)
{
	struct pp_branches neighbours =
		pp_neighbours_of(browser->store, &browser->sums, browser->subject,
				 kind == CALLER ? PP_TO_CALLERS : PP_TO_CALLEES);

	PP_VEC_PUSH(&browser->rows, (struct row){ .kind = (int)kind,
						  .heading = true,
						  .index = (uint32_t)neighbours.list.count });
	/* The heaviest of each side are next to the function. */
	for (size_t i = 0; i < neighbours.list.count; i++) {
		const struct pp_branch *branch =
			&neighbours.list.items[kind == CALLER ? neighbours.list.count - 1 - i : i];

		PP_VEC_PUSH(&browser->rows,
			    (struct row){ (uint64_t)kind << 32 | branch->function, branch->function,
					  .weight = branch->weight, .kind = (int)kind });
	}
	pp_branches_free(&neighbours);
}

static void make_rows(struct browser *browser)
{
	const uint32_t subject = browser->subject;

	if (!subject)
		return;

	const struct pp_function_sums sums = browser->sums.functions.items[subject];
	const struct row own = { (uint64_t)SUBJECT << 32, subject, 0, sums.total, sums.self,
				 .kind = SUBJECT };

	add_neighbours(browser, CALLER);
	PP_VEC_PUSH(&browser->rows, (struct row){ .kind = SUBJECT, .heading = true });
	PP_VEC_PUSH(&browser->rows, own);
	add_neighbours(browser, CALLEE);
	if (!browser->cursors[VIEW_CALLS])
		browser->cursors[VIEW_CALLS] = own.id;
}

static void draw_heading(struct browser *browser, struct pen *pen)
{
	pen_printf(pen, STYLE_STRONG, "%*s%*s%*s", PERCENT_WIDTH, "total", PERCENT_WIDTH, "self",
		   METER_WIDTH + 4, "");
	draw_function_heading(browser, pen, "function");
}

static void draw_rule(struct pen *pen, const struct row *row)
{
	const char *dash = glyph(pen->screen, "─", "-");

	pen_printf(pen, STYLE_FAINT, " %s%s", dash, dash);
	if (row->kind != SUBJECT)
		pen_printf(pen, STYLE_FAINT, " %u %s%s ", row->index,
			   row->kind == CALLER ? "caller" : "callee", row->index == 1 ? "" : "s");
	for (int x = pen->x; x < pen->end - 1; x++)
		pen_text(pen, STYLE_FAINT, dash);
}

/* The meter shows the part of the function's own total. */
static void draw_row(struct browser *browser, struct pen *pen, const struct row *row)
{
	const uint64_t total = browser->sums.functions.items[browser->subject].total;

	if (row->heading) {
		draw_rule(pen, row);
		return;
	}
	draw_percent(pen, row->weight, browser->sums.period);
	draw_percent(pen, row->self, browser->sums.period);
	draw_meter(pen, row->kind == SUBJECT ? row->self : row->weight, row->weight, total);
	pen_printf(pen, STYLE_ACCENT, "%s ",
		   row->kind == SUBJECT ? glyph(pen->screen, "●", "*") : " ");
	draw_function(browser, pen, row->function);
}

const struct view calls_view = { "Calls", "Enter follow|Esc back|a annotate|f zoom|/ search",
				 make_rows, draw_heading, draw_row };
