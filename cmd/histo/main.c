/* histo: sum a stream into tables. */
#include "live.h"
#include "memory_c2c.h"
#include "sums.h"
#include "verdict.h"

#include "base/file.h"
#include "cli/output.h"
#include "cli/pager.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct run {
	struct settings settings;
	struct pp_input input;
	struct pp_output output;
	struct pp_meta meta; /* of all the streams */
	size_t headers;
	bool needs_spans;
	struct pp_profile *profile;
	struct pp_selection kept;
	struct pp_reducer *reducer;      /* for --format stream */
	struct pp_contention contention; /* for --c2c */
};

static void take_header(struct run *run, const struct pp_meta *meta)
{
	pp_meta_combine(&run->meta, meta, !run->headers);
	if (!run->headers && !strcmp(pp_meta_get(meta, PP_META_FLOW), PP_FLOW_CALL_GRAPH)) {
		settings_take_call_graph(&run->settings);
		run->profile->options = run->settings.profile;
	}
	run->headers++;
	run->needs_spans |= !strcmp(pp_meta_get(meta, PP_META_NEEDS), "rec-spans");
}

static void open_input(struct run *run)
{
	const struct settings *settings = &run->settings;
	struct pp_read_options read = pp_profile_read_options(&settings->profile);

	if (settings->stream) {
		choose_kept_fields(&run->kept, settings);
		run->reducer = pp_reducer_create(&run->input.defs, &run->kept,
						 settings->profile.histogram.time_quantum);
	}
	read.unwanted &=
		~(pp_selection_columns(&settings->required) | pp_selection_columns(&run->kept));
	if (settings->report.max_time || settings->stream)
		read.unwanted &= ~PP_COL_BIT(PP_COL_TIME);
	if (settings->contention)
		read.unwanted = ~C2C_COLUMNS;
	read.no_callers = read.unwanted & PP_COL_BIT(PP_COL_STACK);
	pp_input_open(&run->input, settings->files, &read);
	pp_input_limit_time(&run->input, &settings->time);
}

static void take_records(struct run *run, const struct pp_batch *batch)
{
	struct pp_error error;

	if (pp_selection_observe(&run->settings.required, &run->input.defs, batch, &error) < 0)
		pp_die(PP_EXIT_USAGE, "%s", error.text);
	if (run->settings.contention)
		pp_contention_add(&run->contention, &run->input.defs, batch);
}

static void read_all(struct run *run)
{
	struct live *live = run->settings.live
				    ? live_start(&run->settings, &run->input.defs, run->output.fd)
				    : NULL;
	struct pp_item item;

	while (pp_input_next(&run->input, &item)) {
		if (item.type == PP_ITEM_HEADER)
			take_header(run, item.meta);
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			take_records(run, item.batch);
		if (!run->settings.contention)
			pp_profile_put(run->profile, &item);
		if (run->reducer)
			pp_reducer_put(run->reducer, &item);
		if (live)
			live_put(live, &item);
	}
	if (live)
		live_stop(live);
}

/* On a terminal the notes go into `footer`, where they cannot push the table off the screen. */
static void compose(struct run *run, struct pp_buf *text, struct pp_buf *footer)
{
	struct pp_report_options options = run->settings.report;
	struct pp_error error;

	if (run->settings.contention && c2c_finish(&run->contention, &run->input.notes, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", run->input.name, error.text);
	if (options.format == PP_FORMAT_TABLE)
		options.style = settings_style(&run->settings, run->output.fd);
	options.fixed = pp_meta_get(&run->meta, PP_META_FIXED);
	if (options.style.width && !run->settings.verbose)
		pp_summarize_notes(footer, &run->input.notes, run->input.status != PP_EXIT_OK,
				   options.style, "--verbose lists them");
	else if (pp_format_is_readable(options.format))
		pp_report_notes(text, &run->input.notes, run->input.status != PP_EXIT_OK,
				options.format);
	if (run->settings.contention)
		c2c_write(text, &run->contention, options.format, options.style, options.top);
	else if (!pp_report_write(text, run->profile, &options) && options.function)
		pp_die(PP_EXIT_FAILED,
		       "%s: no call chain has a function named '%s'; histo --children lists them",
		       run->input.name, options.function);
}

/* Whether someone at a terminal would miss the notes that head a table. */
static bool hides_notes(int fd)
{
	struct stat status;

	return isatty(STDERR_FILENO) && !isatty(fd) && fstat(fd, &status) == 0 &&
	       !S_ISFIFO(status.st_mode);
}

static int write_plainly(int fd, const struct pp_buf *text)
{
	return pp_write_all(fd, pp_buf_view(text)) < 0 ? errno : 0;
}

/* Returns 0, or the errno of a failed write. */
static int write_tables(struct run *run)
{
	const bool readable = pp_format_is_readable(run->settings.report.format);
	struct pp_buf text = { 0 }, footer = { 0 };

	if (run->input.batches || run->input.status == PP_EXIT_OK)
		compose(run, &text, &footer);
	if (!readable || !text.size || hides_notes(run->output.fd))
		pp_say_notes(&run->input.notes);

	int failure = run->settings.no_pager ? write_plainly(run->output.fd, &text)
					     : pp_write_paged(run->output.fd, pp_buf_view(&text));

	if (!failure)
		failure = write_plainly(run->output.fd, &footer);
	pp_buf_free(&footer);
	pp_buf_free(&text);
	return failure;
}

int main(int argc, char **argv)
{
	struct run run = { 0 };
	const struct settings *settings = &run.settings;

	settings_parse(&run.settings, argc, argv);
	open_input(&run);
	run.output = (settings->live ? pp_open_live_output : pp_open_output)(settings->output,
									     settings->files);
	run.output.shows_cut = run.reducer;
	run.input.output_fd = run.output.fd;
	run.profile = pp_profile_create(&run.input.defs, &settings->profile);
	read_all(&run);
	check_profile(settings, run.profile, &run.input,
		      run.needs_spans &&
			      (run.profile->any_unpaired || !run.profile->sections.count));

	const int failure = run.reducer ? write_sums(run.output.fd, run.reducer, &run.meta,
						     &run.input, settings)
					: write_tables(&run);
	enum pp_exit status =
		pp_close_output(run.output, failure, pp_input_gave_result(&run.input));

	if (run.reducer)
		pp_reducer_destroy(run.reducer);
	if (!status)
		status = run.input.status ? run.input.status
					  : apply_gates(settings, run.profile, &run.input.notes);
	pp_profile_destroy(run.profile);
	pp_contention_free(&run.contention);
	pp_selection_free(&run.kept);
	pp_meta_free(&run.meta);
	pp_input_close(&run.input);
	settings_free(&run.settings);
	return (int)status;
}
