/* A function's instructions and source lines with their costs, and its jumps drawn beside them. */
#include "annotation.h"
#include "cells.h"
#include "navigation.h"

#include <inttypes.h>

enum kind {
	INSTRUCTION,
	POSITION, /* of the instruction that follows */
	LINE,     /* `index` is the file, and `depth` the line */
	FILE_NAME,
};

/* The key s goes through them. */
enum listing_style {
	MIXED,
	CODE_ONLY,
	SOURCE_ONLY,
	STYLES,
};

enum {
	TAB_WIDTH = 4,
	GAP_SHOWN = 40, /* lines without code are shown if no more lie together */
	CONTEXT = 2,
};

static uint64_t id_of(enum kind kind, uint64_t index)
{
	return (index + 1) << 2 | kind;
}

static void add_instructions(struct browser *browser, const struct pp_listing *listing)
{
	struct pp_frame shown = { 0 };

	for (uint32_t i = 0; i < listing->insns.count; i++) {
		const struct pp_listed_insn *listed = &listing->insns.items[i];
		const struct pp_frame frame = pp_frame(listing->defs, listed->frame);

		if (browser->listing_style == MIXED && frame.line &&
		    (frame.file != shown.file || frame.line != shown.line))
			PP_VEC_PUSH(&browser->rows,
				    (struct row){ id_of(POSITION, i), browser->subject, .index = i,
						  .kind = POSITION });
		shown = frame;
		PP_VEC_PUSH(&browser->rows, (struct row){ id_of(INSTRUCTION, i), browser->subject,
							  .weight = listed->tally.costs[0].period,
							  .index = i, .kind = INSTRUCTION });
	}
}

static void add_line(struct browser *browser, pp_id file, uint32_t line, uint64_t cost)
{
	PP_VEC_PUSH(&browser->rows,
		    (struct row){ id_of(LINE, (uint64_t)file << 30 | line), browser->subject, line,
				  cost, .index = file, .kind = LINE });
}

static void add_lines(struct browser *browser, const struct pp_listing *listing)
{
	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct pp_listed_line *line = &listing->lines.items[i];
		const bool follows =
			i && line[-1].file == line->file && line->line - line[-1].line <= GAP_SHOWN;
		const uint32_t first =
			follows ? line[-1].line + 1 : PP_MAX(line->line, CONTEXT + 1) - CONTEXT;

		if (!follows)
			PP_VEC_PUSH(&browser->rows, (struct row){ .index = line->file,
								  .kind = FILE_NAME,
								  .heading = true });
		for (uint32_t number = first; number < line->line; number++)
			add_line(browser, line->file, number, 0);
		add_line(browser, line->file, line->line, line->tally.costs[0].period);
	}
}

static bool is_hotter(const struct browser *browser, size_t a, size_t b)
{
	const struct row *rows = browser->rows.items;

	return rows[a].weight != rows[b].weight ? rows[a].weight > rows[b].weight : a < b;
}

/* The next row with a cost in the order of heat, after `from` or from the end; or SIZE_MAX. */
static size_t next_by_heat(const struct browser *browser, size_t from, bool cooler)
{
	size_t found = SIZE_MAX;

	for (size_t i = 0; i < browser->rows.count; i++)
		if (browser->rows.items[i].weight && i != from &&
		    (from == SIZE_MAX || is_hotter(browser, from, i) == cooler) &&
		    (found == SIZE_MAX || is_hotter(browser, i, found) == cooler))
			found = i;
	return found;
}

static void make_rows(struct browser *browser)
{
	const struct annotation *annotation = browser->subject ? annotate(browser) : NULL;

	if (!annotation)
		return;
	if (pp_failed(&annotation->failure))
		tell(browser, "%s", annotation->failure.text);
	else if (browser->listing_style == SOURCE_ONLY)
		add_lines(browser, &annotation->listing);
	else
		add_instructions(browser, &annotation->listing);
	if (!browser->cursors[VIEW_SOURCE])
		select_row(browser, next_by_heat(browser, SIZE_MAX, true));
}

static const struct pp_listed_insn *insn_of(const struct browser *browser, const struct row *row)
{
	return row && row->kind <= POSITION ? &browser->annotation->listing.insns.items[row->index]
					    : NULL;
}

static void add_source(struct pp_buf *out, struct annotation *annotation, pp_id file, uint32_t line,
		       bool indented)
{
	const struct pp_listing *listing = &annotation->listing;
	const struct pp_bytes text =
		line ? pp_source_line(&annotation->sources, pp_string(listing->defs, file), line,
				      listing->code.file ? listing->code.file->mtime : 0)
		     : pp_bytes_of("(no line)");
	const size_t start = out->size;

	for (size_t i = 0; i < text.size; i++) {
		if (!indented && out->size == start &&
		    (text.data[i] == ' ' || text.data[i] == '\t'))
			continue;
		if (text.data[i] == '\t')
			pp_buf_fill(out, ' ', TAB_WIDTH - (out->size - start) % TAB_WIDTH);
		else
			pp_buf_byte(out, text.data[i]);
	}
}

