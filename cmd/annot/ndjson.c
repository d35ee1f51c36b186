/* Listings as NDJSON: a row for each instruction, or line, and each event. Nothing is folded. */
#include "base/escape.h"
#include "layout.h"
#include "stream/fields/json.h"
#include "stream/schema.h"

#include <inttypes.h>

struct row {
	struct pp_buf *out;
	const struct report *report;
	const struct pp_listing *listing;
	size_t event;
	struct pp_buf scratch;
};

static void add_number(struct pp_buf *out, const char *key, uint64_t value)
{
	pp_json_key(out, key);
	pp_json_uint(out, value);
}

static void add_address(struct pp_buf *out, const char *key, uint64_t value)
{
	pp_json_key(out, key);
	pp_json_hex(out, value);
}

static void add_scratch(struct row *row, const char *key)
{
	pp_json_text_member(row->out, key, pp_buf_c_string(&row->scratch));
	row->scratch.size = 0;
}

static void begin_row(struct row *row, const struct pp_listed_tally *tally)
{
	const struct pp_listing *listing = row->listing;
	const struct pp_cost *cost = &tally->costs[row->event];
	struct pp_buf *out = row->out;

	pp_buf_byte(out, '{');
	pp_json_text_member(out, "event", row->report->profile->events.items[row->event].name);
	add_number(out, "samples", cost->samples);
	add_number(out, "period", cost->period);
	pp_buf_printf(out, ",\"percent\":%.6g",
		      cost_percent(row->report, listing, tally->costs, row->event));
	pp_json_text_member(out, "dso", pp_string(listing->defs, listing->module.name));
	pp_json_text_member(out, "sym", function_name(row->report, listing));
	if (listing->module.build_id) {
		pp_buf_hex_bytes(&row->scratch, pp_blob(listing->defs, listing->module.build_id));
		add_scratch(row, "build_id");
	}
	if (cost->timed)
		pp_buf_printf(out, ",\"latency\":%.6g",
			      (double)cost->latency / (double)cost->timed);
	if (row->report->profile->flow != PP_FLOW_NONE)
		add_number(out, "executed", tally->executed);
}

static void add_position(struct row *row, struct pp_frame frame, bool with_text)
{
	if (!frame.line)
		return;
	pp_add_srcline(&row->scratch, row->listing->defs, frame);
	add_scratch(row, "srcline");
	pp_json_text_member(row->out, "file", pp_string(row->listing->defs, frame.file));
	add_number(row->out, "line", frame.line);
	if (!with_text)
		return;

	const struct pp_bytes text = source_line(row->report, row->listing, frame.file, frame.line);

	if (text.data) {
		pp_json_key(row->out, "source");
		pp_escape_json(row->out, text);
	}
}

/* Innermost first: each inlined function, and where it was called. */
static void add_inlining(struct row *row, struct pp_frame frame)
{
	const struct pp_defs *defs = row->listing->defs;

	if (!frame.outer)
		return;
	pp_buf_text(row->out, ",\"inlined\":[");
	for (; frame.outer; frame = pp_frame(defs, frame.outer)) {
		pp_json_comma(row->out);
		pp_buf_byte(row->out, '{');
		pp_json_text_member(row->out, "sym",
				    pp_string(defs, pp_symbol(defs, frame.symbol).name));
		add_position(row, pp_frame(defs, frame.outer), false);
		pp_buf_byte(row->out, '}');
	}
	pp_buf_byte(row->out, ']');
}

static void add_branch(struct row *row, const struct pp_listed_insn *listed)
{
	const char *mark = branch_mark(listed);
	struct pp_buf *out = row->out;

	if (mark)
		pp_json_text_member(out, "branch", mark);
	if (mark && row->report->profile->flow != PP_FLOW_NONE)
		add_number(out, "taken", listed->tally.taken);
	if (listed->insn.has_target)
		add_address(out, pp_disasm_is_direct(&listed->insn) ? "target" : "data",
			    listed->insn.target);
	if (listed->target_name)
		pp_json_text_member(out,
				    pp_disasm_is_direct(&listed->insn) ? "target_sym" : "data_sym",
				    pp_string(row->listing->defs, listed->target_name));
	if (listed->destination)
		pp_buf_printf(out, ",\"target_label\":\"L%" PRIu32 "\"",
			      listed->destination->label);
	if (listed->label)
		pp_buf_printf(out, ",\"label\":\"L%" PRIu32 "\"", listed->label);
	if (listed->insn.delay_slot)
		pp_buf_text(out, ",\"delay_slot\":true");
}

static void write_insn(struct row *row, const struct pp_listed_insn *listed)
{
	const struct pp_listing *listing = row->listing;
	const struct pp_disasm_insn *insn = &listed->insn;
	const uint64_t offset = insn->address - listing->code.address;
	const bool direct = pp_disasm_is_direct(insn);

	begin_row(row, &listed->tally);
	add_address(row->out, "ip", insn->address);
	add_number(row->out, "sym_offset", offset);
	add_number(row->out, "size", insn->size);
	pp_buf_hex_bytes(&row->scratch,
			 (struct pp_bytes){ listing->code.bytes.data + offset, insn->size });
	add_scratch(row, "bytes");
	pp_buf_printf(&row->scratch, "%s%s%s",
		      pp_disasm_text(&listing->disassembly, insn->mnemonic),
		      insn->operands || direct ? " " : "",
		      pp_disasm_text(&listing->disassembly, insn->operands));
	if (direct)
		pp_buf_printf(&row->scratch, "0x%" PRIx64, insn->target);
	add_scratch(row, "insn");
	pp_json_text_member(row->out, "kind",
			    insn->unknown ? "unknown"
					  : pp_choice_name(&pp_insn_kind_names, insn->kind));
	add_branch(row, listed);
	add_position(row, pp_frame(listing->defs, listed->frame), true);
	add_inlining(row, pp_frame(listing->defs, listed->frame));
	pp_buf_text(row->out, "}\n");
}

static void write_line(struct row *row, const struct pp_listed_line *line)
{
	begin_row(row, &line->tally);
	add_position(row, (struct pp_frame){ .file = line->file, .line = line->line }, true);
	add_number(row->out, "inlined_samples", line->inlined[row->event].samples);
	add_number(row->out, "inlined_period", line->inlined[row->event].period);
	pp_buf_text(row->out, "}\n");
}

void write_ndjson(struct pp_buf *out, const struct report *report)
{
	const bool lines = report->view == VIEW_SOURCE;
	struct row row = { out, report };

	for (size_t i = 0; i < report->listings.count; i++) {
		const struct pp_listing *listing = row.listing = &report->listings.items[i];

		for (size_t k = 0; k < (lines ? listing->lines.count : listing->insns.count); k++)
			for (row.event = 0; row.event < report->profile->events.count; row.event++)
				if (lines)
					write_line(&row, &listing->lines.items[k]);
				else
					write_insn(&row, &listing->insns.items[k]);
	}
	pp_buf_free(&row.scratch);
}
