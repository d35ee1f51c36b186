/* The listings of --diff, as text and as NDJSON. */
#include "diff.h"

#include "analyze/compare/align.h"
#include "analyze/report/terminal.h"
#include "base/escape.h"
#include "base/file.h"

#include <inttypes.h>

enum {
	COST_WIDTH = 12,
	MNEMONIC_WIDTH = 7,
};

/* The lines, or the instructions, of one function. */
struct section {
	const struct diff *diff;
	const struct function_diff *pair;
	bool lines;
};

static const struct diff_rows *rows_of(struct section section)
{
	return section.lines ? &section.pair->lines : &section.pair->insns;
}

static bool is_shown(struct section section)
{
	return section.diff->report->view != (section.lines ? VIEW_CODE : VIEW_SOURCE);
}

static uint64_t cost_of(struct section section, struct diff_row row, enum pp_side side)
{
	const struct pp_listing *listing = &section.pair->listing[side];

	if (row.in[side] == PP_UNMATCHED)
		return 0;
	return (section.lines ? listing->lines.items[row.in[side]].tally
			      : listing->insns.items[row.in[side]].tally)
		.costs[section.diff->sides[side].event]
		.period;
}

/* The side whose text a row shows. */
static enum pp_side shown_side(struct diff_row row)
{
	return row.in[PP_NEW] != PP_UNMATCHED ? PP_NEW : PP_BASE;
}

static enum pp_side named_side(const struct function_diff *pair)
{
	return pair->function[PP_NEW] ? PP_NEW : PP_BASE;
}

static void add_insn_text(struct pp_buf *out, const struct pp_listing *listing, size_t index)
{
	const struct pp_listed_insn *listed = &listing->insns.items[index];
	const char *operands = pp_disasm_text(&listing->disassembly, listed->insn.operands);

	pp_buf_printf(out, "%-*s%s", *operands || listed->insn.has_target ? MNEMONIC_WIDTH - 1 : 0,
		      pp_disasm_text(&listing->disassembly, listed->insn.mnemonic),
		      *operands || listed->insn.has_target ? " " : "");
	pp_buf_text(out, operands);
	if (pp_disasm_is_direct(&listed->insn))
		pp_buf_hex(out, listed->insn.target);
	if (listed->target_name)
		pp_buf_printf(out, " <%s>", pp_string(listing->defs, listed->target_name));
}

/* The base's source file may have been edited since, so only the new build's is quoted. */
static void add_source_text(struct pp_buf *out, struct section section, struct diff_row row)
{
	const struct pp_listing *listing = &section.pair->listing[PP_NEW];
	const struct pp_listed_line *line =
		row.in[PP_NEW] != PP_UNMATCHED ? &listing->lines.items[row.in[PP_NEW]] : NULL;
	const struct pp_bytes text = line && line->line ? source_line(section.diff->report, listing,
								      line->file, line->line)
							: pp_bytes_of("");

	for (size_t i = 0; i < text.size; i++)
		if (text.data[i] == '\t')
			pp_buf_text(out, "    ");
		else
			pp_buf_byte(out, text.data[i]);
}

static void add_line_place(struct pp_buf *out, const struct pp_listing *listing, pp_id file,
			   uint32_t line)
{
	if (line)
		pp_buf_printf(out, "%s:%" PRIu32, pp_basename(pp_string(listing->defs, file)),
			      line);
	else
		pp_buf_text(out, "(no line)");
}

static void describe_line(struct pp_buf *out, struct section section, struct diff_row row)
{
	const struct pp_listing *listings = section.pair->listing;
	const enum pp_side side = shown_side(row);
	const struct pp_listed_line *line = &listings[side].lines.items[row.in[side]];

	add_line_place(out, &listings[side], line->file, line->line);
	if (row.in[PP_BASE] != PP_UNMATCHED &&
	    listings[PP_BASE].lines.items[row.in[PP_BASE]].line != line->line)
		pp_buf_printf(out, " (was %" PRIu32 ")",
			      listings[PP_BASE].lines.items[row.in[PP_BASE]].line);
	pp_buf_text(out, "  ");
	add_source_text(out, section, row);
}

