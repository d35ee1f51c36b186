/* histo-diff: compare profiles, or fail on a regression. */
#include "alternate.h"

#include "analyze/compare/reconcile.h"
#include "analyze/report/gate.h"
#include "analyze/report/heading.h"
#include "cli/output.h"

static const char *label_of(const struct settings *settings, size_t file)
{
	return file < settings->labels.list.count ? settings->labels.list.items[file] : NULL;
}

static void read_files(struct runs *runs)
{
	const struct settings *settings = runs->settings;

	pp_comparison_reserve(&runs->comparison, settings->files.count);
	for (size_t i = 0; i < settings->files.count; i++)
		runs_read(runs, settings->files.items[i], label_of(settings, i),
			  i < settings->base_files ? PP_BASE : PP_NEW);
}

/* On a terminal they come last, where they cannot push a table off the screen. */
static void begin_with_notes(struct pp_buf *out, struct runs *runs,
			     const struct pp_difference_options *options)
{
	if (!pp_format_is_readable(options->format))
		pp_say_notes(&runs->notes);
	else if (!options->style.width)
		pp_report_notes(out, &runs->notes, runs->status != PP_EXIT_OK, options->format);
}

static void end_with_notes(struct pp_buf *out, const struct runs *runs, struct pp_style style)
{
	if (style.width)
		pp_summarize_notes(out, &runs->notes, runs->status != PP_EXIT_OK, style,
				   "a pipe or a file gets them all");
}

static void gather_notes(struct runs *runs)
{
	pp_notes_add_all(&runs->notes, &runs->comparison.notes);
	pp_notes_add_all(&runs->notes, &runs->comparison.moved);
}

static enum pp_exit compare(struct runs *runs, struct pp_output output)
{
	const struct settings *settings = runs->settings;
	const struct pp_difference_options *options = &settings->report;
	struct pp_buf text = { 0 };
	struct pp_error mismatch;

	read_files(runs);
	pp_reconcile(&runs->comparison);
	gather_notes(runs);
	if (pp_setups_check(&runs->comparison.setups, &mismatch) < 0)
		pp_notes_addf(&runs->notes, PP_LEVEL_WARNING, "mismatch", 0, "%s", mismatch.text);
	begin_with_notes(&text, runs, options);
	for (size_t i = 0; pp_format_is_readable(options->format) && i < settings->files.count;
	     i++) {
		pp_heading_begin(&text, options->format);
		pp_buf_printf(&text, "file %zu: ", i);
		pp_heading_text(&text,
				label_of(settings, i) ? label_of(settings, i)
						      : settings->files.items[i],
				options->format);
		pp_buf_text(&text, i ? "\n" : " (baseline)\n");
	}
	pp_difference_write(&text, &runs->comparison, options);
	end_with_notes(&text, runs, options->style);

	const enum pp_exit written = pp_write_output(output, &text, true);

	return written ? written : runs->status;
}

static enum pp_exit gate(struct runs *runs, struct pp_output output)
{
	const struct settings *settings = runs->settings;
	const struct pp_difference_options *options = &settings->report;
	struct pp_judgement judgement;
	const struct pp_gate_report report = { &judgement, options->format, options->style,
					       options->top };
	struct pp_buf text = { 0 };

	if (settings->gate.sequential) {
		alternate(runs, &judgement);
	} else {
		read_files(runs);
		runs_judge(runs, &judgement);
	}
	pp_judgement_explain(&judgement);
	gather_notes(runs);
	pp_notes_add_all(&runs->notes, &judgement.notes);
	if (options->format == PP_FORMAT_MARKDOWN) {
		pp_gate_write_comment(&text, &report, &runs->notes);
	} else {
		begin_with_notes(&text, runs, options);
		pp_gate_write(&text, &report);
		end_with_notes(&text, runs, options->style);
	}

	enum pp_exit status = pp_write_output(output, &text, true);

	if (!status && judgement.verdict != PP_VERDICT_OK) {
		pp_say("%s", judgement.reason.text);
		status = judgement.verdict == PP_VERDICT_REGRESSED ? PP_EXIT_GATE
								   : PP_EXIT_TOO_LITTLE;
	}
	pp_judgement_free(&judgement);
	return status;
}

int main(int argc, char **argv)
{
	struct settings settings;
	struct runs runs;

	settings_parse(&settings, argc, argv);

	const struct pp_output output =
		pp_open_output(settings.output,
			       (struct pp_operands){ settings.files.items, settings.files.count });

	if (settings.report.format == PP_FORMAT_TABLE)
		settings.report.style = pp_style_of(output.fd);
	runs_init(&runs, &settings);

	const enum pp_exit status =
		settings.comparison.gate ? gate(&runs, output) : compare(&runs, output);

	runs_deinit(&runs);
	settings_free(&settings);
	return (int)status;
}
