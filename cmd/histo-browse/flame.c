/* The flame graph, with its root at the top. Its rows are its frames, in the order of a walk. */
#include "analyze/aggregate/buckets.h"
#include "cells.h"
#include "navigation.h"

#include <math.h>

enum {
	NAME_WIDTH_MIN = 3 /* fewer letters are only clutter */
};

struct span {
	double x, width;
};

static void add_frames(struct browser *browser, const struct pp_branch *parent, struct row above,
		       struct span span)
{
	struct pp_branches branches =
		pp_branches_from(browser->store, &browser->sums, parent, PP_TO_CALLEES);
	const bool on_the_way = above.depth < browser->focus.count;

	for (size_t i = 0; i < branches.list.count && above.depth < DEPTH_MAX; i++) {
		const struct pp_branch *branch = &branches.list.items[i];
		const double share = on_the_way ? 1 : (double)branch->weight / (double)above.weight;
		const struct span own = { span.x, span.width * share };
		const struct row row = {
			child_id(above.id, branch->function),
			branch->function,
			above.depth + 1,
			branch->weight,
			branch->self,
			.x = (int)lround(own.x),
			.width = (int)(lround(own.x + own.width) - lround(own.x)),
		};

		if (on_the_way && branch->function != browser->focus.items[above.depth])
			continue;
		if (own.width < 1)
			break;
		PP_VEC_PUSH(&browser->rows, row);
		add_frames(browser, branch, row, own);
		span.x += own.width;
	}
	pp_branches_free(&branches);
}

static void make_rows(struct browser *browser)
{
	const struct row all = { 1, .weight = browser->sums.period,
				 .width = browser->screen.width };

	if (!all.weight)
		return;
	PP_VEC_PUSH(&browser->rows, all);
	add_frames(browser, NULL, all, (struct span){ 0, all.width });
}

static enum style style_of(struct browser *browser, const struct row *row)
{
	const struct pp_stored_function *function = function_of(browser, row->function);
	const char *name = pp_store_text(browser->store, function->name);

	if (row == selected_row(browser))
		return STYLE_TAB;
	if (function_is_sought(browser, row->function))
		return STYLE_MATCH;
	if (!row->depth || row->depth < browser->focus.count)
		return STYLE_FRAME_OUTER;
	if (function->kernel || function->inlined)
		return function->kernel ? STYLE_FRAME_KERNEL : STYLE_FRAME_INLINED;
	return STYLE_FRAME +
	       (unsigned int)(pp_hash_bytes(pp_bytes_of(name)) % (STYLE_END - STYLE_FRAME));
}

static void draw_frame(struct browser *browser, const struct row *row, int y)
{
	const enum style style = style_of(browser, row);
	struct pen pen = pen_at(&browser->screen, y, row->x, row->x + row->width, style);
	const uint32_t name = function_of(browser, row->function)->plain_name;

	pen_text(&pen, style, glyph(pen.screen, "▏", "|"));
	if (row->width > NAME_WIDTH_MIN)
		pen_name(&pen, style, row->depth ? pp_store_text(browser->store, name) : "all",
			 row->width - 1);
}

static void draw_body(struct browser *browser)
{
	const size_t height = (size_t)body_height(browser), depth = selected_row(browser)->depth;
	const size_t ahead = height / 2;

	browser->top = PP_MIN(browser->top, depth);
	if (depth + ahead >= browser->top + height)
		browser->top = depth + ahead + 1 - height;
	for (size_t i = 0; i < browser->rows.count; i++) {
		const struct row *row = &browser->rows.items[i];

		if (row->depth >= browser->top && row->depth < browser->top + height)
			draw_frame(browser, row, BODY_TOP + (int)(row->depth - browser->top));
	}
}

static void draw_heading(struct browser *browser, struct pen *pen)
{
	const struct row *row = selected_row(browser);

	pen_printf(pen, STYLE_STRONG, " total %.2f%%   self %.2f%%   depth %u",
		   pp_percent(row->weight, browser->sums.period),
		   pp_percent(row->self, browser->sums.period), row->depth);
}

/* The nearest frame in that direction that has this depth, or SIZE_MAX. */
static size_t next_at_depth(const struct browser *browser, size_t from, bool forward,
			    uint32_t depth)
{
	for (size_t i = from; forward ? ++i < browser->rows.count : i-- > 0;)
		if (browser->rows.items[i].depth == depth)
			return i;
	return SIZE_MAX;
}

static void focus_on_selected(struct browser *browser)
{
	size_t index = browser->cursor;

	browser->focus.count = 0;
	PP_VEC_EXTEND(&browser->focus, selected_row(browser)->depth);
	for (uint32_t depth = selected_row(browser)->depth; depth; depth--) {
		browser->focus.items[depth - 1] = browser->rows.items[index].function;
		index = next_at_depth(browser, index, false, depth - 1);
	}
	browser->rows_stale = true;
}

static bool take_view_key(struct browser *browser, int key)
{
	const struct row *row = selected_row(browser);
	const size_t cursor = browser->cursor;

	if (!row)
		return false;
	if (key == PRESSED_ESCAPE && browser->focus.count) {
		browser->focus.count = 0;
		browser->rows_stale = true;
	} else if (key == '\n') {
		focus_on_selected(browser);
	} else if (key == PRESSED_LEFT || key == PRESSED_RIGHT) {
		select_row(browser,
			   next_at_depth(browser, cursor, key == PRESSED_RIGHT, row->depth));
	} else if (key == PRESSED_UP) {
		select_row(browser, next_at_depth(browser, cursor, false, row->depth - 1));
	} else if (key != PRESSED_DOWN) {
		return false;
	} else if (cursor + 1 < browser->rows.count && row[1].depth > row->depth) {
		select_row(browser, cursor + 1);
	}
	return true;
}

const struct view flame_view = { "Flame",
				 "Enter widen|Esc back|2 calls|a annotate|/ search",
				 make_rows,
				 draw_heading,
				 .draw_body = draw_body,
				 .take_key = take_view_key };
