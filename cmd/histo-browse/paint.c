#include "paint.h"

#include "analyze/report/terminal.h"
#include "base/escape.h"
#include "cells.h"

enum {
	WIDTH_MIN = 40,
	HEIGHT_MIN = BODY_TOP + BODY_BOTTOM + 2,
	TAB_NAMES_WIDTH = 80,
};

static struct pen line_pen(struct browser *browser, int y, enum style ground)
{
	return pen_at(&browser->screen, y, 0, browser->screen.width, ground);
}

/* Ends the pen's stretch before the text. */
static void draw_at_right(struct pen *pen, enum style style, const char *text)
{
	const int x = PP_MAX(pen->end - (int)strlen(text) - 1, pen->x);
	struct pen right = pen_at(pen->screen, pen->y, x, pen->end, pen->ground);

	pen_text(&right, style, text);
	pen->end = x - 1;
}

static void draw_zoom(struct browser *browser, struct pen *pen, const char *prefix, uint32_t name)
{
	if (!name)
		return;
	pen_printf(pen, STYLE_BAR, "  %s %s", glyph(pen->screen, "›", ">"), prefix);
	pen_text(pen, STYLE_BAR_NAME, pp_store_text(browser->store, name));
}

static void draw_title(struct browser *browser)
{
	const struct pp_store *store = browser->store;
	const struct pp_zoom *scope = &browser->scope;
	struct pen pen = line_pen(browser, 0, STYLE_BAR);
	struct pp_buf text = { 0 };
	size_t events = 0;

	for (size_t i = 0; i < store->events.count; i++)
		events += store->events.items[i].shown;
	if (browser->frozen || browser->loader->running)
		draw_at_right(&pen, STYLE_BAR_NAME, browser->frozen ? "paused" : "reading");
	if (!events) {
		pen_text(&pen, STYLE_BAR, " waiting for samples");
		return;
	}
	pen_printf(&pen, STYLE_BAR_NAME, " %s",
		   pp_store_text(store, store->events.items[scope->event].name));
	if (events > 1)
		pp_buf_printf(&text, " (Tab: %zu more)", events - 1);
	pp_buf_text(&text, "  ");
	add_count(&text, browser->sums.samples);
	pp_buf_text(&text, browser->sums.samples == 1 ? " sample" : " samples");
	if (store->events.items[scope->event].is_time) {
		pp_buf_text(&text, ", ");
		add_duration(&text, browser->sums.period);
	}
	pen_text(&pen, STYLE_BAR, pp_buf_c_string(&text));
	draw_zoom(browser, &pen, "thread ", store->threads.items[scope->thread].comm);
	draw_zoom(browser, &pen, "in ", scope->dso);
	draw_zoom(browser, &pen, "under ", scope->function);
	pp_buf_free(&text);
}

static void draw_tabs(struct browser *browser)
{
	struct pen pen = line_pen(browser, 1, STYLE_PLAIN);

	for (enum view_kind view = 0; view < VIEW_END; view++) {
		const bool chosen = view == browser->view;

		pen_printf(&pen, chosen ? STYLE_TAB : STYLE_ACCENT, " %d", view + 1);
		if (chosen || browser->screen.width >= TAB_NAMES_WIDTH)
			pen_printf(&pen, chosen ? STYLE_TAB : STYLE_PLAIN, " %s ",
				   view_of(view)->name);
	}
}

static void draw_strip(struct browser *browser)
{
	const struct pp_sums *sums = &browser->sums;
	const struct pp_time_window window = browser->scope.window;
	const uint64_t *activity = sums->threads.items[0].activity;
	struct pen pen = line_pen(browser, 2, STYLE_PLAIN);
	struct pp_buf text = { 0 };

	if (!activity)
		return;
	pp_buf_text(&text, browser->scope.windowed ? " +" : " activity over ");
	if (browser->scope.windowed) {
		add_duration(&text, window.start - PP_MIN(sums->extent.start, window.start));
		pp_buf_text(&text, " to +");
	}
	add_duration(&text, (browser->scope.windowed ? window.end + 1 : sums->extent.end) -
				    sums->extent.start);
	pen_name(&pen, browser->scope.windowed ? STYLE_ACCENT : STYLE_FAINT, pp_buf_c_string(&text),
		 STRIP_LEFT);
	draw_activity(browser, &pen, activity, activity_peak(sums, activity));
	pp_buf_free(&text);
}

/* A cursor that has jumped out of sight lands in the middle. */
static void scroll_to_cursor(struct browser *browser)
{
	const size_t height = (size_t)body_height(browser), cursor = browser->cursor;
	const size_t above =
		cursor - (cursor && browser->rows.items[cursor - 1].heading && height > 1);

	if (above + 2 < browser->top || cursor > browser->top + height + 1)
		browser->top = cursor - PP_MIN(cursor, height / 2);
	browser->top = PP_MIN(browser->top, above);
	if (cursor >= browser->top + height)
		browser->top = cursor + 1 - height;
	browser->top =
		PP_MIN(browser->top, browser->rows.count - PP_MIN(browser->rows.count, height));
}

