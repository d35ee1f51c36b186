#include "base/escape.h"
#include "base/file.h"
#include "columns.h"
#include "names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
	SHORTEST_FOLD = 8,
	LONGEST_GAP = 12,  /* of source lines without code that is shown */
	LONGEST_NAME = 60, /* that keeps its template arguments */
	TAB_WIDTH = 8,
	MNEMONIC_WIDTH = 7,
};

struct layout {
	const struct pen *pen;
	const struct report *report;
	const struct pp_listing *listing;
	struct columns columns;
	struct pp_buf raw, escaped;
	double *heat;
	size_t rows;
	int address_width, label_width;
	uint32_t longest_insn;
	struct pp_frame shown; /* the source position that the reader saw last */
};

static void draw_linked(struct layout *layout, enum style style, struct pp_bytes text,
			struct anchor link)
{
	layout->escaped.size = 0;
	pp_escape_text(&layout->escaped, text);
	layout->pen->span(layout->pen, style, pp_buf_view(&layout->escaped), link);
}

PP_PRINTF(3, 4) static void draw(struct layout *layout, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = pp_vformat(format, args);
	va_end(args);
	draw_linked(layout, style, pp_bytes_of(text), (struct anchor){ 0 });
	free(text);
}

static void draw_name(struct layout *layout, const char *name, bool bracketed, struct anchor link)
{
	char *brief = strlen(name) > LONGEST_NAME ? without_templates(name, "<…>") : NULL;

	layout->raw.size = 0;
	pp_buf_printf(&layout->raw, bracketed ? "<%s>" : "%s", brief ? brief : name);
	draw_linked(layout, STYLE_NAME, pp_buf_view(&layout->raw), link);
	free(brief);
}

static void begin_plain_line(struct layout *layout)
{
	layout->pen->begin_line(layout->pen, (struct anchor){ 0 }, 0);
	draw_figures(&layout->columns, (struct figures){ 0 });
}

static void end_line(struct layout *layout)
{
	layout->pen->end_line(layout->pen);
}

static void draw_source_text(struct layout *layout, enum style style, pp_id file, uint32_t line)
{
	const struct pp_bytes text = source_line(layout->report, layout->listing, file, line);

	if (!text.size)
		return;
	layout->raw.size = 0;
	for (size_t i = 0; i < text.size; i++)
		if (text.data[i] == '\t')
			pp_buf_fill(&layout->raw, ' ', TAB_WIDTH - layout->raw.size % TAB_WIDTH);
		else
			pp_buf_byte(&layout->raw, text.data[i]);
	draw(layout, STYLE_PLAIN, "  ");
	draw_linked(layout, style, pp_buf_view(&layout->raw), (struct anchor){ 0 });
}

static const char *file_name(const struct pp_defs *defs, struct pp_frame frame)
{
	return frame.file ? pp_basename(pp_string(defs, frame.file)) : "??";
}

static const char *frame_name(const struct pp_defs *defs, struct pp_frame frame)
{
	return pp_string(defs, pp_symbol(defs, frame.symbol).name);
}

/* Outermost first, less the calls that the previous instruction was in too. Returns the depth. */
static int draw_inlining(struct layout *layout, struct pp_frame frame)
{
	const struct pp_defs *defs = layout->listing->defs;

	if (!frame.outer)
		return 0;

	const struct pp_frame caller = pp_frame(defs, frame.outer);
	const int depth = draw_inlining(layout, caller);

	for (struct pp_frame old = layout->shown; old.outer; old = pp_frame(defs, old.outer))
		if (old.outer == frame.outer && old.symbol == frame.symbol)
			return depth + 1;
	begin_plain_line(layout);
	draw(layout, STYLE_FAINT, "  %*s%s:%" PRIu32 " inlines ", 2 * depth, "",
	     file_name(defs, caller), caller.line);
	draw_name(layout, frame_name(defs, frame), false, (struct anchor){ 0 });
	end_line(layout);
	return depth + 1;
}

static void draw_position(struct layout *layout, struct pp_frame frame)
{
	const struct pp_frame shown = layout->shown;

	if (frame.file == shown.file && frame.line == shown.line && frame.outer == shown.outer)
		return;

	const int depth = draw_inlining(layout, frame);

	if (frame.line || shown.line) {
		begin_plain_line(layout);
		if (frame.line)
			draw(layout, STYLE_FAINT, "  %*s%s:%" PRIu32, 2 * depth, "",
			     file_name(layout->listing->defs, frame), frame.line);
		else
			draw(layout, STYLE_FAINT, "  %*s(no line)", 2 * depth, "");
		draw_source_text(layout, STYLE_SOURCE, frame.file, frame.line);
		end_line(layout);
	}
	layout->shown = frame;
}