static void add_instruction(struct pp_buf *out, const struct pp_listing *listing,
			    const struct pp_listed_insn *listed)
{
	const struct pp_disasm_insn *insn = &listed->insn;

	pp_buf_printf(out, "%-7s %s", pp_disasm_text(&listing->disassembly, insn->mnemonic),
		      pp_disasm_text(&listing->disassembly, insn->operands));
	if (listed->target_name && !listed->destination)
		pp_buf_printf(out, "%s%s", pp_disasm_is_direct(insn) ? "" : "  # ",
			      pp_string(listing->defs, listed->target_name));
	else if (pp_disasm_is_direct(insn))
		pp_buf_hex(out, insn->target);
}

/* The caller frees it. */
static struct pp_buf text_of(struct browser *browser, const struct row *row)
{
	const struct pp_listing *listing = &browser->annotation->listing;
	struct pp_buf text = { 0 };

	if (row->kind == INSTRUCTION) {
		add_instruction(&text, listing, insn_of(browser, row));
	} else if (row->kind == POSITION) {
		const struct pp_frame frame = pp_frame(listing->defs, insn_of(browser, row)->frame);

		add_source(&text, browser->annotation, frame.file, frame.line, false);
		if (!text.size)
			pp_add_srcline(&text, listing->defs, frame);
	} else if (row->kind == LINE) {
		add_source(&text, browser->annotation, row->index, row->depth, true);
	} else {
		pp_buf_text(&text, row->index ? pp_string(listing->defs, row->index) : "??");
	}
	return text;
}

static bool matches(struct browser *browser, const struct row *row)
{
	struct pp_buf text = text_of(browser, row);
	const bool found = is_sought(browser, pp_buf_c_string(&text));

	pp_buf_free(&text);
	return found;
}

/* The selected jump is drawn from its start to its target; any other has an arrow. */
static void draw_jump(struct browser *browser, struct pen *pen, const struct row *row)
{
	const struct row *selected = selected_row(browser);
	const struct pp_listed_insn *own = insn_of(browser, row),
				    *from = insn_of(browser, selected);
	const struct pp_listed_insn *to = selected->kind == INSTRUCTION ? from->destination : NULL;
	const struct screen *screen = pen->screen;
	const bool is_insn = row->kind == INSTRUCTION;
	const enum pp_insn_kind kind = is_insn ? own->insn.kind : PP_INSN_PLAIN;
	const char *line = "  ", *arrow = " ";

	if (to && is_insn && own == to)
		line = to < from ? glyph(screen, "╭▸", "+>") : glyph(screen, "╰▸", "+>");
	else if (to && is_insn && own == from)
		line = to < from ? glyph(screen, "╰─", "+-") : glyph(screen, "╭─", "+-");
	else if (to && own > PP_MIN(from, to) && own <= PP_MAX(from, to))
		line = glyph(screen, "│ ", "| ");
	if (is_insn && own->destination)
		arrow = own->destination > own ? glyph(screen, "↓", "v") : glyph(screen, "↑", "^");
	else if (kind == PP_INSN_RETURN)
		arrow = glyph(screen, "←", "<");
	else if (kind >= PP_INSN_CONDITIONAL && kind <= PP_INSN_INDIRECT_CALL)
		arrow = glyph(screen, "→", ">");
	pen_printf(pen, STYLE_ACCENT, " %s%s ", line, arrow);
}

static int address_width(const struct pp_listing *listing)
{
	int digits = 6;

	while (digits < 16 && (listing->code.address + listing->code.bytes.size) >> 4 * digits)
		digits++;
	return digits;
}

static void draw_row(struct browser *browser, struct pen *pen, const struct row *row)
{
	const struct pp_listing *listing = &browser->annotation->listing;
	const struct pp_listed_insn *listed = insn_of(browser, row);
	struct pp_buf text = text_of(browser, row);
	const enum style style = is_sought(browser, pp_buf_c_string(&text)) ? STYLE_MATCH
				 : row->kind == POSITION                    ? STYLE_SOURCE
				 : row->kind == FILE_NAME                   ? STYLE_ACCENT
									    : STYLE_PLAIN;

	draw_percent(pen, row->weight, listing->function->costs[0].period);
	if (row->kind == INSTRUCTION)
		pen_printf(pen, listed->label ? STYLE_STRONG : STYLE_FAINT, "  %*" PRIx64,
			   address_width(listing), listed->insn.address);
	else if (row->kind == POSITION)
		pen_printf(pen, STYLE_SOURCE, "  %*" PRIu32, address_width(listing),
			   pp_frame(listing->defs, listed->frame).line);
	else if (row->kind == LINE)
		pen_printf(pen, STYLE_FAINT, "  %6" PRIu32, row->depth);
	if (listed)
		draw_jump(browser, pen, row);
	else
		pen_text(pen, STYLE_PLAIN, "  ");
	pen_text(pen, style, pp_buf_c_string(&text));
	pp_buf_free(&text);
}