static void describe_insn(struct pp_buf *out, struct section section, struct diff_row row)
{
	const enum pp_side side = shown_side(row);
	const struct pp_listing *listing = &section.pair->listing[side];
	const struct pp_listed_insn *listed = &listing->insns.items[row.in[side]];
	const struct pp_frame frame = pp_frame(listing->defs, listed->frame);
	const size_t start = out->size, column = 48;

	pp_buf_printf(out, "%" PRIx64 ":  ", listed->insn.address);
	add_insn_text(out, listing, row.in[side]);
	if (!frame.line || section.diff->report->view != VIEW_MIXED)
		return;
	pp_buf_fill(out, ' ', 2 + column - PP_MIN(out->size - start, column));
	add_line_place(out, listing, frame.file, frame.line);
}

static void add_change(struct pp_buf *out, uint64_t base, uint64_t next, int width)
{
	char *text = pp_format("%c%" PRIu64, next > base ? '+' : '-',
			       PP_MAX(base, next) - PP_MIN(base, next));

	pp_buf_printf(out, "%*s", width, base == next ? "" : text);
	free(text);
}

static void write_row(struct pp_buf *out, struct section section, struct diff_row row)
{
	const uint64_t base = cost_of(section, row, PP_BASE), next = cost_of(section, row, PP_NEW);
	const bool coloured = section.diff->report->color && base != next;
	struct pp_buf text = { 0 };

	pp_buf_text(out, !coloured ? "" : next > base ? PP_RED : PP_GREEN);
	for (enum pp_side side = 0; side < PP_SIDES; side++)
		if (row.in[side] == PP_UNMATCHED)
			pp_buf_fill(out, ' ', COST_WIDTH + 1);
		else
			pp_buf_printf(out, "%*" PRIu64 " ", COST_WIDTH,
				      cost_of(section, row, side));
	add_change(out, base, next, COST_WIDTH);
	pp_buf_text(out, row.in[PP_BASE] == PP_UNMATCHED  ? "  + "
			 : row.in[PP_NEW] == PP_UNMATCHED ? "  - "
							  : "    ");
	(section.lines ? describe_line : describe_insn)(&text, section, row);
	while (text.size && text.data[text.size - 1] == ' ')
		text.size--;
	pp_escape_text(out, pp_buf_view(&text));
	pp_buf_text(out, coloured ? PP_PLAIN "\n" : "\n");
	pp_buf_free(&text);
}

/* How many rows from `first` on have not changed. */
static size_t count_steady(struct section section, size_t first)
{
	const struct diff_rows *rows = rows_of(section);
	size_t end = first;

	while (end < rows->list.count && cost_of(section, rows->list.items[end], PP_BASE) ==
						 cost_of(section, rows->list.items[end], PP_NEW))
		end++;
	return end - first;
}

static void write_section(struct pp_buf *out, struct section section)
{
	const struct report *report = section.diff->report;
	const struct diff_rows *rows = rows_of(section);
	const size_t context = PP_MIN(report->context, rows->list.count);

	pp_buf_printf(out, "\n%*s %*s %*s    %s\n", COST_WIDTH, "Base", COST_WIDTH, "New",
		      COST_WIDTH, "Change", section.lines ? "Line" : "Instruction");
	for (size_t first = 0, count; first < rows->list.count; first += count) {
		count = PP_MAX(count_steady(section, first), 1);

		const size_t folded =
			!report->no_fold && count > 2 * context + 1 ? count - 2 * context : 0;

		for (size_t i = 0; i < count; i++) {
			if (folded && i == context)
				pp_buf_printf(out, "%*s    ... %zu without a change\n",
					      3 * COST_WIDTH + 2, "", folded);
			if (i < context || i >= context + folded)
				write_row(out, section, rows->list.items[first + i]);
		}
	}
}

