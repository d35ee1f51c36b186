/* Listings as one page that needs no other file and runs no script. */
#include "base/escape.h"
#include "layout.h"

#include <math.h>

enum {
	STRIP_CELLS = 160
};

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	":root { color-scheme: light dark; --page: #fff; --ink: #1c1f24; --faint: #5c6370; --rule: #d8dce3;\n"
	"  --source: #0a5f73; --name: #7a4a00; --label: #6f35b5; --warm: #1b6b2a; --hot: #a80d0d }\n"
	"@media (prefers-color-scheme: dark) { :root { --page: #16181d; --ink: #e2e5ea; --faint: #a3abb8;\n"
	"  --rule: #383d47; --source: #7cd0e0; --name: #f0c674; --label: #cfa6ff; --warm: #8fdc97; --hot: #ffc2b8 } }\n"
	"body { margin: 1.5rem; background: var(--page); color: var(--ink); font: 14px/1.45 system-ui, sans-serif }\n"
	"h1 { font-size: 1.3rem } a { color: inherit } table { border-collapse: collapse }\n"
	"th, td { padding: .15rem .7rem; text-align: left; overflow-wrap: anywhere }\n"
	".n { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }\n"
	"section { margin-top: 2rem; border-top: 1px solid var(--rule); font: 13px/1.45 ui-monospace, monospace }\n"
	"header { position: sticky; top: 0; padding: .6rem 0; background: var(--page) }\n"
	"header div { white-space: pre-wrap; overflow-wrap: anywhere; max-height: 4.4em; overflow-y: auto }\n"
	".code { overflow-x: auto } .code div { white-space: pre; width: max-content; min-width: 100%; scroll-margin-top: 35vh }\n"
	"[style] { background: rgb(255 90 20 / calc(var(--h) * .45)) }\n"
	".code :target { outline: 2px solid var(--label); outline-offset: -2px }\n"
	".strip { display: flex; height: 1rem; margin-top: .4rem; border: 1px solid var(--rule) }\n"
	".strip a { flex: 1; background: rgb(235 60 10 / var(--h)) }\n"
	"summary { display: block; cursor: pointer } summary:hover { background: var(--rule) }\n"
	"details[open] { box-shadow: inset 2px 0 var(--rule) }\n"
	".title { font-weight: bold } .faint { color: var(--faint) } .source { color: var(--source) }\n"
	".name { color: var(--name) } .label { color: var(--label) } .warm { color: var(--warm) }\n"
	".hot { color: var(--hot); font-weight: bold }\n"
	"</style>\n";

static void add_element(struct pp_buf *out, const char *open, const char *text, const char *close)
{
	struct pp_buf printable = { 0 };

	pp_escape_text(&printable, pp_bytes_of(text));
	pp_buf_text(out, open);
	pp_escape_markup(out, pp_buf_view(&printable));
	pp_buf_text(out, close);
	pp_buf_free(&printable);
}

static void add_anchor(const struct pen *pen, const char *attribute, struct anchor anchor)
{
	pp_buf_printf(pen->out, " %sf%td-%zu\"", attribute,
		      anchor.listing - pen->report->listings.items, anchor.row);
}

/* The root keeps lukewarm lines visible. */
static void add_heat(struct pp_buf *out, double heat)
{
	pp_buf_printf(out, " style=\"--h:%.2f\"", sqrt(heat));
}

static void begin_line(const struct pen *pen, struct anchor anchor, double heat)
{
	pp_buf_text(pen->out, "<div");
	if (anchor.listing)
		add_anchor(pen, "id=\"", anchor);
	if (heat > 0)
		add_heat(pen->out, heat);
	pp_buf_byte(pen->out, '>');
}

static void span(const struct pen *pen, enum style style, struct pp_bytes text, struct anchor link)
{
	static const char *const classes[STYLE_END] = { NULL,   "title", "faint", "source",
							"name", "label", "warm",  "hot" };
	const char *tag = link.listing ? "a" : "span";

	if (style != STYLE_PLAIN) {
		pp_buf_printf(pen->out, "<%s class=\"%s\"", tag, classes[style]);
		if (link.listing)
			add_anchor(pen, "href=\"#", link);
		pp_buf_byte(pen->out, '>');
	}
	pp_escape_markup(pen->out, text);
	if (style != STYLE_PLAIN)
		pp_buf_printf(pen->out, "</%s>", tag);
}