static void draw_heading(struct browser *browser, struct pen *pen)
{
	pen_printf(pen, STYLE_STRONG, "%*s  ", PERCENT_WIDTH, "share");
	draw_function(browser, pen, browser->subject);
}

static void describe(struct browser *browser, struct pen *pen, const struct row *row)
{
	const struct annotation *annotation = browser->annotation;
	const struct pp_defs *defs = annotation->listing.defs;
	const struct pp_listed_insn *listed = insn_of(browser, row);
	struct pp_buf text = { 0 };

	for (pp_id id = listed ? listed->frame : 0; id && pp_frame(defs, id).file;
	     id = pp_frame(defs, id).outer) {
		pp_buf_text(&text, text.size ? ", inlined at " : "");
		pp_add_srcline(&text, defs, pp_frame(defs, id));
	}
	if (row->kind == INSTRUCTION && listed && listed->tally.costs[0].samples)
		pen_printf(pen, STYLE_PLAIN, "%s %" PRIu64 "  ",
			   annotation->profile.flow == PP_FLOW_EXACT ? "executed" : "samples",
			   listed->tally.costs[0].samples);
	if (row->kind == INSTRUCTION && listed && listed->tally.taken)
		pen_printf(pen, STYLE_PLAIN, "taken %" PRIu64 "  ", listed->tally.taken);
	pen_text(pen, STYLE_FAINT,
		 row->kind == LINE ? pp_string(defs, row->index) : pp_buf_c_string(&text));
	pp_buf_free(&text);
}

/* One of that name with samples of its own, from the same module if there is one; or 0. */
static uint32_t function_named(const struct browser *browser, const char *name)
{
	uint32_t found = 0;

	for (uint32_t i = 1; i < browser->sums.functions.count; i++)
		if (browser->sums.functions.items[i].samples &&
		    !strcmp(pp_store_function_name(browser->store, i), name) &&
		    (!found ||
		     function_of(browser, i)->dso == function_of(browser, browser->subject)->dso))
			found = i;
	return found;
}

static void follow(struct browser *browser, const struct pp_listed_insn *listed)
{
	struct annotation *annotation = browser->annotation;
	const char *name = pp_string(annotation->listing.defs, listed->target_name);

	if (listed->destination) {
		PP_VEC_PUSH(&annotation->jumps, selected_row(browser)->id);
		browser->cursors[VIEW_SOURCE] =
			id_of(INSTRUCTION,
			      (uint64_t)(listed->destination - annotation->listing.insns.items));
		browser->rows_stale = true;
	} else if (!pp_disasm_is_direct(&listed->insn) || !*name) {
		tell(browser, "only a direct jump or call can be followed");
	} else if (function_named(browser, name)) {
		go_to_view(browser, VIEW_SOURCE, function_named(browser, name));
	} else {
		tell(browser, "%s has no samples of its own here", name);
	}
}

static bool take_view_key(struct browser *browser, int key)
{
	const struct row *row = selected_row(browser);
	struct annotation *annotation = browser->annotation;

	if (key == 's') {
		browser->listing_style = (browser->listing_style + 1) % STYLES;
		if (browser->listing_style != CODE_ONLY || !row || row->kind != INSTRUCTION)
			browser->cursors[VIEW_SOURCE] = 0;
		browser->rows_stale = true;
	} else if (row && (key == 'H' || key == '\t' || key == PRESSED_BACK_TAB)) {
		const bool cooler = key != PRESSED_BACK_TAB;
		const size_t next =
			key == 'H' ? SIZE_MAX : next_by_heat(browser, browser->cursor, cooler);

		select_row(browser,
			   next != SIZE_MAX ? next : next_by_heat(browser, SIZE_MAX, cooler));
	} else if (row && (key == '\n' || key == PRESSED_RIGHT)) {
		if (row->kind == INSTRUCTION)
			follow(browser, insn_of(browser, row));
	} else if (row && (key == PRESSED_ESCAPE || key == PRESSED_LEFT) &&
		   annotation->jumps.count) {
		browser->cursors[VIEW_SOURCE] = annotation->jumps.items[--annotation->jumps.count];
		browser->rows_stale = true;
	} else {
		return false;
	}
	return true;
}

const struct view source_view = { "Source",      "Enter follow|Esc back|Tab next hottest|s source",
				  make_rows,     draw_heading,
				  draw_row,      NULL,
				  take_view_key, matches,
				  describe };
