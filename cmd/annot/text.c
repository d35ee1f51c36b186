/* Listings as text, in colour for a terminal. */
#include "layout.h"

static void begin_line(const struct pen *pen, struct anchor anchor, double heat)
{
	(void)pen, (void)anchor, (void)heat;
}

static void span(const struct pen *pen, enum style style, struct pp_bytes text, struct anchor link)
{
	static const char *const colors[STYLE_END] = {
		[STYLE_TITLE] = "1",  [STYLE_FAINT] = "2",  [STYLE_SOURCE] = "36",
		[STYLE_NAME] = "33",  [STYLE_LABEL] = "35", [STYLE_WARM] = "32",
		[STYLE_HOT] = "1;31",
	};
	const bool colored = pen->report->color && colors[style];

	(void)link;
	if (colored)
		pp_buf_printf(pen->out, "\033[%sm", colors[style]);
	pp_buf_bytes(pen->out, text);
	if (colored)
		pp_buf_text(pen->out, "\033[m");
}

static void end_line(const struct pen *pen)
{
	while (pen->out->size && pen->out->data[pen->out->size - 1] == ' ')
		pen->out->size--;
	pp_buf_byte(pen->out, '\n');
}

void write_text(struct pp_buf *out, const struct report *report)
{
	const struct pen pen = { out, report, begin_line, span, end_line };

	for (size_t i = 0; i < report->listings.count; i++) {
		if (i)
			pp_buf_byte(out, '\n');
		lay_out_title(&pen, &report->listings.items[i]);
		pp_buf_byte(out, '\n');
		lay_out_listing(&pen, &report->listings.items[i]);
	}
}