static void write_title(struct pp_buf *out, const struct diff *diff,
			const struct function_diff *pair)
{
	const enum pp_side side = named_side(pair);
	const char *name = diff_function_name(diff, pair, side),
		   *old = diff_function_name(diff, pair, PP_BASE);
	const uint64_t base = diff_function_cost(diff, pair, PP_BASE),
		       next = diff_function_cost(diff, pair, PP_NEW);
	struct pp_buf text = { 0 };

	pp_buf_text(&text, name);
	if (old && strcmp(old, name) != 0)
		pp_buf_printf(&text, " (was %s)", old);
	pp_buf_printf(&text, " in %s: %s %" PRIu64 " to %" PRIu64,
		      pp_string(pair->listing[side].defs, pair->listing[side].module.name),
		      diff->sides[PP_NEW].profile->events.items[0].name, base, next);
	if (base)
		pp_buf_printf(&text, " (%+.2f%%)", percent_of(next, base) - 100);
	pp_buf_text(out, diff->report->color ? PP_BOLD : "");
	pp_escape_text(out, pp_buf_view(&text));
	pp_buf_text(out, diff->report->color ? PP_PLAIN "\n" : "\n");
	pp_buf_free(&text);
}

void diff_write_text(struct pp_buf *out, const struct diff *diff)
{
	for (size_t i = 0; i < diff->functions.count; i++) {
		struct section section = { diff, &diff->functions.items[i], true };

		pp_buf_fill(out, '\n', i > 0);
		write_title(out, diff, section.pair);
		if (is_shown(section))
			write_section(out, section);
		section.lines = false;
		if (is_shown(section))
			write_section(out, section);
	}
}

static void add_member(struct pp_buf *out, const char *key, const char *text)
{
	pp_buf_printf(out, ",\"%s\":", key);
	pp_escape_json(out, pp_bytes_of(text));
}

static void begin_object(struct pp_buf *out, struct section section, const char *type,
			 uint64_t base, uint64_t next)
{
	const enum pp_side side = named_side(section.pair);
	const struct pp_listing *listing = &section.pair->listing[side];

	pp_buf_printf(out, "{\"type\":\"%s\"", type);
	add_member(out, "event", section.diff->sides[PP_NEW].profile->events.items[0].name);
	add_member(out, "dso", pp_string(listing->defs, listing->module.name));
	add_member(out, "sym", diff_function_name(section.diff, section.pair, side));
	pp_buf_printf(out, ",\"base\":%" PRIu64 ",\"new\":%" PRIu64, base, next);
}

static void write_object(struct pp_buf *out, struct section section, struct diff_row row)
{
	struct pp_buf text = { 0 };

	begin_object(out, section, section.lines ? "line" : "insn", cost_of(section, row, PP_BASE),
		     cost_of(section, row, PP_NEW));
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		const struct pp_listing *listing = &section.pair->listing[side];
		const char *prefix = side == PP_BASE ? "base_" : "";

		if (row.in[side] == PP_UNMATCHED)
			continue;
		text.size = 0;
		if (section.lines) {
			pp_buf_printf(out, ",\"%sline\":%" PRIu32, prefix,
				      listing->lines.items[row.in[side]].line);
			pp_buf_text(&text, pp_string(listing->defs,
						     listing->lines.items[row.in[side]].file));
		} else {
			pp_buf_printf(out, ",\"%saddress\":\"0x%" PRIx64 "\"", prefix,
				      listing->insns.items[row.in[side]].insn.address);
			add_insn_text(&text, listing, row.in[side]);
		}
		pp_buf_printf(out, ",\"%s%s\":", prefix, section.lines ? "file" : "text");
		pp_escape_json(out, pp_buf_view(&text));
	}
	pp_buf_text(out, "}\n");
	pp_buf_free(&text);
}

static void write_objects(struct pp_buf *out, struct section section)
{
	for (size_t i = 0; is_shown(section) && i < rows_of(section)->list.count; i++)
		write_object(out, section, rows_of(section)->list.items[i]);
}

void diff_write_ndjson(struct pp_buf *out, const struct diff *diff)
{
	for (size_t i = 0; i < diff->functions.count; i++) {
		const struct function_diff *pair = &diff->functions.items[i];

		begin_object(out, (struct section){ diff, pair }, "function",
			     diff_function_cost(diff, pair, PP_BASE),
			     diff_function_cost(diff, pair, PP_NEW));
		if (pair->function[PP_BASE])
			add_member(out, "base_sym", diff_function_name(diff, pair, PP_BASE));
		pp_buf_text(out, "}\n");
		write_objects(out, (struct section){ diff, pair, true });
		write_objects(out, (struct section){ diff, pair, false });
	}
}