static const char *arrow(const struct pp_listed_insn *listed)
{
	static const char *const arrows[][2] = {
		{ "up", "↑" }, { "down", "↓" }, { "call", "→" }, { "return", "←" }, { "jump", "↗" },
	};
	const char *mark = branch_mark(listed);

	for (size_t i = 0; mark && i < PP_COUNT(arrows); i++)
		if (!strcmp(mark, arrows[i][0]))
			return arrows[i][1];
	return " ";
}

/* The start of a listed function that a branch goes to. */
static struct anchor callee(const struct layout *layout, uint64_t target)
{
	for (size_t i = 0; i < layout->report->listings.count; i++) {
		const struct pp_listing *other = &layout->report->listings.items[i];

		if (other->code.address == target && other->code.file == layout->listing->code.file)
			return (struct anchor){ other, 0 };
	}
	return (struct anchor){ 0 };
}

static void draw_target(struct layout *layout, const struct pp_listed_insn *listed)
{
	const struct pp_listing *listing = layout->listing;
	const bool direct = pp_disasm_is_direct(&listed->insn);

	draw(layout, direct ? STYLE_PLAIN : STYLE_FAINT, "%s%" PRIx64, direct ? "" : "  # ",
	     listed->insn.target);
	if (!listed->destination && !listed->target_name)
		return;
	draw(layout, STYLE_PLAIN, " ");
	layout->raw.size = 0;
	if (listed->destination) {
		pp_buf_printf(&layout->raw, "<L%" PRIu32 ">", listed->destination->label);
		draw_linked(layout, STYLE_LABEL, pp_buf_view(&layout->raw),
			    (struct anchor){ listing, (size_t)(listed->destination -
							       listing->insns.items) });
	} else {
		draw_name(layout, pp_string(listing->defs, listed->target_name), true,
			  callee(layout, listed->insn.target));
	}
}

static void draw_insn(struct layout *layout, size_t row)
{
	const struct pp_listing *listing = layout->listing;
	const struct pp_listed_insn *listed = &listing->insns.items[row];
	const struct pp_disasm_insn *insn = &listed->insn;
	const char *operands = pp_disasm_text(&listing->disassembly, insn->operands);
	char label[sizeof("L4294967295:")] = "";

	if (layout->report->view == VIEW_MIXED)
		draw_position(layout, pp_frame(listing->defs, listed->frame));
	layout->pen->begin_line(layout->pen, (struct anchor){ listing, row }, layout->heat[row]);
	draw_figures(&layout->columns,
		     (struct figures){ &listed->tally, NULL, insn->kind == PP_INSN_CONDITIONAL });
	draw(layout, STYLE_FAINT, "      %*" PRIx64 ": ", layout->address_width, insn->address);
	if (layout->report->show_bytes) {
		layout->raw.size = 0;
		pp_buf_hex_bytes(&layout->raw,
				 (struct pp_bytes){ listing->code.bytes.data +
							    (insn->address - listing->code.address),
						    insn->size });
		draw(layout, STYLE_FAINT, "%-*s ", 2 * (int)layout->longest_insn,
		     pp_buf_c_string(&layout->raw));
	}
	if (listed->label)
		snprintf(label, sizeof(label), "L%" PRIu32 ":", listed->label);
	draw(layout, STYLE_LABEL, "%-*s %s ", layout->label_width, label, arrow(listed));
	draw(layout, STYLE_PLAIN, "%-*s %s", MNEMONIC_WIDTH,
	     pp_disasm_text(&listing->disassembly, insn->mnemonic), operands);
	if (insn->has_target)
		draw_target(layout, listed);
	if (insn->delay_slot)
		draw(layout, STYLE_FAINT, "  # delay slot");
	end_line(layout);
}

/* A line with code, after its file's name or after the lines without code that precede it. */
static void draw_line(struct layout *layout, size_t row)
{
	const struct pp_listed_line *line = &layout->listing->lines.items[row];
	const bool same_file = line->file && line->file == layout->shown.file;

	if (!same_file || line->line - layout->shown.line > LONGEST_GAP) {
		begin_plain_line(layout);
		draw(layout, STYLE_NAME, "  %s",
		     same_file ? "…" : pp_string(layout->listing->defs, line->file));
		end_line(layout);
	} else {
		for (uint32_t number = layout->shown.line + 1; number < line->line; number++) {
			if (!source_line(layout->report, layout->listing, line->file, number).data)
				break;
			begin_plain_line(layout);
			draw(layout, STYLE_FAINT, "  %5" PRIu32, number);
			draw_source_text(layout, STYLE_FAINT, line->file, number);
			end_line(layout);
		}
	}
	layout->pen->begin_line(layout->pen, (struct anchor){ layout->listing, row },
				layout->heat[row]);
	draw_figures(&layout->columns, (struct figures){ &line->tally, line->inlined });
	if (line->line)
		draw(layout, STYLE_FAINT, "  %5" PRIu32, line->line);
	else
		draw(layout, STYLE_FAINT, "  (instructions without a line)");
	draw_source_text(layout, STYLE_PLAIN, line->file, line->line);
	end_line(layout);
	layout->shown = (struct pp_frame){ .file = line->file, .line = line->line };
}