static void draw_view(struct browser *browser)
{
	const struct view *view = view_of(browser->view);
	struct pen pen = line_pen(browser, BODY_TOP - 1, STYLE_HEADING);

	if (!browser->rows.count) {
		pen = line_pen(browser, BODY_TOP, STYLE_PLAIN);
		pen_text(&pen, STYLE_FAINT, "  nothing to show");
		return;
	}
	view->draw_heading(browser, &pen);
	if (view->draw_body) {
		view->draw_body(browser);
		return;
	}
	scroll_to_cursor(browser);
	for (int y = 0; y < body_height(browser) && browser->top + (size_t)y < browser->rows.count;
	     y++) {
		const size_t index = browser->top + (size_t)y;

		pen = line_pen(browser, BODY_TOP + y,
			       index == browser->cursor ? STYLE_SELECTED : STYLE_PLAIN);
		view->draw_row(browser, &pen, &browser->rows.items[index]);
	}
}

/* Long lines are folded, at a space if there is one. */
static void draw_page(struct browser *browser)
{
	const size_t width = (size_t)browser->screen.width - 2,
		     height = (size_t)browser->screen.height - 3;
	const char *rest = pp_buf_c_string(&browser->page);
	size_t line = 0;

	for (; *rest; line++) {
		const struct pp_bytes whole = { (const uint8_t *)rest, strcspn(rest, "\n") };
		size_t size = pp_clip(whole, width).size;
		const char *space = size < whole.size ? memrchr(rest, ' ', size) : NULL;

		size = space && space > rest ? (size_t)(space + 1 - rest) : size;
		if (line >= browser->page_top && line < browser->page_top + height) {
			struct pen pen =
				line_pen(browser, 2 + (int)(line - browser->page_top), STYLE_PLAIN);
			char *text = pp_strndup(rest, size);

			pen_printf(&pen, line ? STYLE_PLAIN : STYLE_STRONG, " %s", text);
			free(text);
		}
		rest += size + (rest[size] == '\n');
	}
	browser->page_lines = line;
}

static void draw_details(struct browser *browser)
{
	const struct view *view = view_of(browser->view);
	const struct row *row = selected_row(browser);
	const size_t notes = browser->loader->notes.list.count;
	struct pen pen = line_pen(browser, browser->screen.height - 2, STYLE_PLAIN);

	if (browser->loader->status || pp_notes_have_loss(&browser->loader->notes)) {
		draw_at_right(&pen, STYLE_HOT,
			      browser->loader->status ? "w: input incomplete" : "w: data lost");
	} else if (notes) {
		char *text = pp_format("w: %zu note%s", notes, notes == 1 ? "" : "s");

		draw_at_right(&pen, STYLE_WARNING, text);
		free(text);
	}
	pen_text(&pen, STYLE_PLAIN, " ");
	if (row && view->describe)
		view->describe(browser, &pen, row);
	else if (row && row->function)
		pen_name(&pen, STYLE_STRONG, pp_store_function_name(browser->store, row->function),
			 pen.end - pen.x);
}

/* Hints have bars between them, and begin with their key. */
static void draw_hints(struct pen *pen, const char *hints)
{
	while (*hints) {
		const int length = (int)strcspn(hints, "|"), key = (int)strcspn(hints, " ");

		if (pen->x + length + 2 > pen->end)
			return;
		pen_printf(pen, STYLE_BAR_NAME, " %.*s", key, hints);
		pen_printf(pen, STYLE_BAR, "%.*s ", length - key, hints + key);
		hints += length + (hints[length] == '|');
	}
}

static void draw_last_line(struct browser *browser)
{
	struct pen pen = line_pen(browser, browser->screen.height - 1, STYLE_BAR);

	if (browser->page.size) {
		draw_hints(&pen, "Esc close|Down scroll");
	} else if (browser->typing) {
		pen_printf(&pen, STYLE_BAR_NAME, " /%s_", pp_buf_c_string(&browser->search));
	} else if (browser->message.size) {
		pen_printf(&pen, STYLE_BAR_NAME, " %s", pp_buf_c_string(&browser->message));
	} else {
		draw_at_right(&pen, STYLE_BAR, "p pipeline  ? help");
		if (browser->search.size)
			pen_printf(&pen, STYLE_MATCH, " /%s ", pp_buf_c_string(&browser->search));
		draw_hints(&pen, browser->search.size ? "n next|Esc clear"
						      : view_of(browser->view)->hints);
	}
}

void paint(struct browser *browser)
{
	struct screen *screen = &browser->screen;

	screen_begin(screen);
	if (screen->width < WIDTH_MIN || screen->height < HEIGHT_MIN) {
		struct pen pen = line_pen(browser, 0, STYLE_PLAIN);

		pen_text(&pen, STYLE_PLAIN, "too small; q quits");
		return;
	}
	draw_title(browser);
	if (browser->page.size) {
		draw_page(browser);
	} else {
		draw_tabs(browser);
		draw_strip(browser);
		draw_view(browser);
		draw_details(browser);
	}
	draw_last_line(browser);
}
