#include "cells.h"

#include "analyze/aggregate/buckets.h"
#include "analyze/report/cell.h"
#include "navigation.h"

#include <math.h>

enum {
	EIGHTHS = 8,
	MODULE_WIDTH_MAX = 28,
	NARROW = 60, /* on a narrower screen, modules are left out */
};

static enum style heat_of(double percent)
{
	return percent >= PP_HOT_PERCENT    ? STYLE_HOT
	       : percent >= PP_WARM_PERCENT ? STYLE_WARM
					    : STYLE_PLAIN;
}

void draw_percent(struct pen *pen, uint64_t part, uint64_t whole)
{
	const double percent = pp_percent(part, whole);

	if (part)
		pen_printf(pen, heat_of(percent), "%*.2f%%", PERCENT_WIDTH - 1, percent);
	else
		pen_printf(pen, STYLE_PLAIN, "%*s", PERCENT_WIDTH, "");
}

void draw_meter(struct pen *pen, uint64_t self, uint64_t total, uint64_t whole)
{
	static const char *const blocks[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	const long solid = lround(pp_percent(self, whole) * METER_WIDTH * EIGHTHS / 100);
	const long shaded = lround(pp_percent(total, whole) * METER_WIDTH / 100);

	pen_text(pen, STYLE_PLAIN, " ");
	for (long cell = 0; cell < METER_WIDTH; cell++) {
		const long filled = PP_MIN(solid - cell * EIGHTHS, EIGHTHS);
		const bool shade_follows =
			cell + 1 < shaded; /* a part of a block would leave a gap */

		if (filled >= (shade_follows ? EIGHTHS / 2 : 1))
			pen_text(pen, STYLE_METER,
				 glyph(pen->screen, blocks[shade_follows ? EIGHTHS : filled], "#"));
		else
			pen_text(pen, STYLE_FAINT,
				 cell < shaded ? glyph(pen->screen, "░", ".") : " ");
	}
	pen_text(pen, STYLE_PLAIN, " ");
}

static int module_width(const struct screen *screen)
{
	return screen->width < NARROW ? 0 : PP_MIN(screen->width / 4 - 7, MODULE_WIDTH_MAX);
}

void draw_function(struct browser *browser, struct pen *pen, uint32_t id)
{
	const struct pp_stored_function *function = function_of(browser, id);
	const int right = module_width(pen->screen);
	const enum style style = function_is_sought(browser, id) ? STYLE_MATCH
				 : function->kernel              ? STYLE_KERNEL
				 : function->inlined             ? STYLE_SOURCE
								 : STYLE_PLAIN;

	pen_name(pen, style, pp_store_text(browser->store, function->name),
		 pen->end - pen->x - right - 1);
	pen_text(pen, STYLE_PLAIN, " ");
	pen_name(pen, STYLE_FAINT, pp_store_text(browser->store, function->dso), right);
}

void draw_function_heading(struct browser *browser, struct pen *pen, const char *title)
{
	const int right = module_width(&browser->screen);

	pen_name(pen, STYLE_STRONG, title, pen->end - pen->x - right);
	pen_name(pen, STYLE_STRONG, "module", right);
}

uint64_t activity_peak(const struct pp_sums *sums, const uint64_t *activity)
{
	uint64_t peak = 0;

	for (size_t bin = 0; activity && bin < sums->bins; bin++)
		peak = PP_MAX(peak, activity[bin]);
	return peak;
}

static enum style style_of_bin(const struct browser *browser, int bin)
{
	const struct pp_time_window times =
		pp_sums_bin_times(&browser->sums, (size_t)bin, (size_t)bin);
	const struct pp_time_window window = browser->scope.window;
	const int first = browser->first_bin < 0 ? browser->bin : browser->first_bin;

	if (browser->view == VIEW_THREADS && bin >= PP_MIN(first, browser->bin) &&
	    bin <= PP_MAX(first, browser->bin))
		return STYLE_TAB;
	return !browser->scope.windowed || (times.end >= window.start && times.start <= window.end)
		       ? STYLE_ACCENT
		       : STYLE_FAINT;
}

void draw_activity(struct browser *browser, struct pen *pen, const uint64_t *activity,
		   uint64_t peak)
{
	static const char *const levels[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇" },
				 *const plain[] = { " ", ".", ".", ":", ":", "|", "|", "#" };
	const size_t highest = PP_COUNT(levels) - 1;

	for (size_t bin = 0; activity && bin < browser->sums.bins; bin++) {
		const size_t level =
			(size_t)ceil(pp_percent(activity[bin], peak) * (double)highest / 100);

		pen_text(pen, style_of_bin(browser, (int)bin),
			 (pen->screen->unicode ? levels : plain)[PP_MIN(level, highest)]);
	}
}

void add_duration(struct pp_buf *out, uint64_t nanoseconds)
{
	const struct pp_cell cell = pp_real_cell(PP_CELL_DURATION, (long double)nanoseconds);

	pp_cell_write(out, &cell, PP_FORMAT_TABLE);
}

void add_count(struct pp_buf *out, uint64_t count)
{
	if (count >= 1000)
		add_count(out, count / 1000);
	pp_buf_printf(out, count >= 1000 ? ",%03u" : "%u", (unsigned int)(count % 1000));
}