static void end_line(const struct pen *pen)
{
	pp_buf_text(pen->out, "</div>\n");
}

static void begin_fold(const struct pen *pen)
{
	pp_buf_text(pen->out, "<details><summary>");
}

static void end_fold_title(const struct pen *pen)
{
	pp_buf_text(pen->out, "</summary>\n");
}

static void end_fold(const struct pen *pen)
{
	pp_buf_text(pen->out, "</details>\n");
}

/* The whole function from left to right. Each cell leads to its hottest row. */
static void add_strip(const struct pen *pen, const struct pp_listing *listing)
{
	size_t rows;
	double *heat = listing_heat(pen->report, listing, &rows);
	const size_t step = (rows + STRIP_CELLS - 1) / STRIP_CELLS;

	pp_buf_text(pen->out, "<nav class=\"strip\" title=\"Heat map: click to go there\">");
	for (size_t first = 0; first < rows; first += step) {
		size_t hottest = first;

		for (size_t row = first; row < PP_MIN(first + step, rows); row++)
			if (heat[row] > heat[hottest])
				hottest = row;
		pp_buf_text(pen->out, "<a tabindex=\"-1\"");
		add_anchor(pen, "href=\"#", (struct anchor){ listing, hottest });
		add_heat(pen->out, heat[hottest]);
		pp_buf_text(pen->out, "></a>");
	}
	pp_buf_text(pen->out, "</nav>");
	free(heat);
}

static void add_index(struct pp_buf *out, const struct report *report)
{
	const struct pp_code_profile *profile = report->profile;

	pp_buf_text(out, "<table>\n<tr>");
	for (size_t event = 0; event < profile->events.count; event++)
		add_element(out, "<th class=\"n\">", profile->events.items[event].name, "</th>");
	pp_buf_text(out, "<th>Function</th><th>File</th></tr>\n");
	for (size_t i = 0; i < report->listings.count; i++) {
		const struct pp_listing *listing = &report->listings.items[i];

		pp_buf_text(out, "<tr>");
		for (size_t event = 0; event < profile->events.count; event++) {
			const double percent =
				percent_of(listing->function->costs[event].period,
					   profile->events.items[event].total.period);

			pp_buf_text(out, "<td class=\"n\"");
			add_heat(out, percent / 100);
			pp_buf_printf(out, ">%.2f%%</td>", percent);
		}
		pp_buf_printf(out, "<td><a href=\"#f%zu\">", i);
		add_element(out, "", function_name(report, listing), "</a></td>");
		add_element(out, "<td>", pp_string(listing->defs, listing->module.name),
			    "</td></tr>\n");
	}
	pp_buf_text(out, "</table>\n");
}

static void add_notes(struct pp_buf *out, const struct report *report)
{
	struct pp_buf text = { 0 };

	if (report->incomplete)
		pp_buf_text(out, "<p class=\"hot\">The input was incomplete.</p>\n");
	for (size_t i = 0; i < report->notes->list.count; i++) {
		text.size = 0;
		pp_note_format(&text, &report->notes->list.items[i]);
		add_element(out, "<p class=\"faint\">", pp_buf_c_string(&text), "</p>\n");
	}
	pp_buf_free(&text);
}

void write_html(struct pp_buf *out, const struct report *report)
{
	struct pp_buf body = { 0 };
	const struct pen pen = { &body,    report,     begin_line,     span,
				 end_line, begin_fold, end_fold_title, end_fold };

	/* The body comes first, since reading sources adds notes. */
	for (size_t i = 0; i < report->listings.count; i++) {
		pp_buf_printf(&body, "<section id=\"f%zu\">\n<header>", i);
		lay_out_title(&pen, &report->listings.items[i]);
		add_strip(&pen, &report->listings.items[i]);
		pp_buf_text(&body, "</header>\n<div class=\"code\">\n");
		lay_out_listing(&pen, &report->listings.items[i]);
		pp_buf_text(&body, "</div>\n</section>\n");
	}
	pp_buf_text(out, head);
	add_element(out, "<title>annot: ", function_name(report, &report->listings.items[0]),
		    "</title>\n");
	pp_buf_text(out, "<h1>Annotated functions</h1>\n");
	add_index(out, report);
	add_notes(out, report);
	pp_buf_bytes(out, pp_buf_view(&body));
	pp_buf_text(out, "</html>\n");
	pp_buf_free(&body);
}
