#include "analyze/report/heading.h"

#include <inttypes.h>

#define PARTIAL "the input is incomplete, so this result is partial"

void pp_heading_begin(struct pp_buf *out, enum pp_table_format format)
{
	pp_buf_text(out, format == PP_FORMAT_MARKDOWN ? "- " : "# ");
}

static void add_cell(struct pp_buf *out, struct pp_cell cell, enum pp_table_format format)
{
	pp_cell_write(out, &cell, format);
}

void pp_heading_text(struct pp_buf *out, const char *text, enum pp_table_format format)
{
	add_cell(out, pp_text_cell(text), format);
}

void pp_heading_finish(struct pp_buf *out, size_t left_out, enum pp_table_format format)
{
	if (left_out) {
		pp_heading_begin(out, format);
		pp_buf_printf(out, "%zu more %s not shown\n", left_out,
			      left_out == 1 ? "row is" : "rows are");
	}
	pp_buf_text(out, format == PP_FORMAT_MARKDOWN ? "\n" : "#\n");
}

void pp_report_notes(struct pp_buf *out, const struct pp_notes *notes, bool incomplete,
		     enum pp_table_format format)
{
	struct pp_buf line = { 0 };

	if (incomplete) {
		pp_heading_begin(out, format);
		pp_buf_text(out, "warning: " PARTIAL "\n");
	}
	for (size_t i = 0; i < notes->list.count; i++) {
		line.size = 0;
		pp_note_format(&line, &notes->list.items[i]);
		pp_heading_begin(out, format);
		pp_heading_text(out, pp_buf_c_string(&line), format);
		pp_buf_byte(out, '\n');
	}
	pp_buf_free(&line);
}

/* A loss before a warning before a remark; and of those, the one that counts most. */
static const struct pp_note *gravest(const struct pp_notes *notes, const struct pp_note *but)
{
	const struct pp_note *found = NULL;

	for (size_t i = 0; i < notes->list.count; i++) {
		const struct pp_note *note = &notes->list.items[i];

		if (note != but && (!found || note->level > found->level ||
				    (note->level == found->level && note->count > found->count)))
			found = note;
	}
	return found;
}

static void add_note_line(struct pp_buf *out, const struct pp_note *note, struct pp_style style)
{
	const bool coloured = style.colour && note->level > PP_LEVEL_INFO;

	pp_buf_text(out, !coloured ? "" : note->level == PP_LEVEL_LOSS ? PP_RED : PP_YELLOW);
	pp_buf_text(out, "# ");
	pp_note_format(out, note);
	pp_buf_text(out, coloured ? PP_PLAIN "\n" : "\n");
}

void pp_summarize_notes(struct pp_buf *out, const struct pp_notes *notes, bool incomplete,
			struct pp_style style, const char *remedy)
{
	const struct pp_note partial = { "incomplete", PARTIAL, PP_LEVEL_LOSS };
	const struct pp_note *first = incomplete ? &partial : gravest(notes, NULL);
	const struct pp_note *second = gravest(notes, first);
	size_t losses = 0;

	if (!first)
		return;
	add_note_line(out, first, style);
	if (!second)
		return;
	if (notes->list.count + incomplete == 2) {
		add_note_line(out, second, style);
		return;
	}
	for (size_t i = 0; i < notes->list.count; i++)
		losses += &notes->list.items[i] != first &&
			  notes->list.items[i].level == PP_LEVEL_LOSS;
	pp_buf_printf(out, "# and %zu more %s", notes->list.count + incomplete - 1,
		      second->level ? "warnings" : "notes");
	if (losses)
		pp_buf_printf(out, ", %zu of lost data", losses);
	pp_buf_printf(out, "; %s\n", remedy);
}

static void add_totals(struct pp_buf *out, const struct pp_section *section,
		       enum pp_table_format format)
{
	const enum pp_view view = section->histogram->view;
	const struct pp_scale scale = pp_scale_of(section->histogram);

	pp_buf_printf(out, "%" PRIu64 " %s%s of event '", scale.total.samples,
		      view == PP_VIEW_BRANCHES ? "branch" : "sample",
		      scale.total.samples == 1   ? ""
		      : view == PP_VIEW_BRANCHES ? "es"
						 : "s");
	pp_heading_text(out, section->name, format);
	pp_buf_byte(out, '\'');
	if (view != PP_VIEW_BRANCHES)
		pp_buf_printf(out, ", %s %" PRIu64,
			      view == PP_VIEW_MEMORY ? "total cost" : "event count",
			      scale.total.period);
	if (!strcmp(section->name, PP_WALL_CLOCK)) {
		pp_buf_text(out, ", of which off the CPU ");
		add_cell(out, pp_real_cell(PP_CELL_DURATION, (long double)scale.durations.total),
			 format);
	} else if (scale.durations.count) {
		pp_buf_text(out, ", total time ");
		add_cell(out, pp_real_cell(PP_CELL_DURATION, (long double)scale.durations.total),
			 format);
		pp_buf_text(out, ", longest ");
		add_cell(out, pp_real_cell(PP_CELL_DURATION, (long double)scale.durations.max),
			 format);
	}
	pp_buf_byte(out, '\n');
}

static void add_keys(struct pp_buf *out, struct pp_group group,
		     const struct pp_report_options *options)
{
	const struct pp_section *section = group.members[0];
	const struct pp_histogram *histogram = section->histogram;

	for (size_t i = 0; i < histogram->buckets.width; i++) {
		if (!pp_key_is_fixed(group, i, options))
			continue;
		pp_buf_printf(out, "# %s: ", pp_key_of(section, i)->field.name);
		add_cell(out,
			 pp_value_cell(pp_values_get(histogram->places.values,
						     histogram->buckets.list.items[0].keys[i])),
			 options->format);
		pp_buf_byte(out, '\n');
	}
	if (histogram->view != PP_VIEW_MEMORY)
		return;
	pp_heading_begin(out, options->format);
	pp_buf_text(out, "sort order:");
	for (size_t i = 0; i < histogram->buckets.width; i++)
		pp_buf_printf(out, "%c%s", i ? ',' : ' ', pp_key_of(section, i)->field.name);
	pp_buf_byte(out, '\n');
}

void pp_write_heading(struct pp_buf *out, struct pp_group group, size_t left_out,
		      const struct pp_report_options *options)
{
	for (size_t m = 0; m < group.count; m++) {
		pp_heading_begin(out, options->format);
		if (group.count > 1)
			pp_buf_printf(out, "%zu: ", m + 1);
		add_totals(out, group.members[m], options->format);
	}
	if (!options->function)
		add_keys(out, group, options);
	if (options->stat) {
		pp_heading_begin(out, options->format);
		pp_buf_printf(out, "statistics of %s\n", options->stat);
	}
	pp_heading_finish(out, left_out, options->format);
}