static void draw_rows(struct layout *layout, size_t first, size_t end)
{
	for (size_t row = first; row < end; row++)
		(layout->report->view == VIEW_SOURCE ? draw_line : draw_insn)(layout, row);
}

static void draw_fold(struct layout *layout, size_t first, size_t end)
{
	const struct pen *pen = layout->pen;

	if (pen->begin_fold)
		pen->begin_fold(pen);
	begin_plain_line(layout);
	draw(layout, STYLE_FAINT, "  … %zu %s without samples", end - first,
	     layout->report->view == VIEW_SOURCE ? "lines" : "instructions");
	end_line(layout);
	if (pen->begin_fold) {
		pen->end_fold_title(pen);
		draw_rows(layout, first, end);
		pen->end_fold(pen);
	}
	layout->shown = (struct pp_frame){ 0 };
}

static bool is_cold(const struct layout *layout, size_t row)
{
	const struct pp_listing *listing = layout->listing;
	const bool lines = layout->report->view == VIEW_SOURCE;
	const struct pp_listed_tally *tally =
		lines ? &listing->lines.items[row].tally : &listing->insns.items[row].tally;

	for (size_t event = 0; event < layout->report->profile->events.count; event++)
		if (tally->costs[event].samples ||
		    (lines && listing->lines.items[row].inlined[event].samples))
			return false;
	return !tally->executed;
}

static void draw_folded(struct layout *layout)
{
	const size_t context = PP_MIN(layout->report->context, layout->rows);

	for (size_t row = 0, end; row < layout->rows; row = end + 1) {
		for (end = row; end < layout->rows && is_cold(layout, end);)
			end++;

		const size_t after = row ? context : 0, before = end < layout->rows ? context : 0;

		if (!layout->report->no_fold && end - row >= after + SHORTEST_FOLD + before) {
			draw_rows(layout, row, row + after);
			draw_fold(layout, row + after, end - before);
			row = end - before;
		}
		draw_rows(layout, row, PP_MIN(end + 1, layout->rows));
	}
}

static void layout_deinit(struct layout *layout)
{
	columns_deinit(&layout->columns);
	pp_buf_free(&layout->raw);
	pp_buf_free(&layout->escaped);
	free(layout->heat);
}

void lay_out_listing(const struct pen *pen, const struct pp_listing *listing)
{
	static const char *const shares[] = { "the function's period", "the whole period",
					      "the function's samples", "all samples" };
	struct layout layout = { pen, pen->report, listing };
	uint32_t labels = 0;

	columns_init(&layout.columns, pen, listing);
	layout.heat = listing_heat(pen->report, listing, &layout.rows);
	for (size_t i = 0; i < listing->insns.count; i++) {
		labels = PP_MAX(labels, listing->insns.items[i].label);
		layout.longest_insn =
			PP_MAX(layout.longest_insn, listing->insns.items[i].insn.size);
	}
	layout.label_width = labels ? snprintf(NULL, 0, "L%" PRIu32 ":", labels) : 0;
	layout.address_width =
		snprintf(NULL, 0, "%" PRIx64, listing->code.address + listing->code.bytes.size);
	pen->begin_line(pen, (struct anchor){ 0 }, 0);
	draw_column_titles(&layout.columns);
	if (pen->report->measure == MEASURE_PERCENT)
		draw(&layout, STYLE_FAINT, "  (percent of %s)", shares[pen->report->percent_type]);
	end_line(&layout);
	draw_folded(&layout);
	layout_deinit(&layout);
}

void lay_out_title(const struct pen *pen, const struct pp_listing *listing)
{
	const struct pp_code_profile *profile = pen->report->profile;
	const struct pp_module module = listing->module;
	struct layout layout = { pen, pen->report, listing };

	pen->begin_line(pen, (struct anchor){ 0 }, 0);
	draw(&layout, STYLE_TITLE, "%s", function_name(pen->report, listing));
	draw(&layout, STYLE_PLAIN, " in %s",
	     pp_string(listing->defs, module.path ? module.path : module.name));
	pp_buf_hex_bytes(&layout.raw, module.build_id || !listing->code.file
					      ? pp_blob(listing->defs, module.build_id)
					      : listing->code.file->build_id);
	if (layout.raw.size)
		draw(&layout, STYLE_FAINT, ", build-id %s", pp_buf_c_string(&layout.raw));
	end_line(&layout);
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct pp_code_profile_event *event = &profile->events.items[i];
		const struct pp_cost *cost = &listing->function->costs[i];

		pen->begin_line(pen, (struct anchor){ 0 }, 0);
		draw(&layout, STYLE_PLAIN, "  %s: %" PRIu64 " %s, %.2f%% of the profile",
		     event->name, cost->samples,
		     event->exact         ? "counted"
		     : cost->samples == 1 ? "sample"
					  : "samples",
		     percent_of(cost->period, event->total.period));
		end_line(&layout);
	}
	layout_deinit(&layout);
}
