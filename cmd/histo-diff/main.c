/* histo-diff: compare profiles, or fail on a regression. */
#include "settings.h"

#include "analyze/report/heading.h"
#include "cli/input.h"
#include "cli/output.h"

struct run {
	struct settings settings;
	struct pp_comparison comparison;
	struct pp_notes notes;
	enum pp_exit status;
};

/* By default a file needs only function names: a module may go unnamed. */
static void list_required(struct pp_selection *required, const struct settings *settings)
{
	for (size_t i = 0; settings->keys_chosen && i < settings->keys.fields.count; i++)
		pp_selection_add(required, settings->keys.fields.items[i].field.name);
	if (!settings->keys_chosen)
		pp_selection_add(required, "sym");
}

/* Totals, as pcap-stat writes them, have no place that could be named. */
static bool has_places(const struct pp_batch *batch)
{
	return batch->col[PP_COL_IP] || batch->col[PP_COL_PATH];
}

static const char *label_of(const struct settings *settings, size_t file, const char *otherwise)
{
	return file < settings->labels.list.count ? settings->labels.list.items[file] : otherwise;
}

static void keep_notes(struct run *run, const struct pp_input *input, size_t file)
{
	for (size_t i = 0; i < input->notes.list.count; i++) {
		const struct pp_note *note = &input->notes.list.items[i];

		if (run->settings.gate)
			pp_notes_add(&run->notes, note);
		else
			pp_notes_addf(&run->notes, note->level, note->kind, note->count, "%s (%s)",
				      note->message, label_of(&run->settings, file, input->name));
	}
}

static void read_file(struct run *run, char **name)
{
	const struct pp_profile_options options = { .keys = &run->comparison.keys,
						    .by_event = run->comparison.by_event };
	const struct pp_read_options read = pp_profile_read_options(&options);
	struct pp_selection required = { 0 };
	struct pp_error error;
	struct pp_input input;
	struct pp_item item;

	list_required(&required, &run->settings);
	pp_input_open(&input, (struct pp_operands){ name, 1 }, &read);
	pp_input_limit_time(&input, &run->settings.time);

	struct pp_profile *profile = pp_profile_create(&input.defs, &options);

	while (pp_input_next(&input, &item)) {
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS) &&
		    (run->settings.keys_chosen || has_places(item.batch)) &&
		    pp_selection_observe(&required, &input.defs, item.batch, &error) < 0)
			pp_die(PP_EXIT_USAGE, "%s", error.text);
		pp_profile_put(profile, &item);
	}
	pp_input_check_decoded(&input);
	/* Part of a run would pass for a cheaper one. The problem has been reported. */
	if (input.status && (run->settings.gate || !input.batches))
		exit(PP_EXIT_FAILED);
	if (pp_selection_verify(&required, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", input.name, error.text);
	run->status = input.status ? input.status : run->status;
	pp_comparison_add(&run->comparison, profile);
	keep_notes(run, &input, (size_t)(name - run->settings.files.items));
	pp_profile_destroy(profile);
	pp_input_close(&input);
	pp_selection_free(&required);
}

static void write_heading(struct pp_buf *out, const struct run *run)
{
	const enum pp_table_format format = run->settings.report.format;

	if (!pp_format_is_readable(format)) {
		pp_say_notes(&run->notes);
		return;
	}
	if (!run->settings.report.style.width)
		pp_report_notes(out, &run->notes, run->status != PP_EXIT_OK, format);
	for (size_t i = 0; !run->settings.gate && i < run->settings.files.count; i++) {
		pp_heading_begin(out, format);
		pp_buf_printf(out, "file %zu: ", i);
		pp_heading_text(out, label_of(&run->settings, i, run->settings.files.items[i]),
				format);
		pp_buf_text(out, i ? "\n" : " (baseline)\n");
	}
}

/* A command that gave up early would pass for a cheaper one. */
static bool has_failed_run(const struct pp_notes *notes)
{
	for (size_t i = 0; i < notes->list.count; i++)
		if (!strcmp(notes->list.items[i].kind, "workload-failed"))
			return true;
	return false;
}

static enum pp_exit write_result(struct run *run, int fd)
{
	struct pp_difference_options *options = &run->settings.report;
	enum pp_verdict verdict = PP_VERDICT_OK;
	struct pp_buf text = { 0 };
	struct pp_error reason;

	if (options->format == PP_FORMAT_TABLE)
		options->style = pp_style_of(fd);
	write_heading(&text, run);
	if (run->settings.gate)
		verdict = pp_gate_write(&text, &run->comparison, options, &reason);
	else
		pp_difference_write(&text, &run->comparison, options);
	if (options->style.width)
		pp_summarize_notes(&text, &run->notes, run->status != PP_EXIT_OK, options->style,
				   "a pipe or a file gets them all");
	if (run->settings.gate && verdict == PP_VERDICT_OK && has_failed_run(&run->notes)) {
		verdict = PP_VERDICT_UNCLEAR;
		pp_error_set(
			&reason,
			"cannot judge: the command of a run failed, and may have left work undone");
	}

	const enum pp_exit written = pp_write_output(run->settings.output, fd, &text);

	if (written || verdict == PP_VERDICT_OK)
		return written ? written : run->status;
	pp_say("%s", reason.text);
	return verdict == PP_VERDICT_REGRESSED ? PP_EXIT_GATE : PP_EXIT_TOO_LITTLE;
}

int main(int argc, char **argv)
{
	struct run run = { 0 };
	struct settings *settings = &run.settings;

	settings_parse(settings, argc, argv);

	const int fd =
		pp_open_output(settings->output, (struct pp_operands){ settings->files.items,
								       settings->files.count });

	pp_comparison_init(&run.comparison, settings->files.count, &settings->keys);
	for (size_t i = 0; i < settings->files.count; i++)
		read_file(&run, &settings->files.items[i]);
	pp_notes_add_all(&run.notes, &run.comparison.notes);

	const enum pp_exit status = write_result(&run, fd);

	pp_comparison_deinit(&run.comparison);
	pp_notes_free(&run.notes);
	settings_free(settings);
	return (int)status;
}
