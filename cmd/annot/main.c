/* annot: instructions and source lines with their cost. */
#include "diff.h"
#include "settings.h"

#include "analyze/compare/setup.h"
#include "analyze/report/report.h"
#include "analyze/report/terminal.h"
#include "cli/input.h"
#include "cli/output.h"

#include <stdio.h>
#include <unistd.h>

static void open_input(struct pp_input *input, const struct settings *settings,
		       struct pp_operands files)
{
	pp_input_open(input, files,
		      &(struct pp_read_options){ .unwanted = ~pp_profiler_columns(),
						 .no_callers = true,
						 .summed = true });
	pp_input_limit_time(input, &settings->time);
}

static void read_profile(struct pp_input *input, const struct settings *settings,
			 struct pp_code_profile *profile)
{
	const struct pp_symbolize_options *symbolize = &settings->lister.symbolize;
	const struct pp_profiler_options options = {
		symbolize, symbolize->search.symfs || symbolize->kallsyms || symbolize->vmlinux,
		settings->events.list.items, settings->events.list.count
	};
	struct pp_profiler *profiler = pp_profiler_create(profile, &input->defs, &options);
	struct pp_item item;

	input->holders[0] = pp_profiler_holder(profiler);
	while (pp_input_next(input, &item)) {
		if (item.type == PP_ITEM_HEADER)
			pp_profiler_begin(profiler, item.meta);
		else if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			pp_profiler_add(profiler, item.batch);
	}
	pp_input_check_decoded(input);
	pp_profiler_finish(profiler, &input->notes);
}

static bool wants_color(int choice, int fd)
{
	return choice == COLOR_AUTO ? pp_style_of(fd).colour : choice == COLOR_ALWAYS;
}

static enum pp_exit write_report(const struct settings *settings, struct pp_output output,
				 bool has_result)
{
	static void (*const writers[])(struct pp_buf *,
				       const struct report *) = { [FORMAT_TEXT] = write_text,
								  [FORMAT_NDJSON] = write_ndjson,
								  [FORMAT_HTML] = write_html };
	struct pp_buf text = { 0 };

	if (settings->report.listings.count)
		writers[settings->format](&text, &settings->report);
	return pp_write_output(output, &text, has_result && text.size);
}

static void compare_setups(const struct pp_code_profile *base, const struct pp_code_profile *next,
			   struct pp_notes *notes)
{
	struct pp_setups setups = { 0 };
	struct pp_error error;

	pp_setups_add(&setups, &base->meta, PP_BASE);
	pp_setups_add(&setups, &next->meta, PP_NEW);
	if (pp_setups_check(&setups, &error) < 0)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "mismatch", 0, "%s", error.text);
	pp_setups_free(&setups);
}

static enum pp_exit write_diff(const struct settings *settings, struct pp_lister *lister,
			       struct pp_notes *notes, struct messages *failures,
			       struct pp_output output, bool has_result)
{
	struct settings own = *settings;
	char *path = pp_strdup(settings->base);
	struct pp_code_profile base;
	struct pp_buf text = { 0 };
	struct pp_input input;

	open_input(&input, settings, (struct pp_operands){ &path, 1 });
	own.lister.symbolize.search.embedded = pp_input_keep_files(&input);
	read_profile(&input, &own, &base);
	pp_notes_add_all(notes, &input.notes);
	compare_setups(&base, settings->report.profile, notes);

	struct diff diff = { { { &base, pp_lister_create(&base, &own.lister) },
			       { settings->report.profile, lister } },
			     &settings->report };

	if (input.batches || !input.status)
		diff_make(&diff, &settings->choice, notes, failures);
	for (enum pp_side side = 0; side < PP_SIDES; side++)
		pp_lister_note_changes(diff.sides[side].lister, notes);
	(settings->format == FORMAT_NDJSON ? diff_write_ndjson : diff_write_text)(&text, &diff);

	has_result &= pp_input_gave_result(&input) && (text.size || !failures->list.count);

	const enum pp_exit written = pp_write_output(output, &text, has_result),
			   status = written ? written : input.status;

	diff_free(&diff);
	pp_lister_destroy(diff.sides[PP_BASE].lister);
	pp_code_profile_free(&base);
	pp_input_close(&input);
	free(path);
	return status;
}

/* On a terminal, a list of them would push the listing off the screen. */
static void say_notes(const struct pp_notes *notes, bool on_terminal)
{
	struct pp_buf text = { 0 };

	if (!on_terminal || !isatty(STDERR_FILENO)) {
		pp_say_notes(notes);
		return;
	}
	pp_summarize_notes(&text, notes, false, pp_style_of(STDERR_FILENO),
			   "with -o FILE, all are listed");
	fputs(pp_buf_c_string(&text), stderr);
	pp_buf_free(&text);
}

static enum pp_exit annotate(struct settings *settings, const struct pp_code_profile *profile,
			     struct pp_input *input, struct pp_output output)
{
	struct pp_lister *lister = pp_lister_create(profile, &settings->lister);
	struct pp_sources sources = {
		{ settings->prefix_maps.list.items, settings->prefix_maps.list.count,
		  settings->source_dirs.list.items, settings->source_dirs.list.count,
		  settings->lister.symbolize.search.symfs },
		&input->notes,
	};
	struct report *report = &settings->report;
	struct messages failures = { 0 };

	report->profile = profile;
	report->sources = &sources;
	report->notes = &input->notes;
	report->color = wants_color(settings->color, output.fd);
	report->incomplete = input->status != PP_EXIT_OK;
	if (!settings->base)
		list_chosen(report, lister, &settings->choice, &input->notes, &failures);
	pp_lister_note_changes(lister, &input->notes);

	const bool on_terminal = isatty(output.fd), has_result = pp_input_gave_result(input);
	const enum pp_exit written = settings->base ? write_diff(settings, lister, &input->notes,
								 &failures, output, has_result)
						    : write_report(settings, output, has_result);
	const enum pp_exit status = failures.list.count ? PP_EXIT_FAILED : written;

	say_notes(&input->notes, on_terminal);
	for (size_t i = 0; i < failures.list.count; i++)
		pp_say("%s", failures.list.items[i]);
	messages_free(&failures);
	for (size_t i = 0; i < report->listings.count; i++)
		pp_listing_free(&report->listings.items[i]);
	PP_VEC_FREE(&report->listings);
	report->sources = NULL;
	pp_sources_free(&sources);
	pp_lister_destroy(lister);
	return status;
}

static enum pp_exit report_no_samples(const struct settings *settings, const struct pp_input *input)
{
	pp_say_notes(&input->notes);
	if (input->status != PP_EXIT_OK)
		return input->status;
	if (!input->batches) {
		pp_say("%s: no samples", input->name);
		return PP_EXIT_TOO_LITTLE;
	}
	pp_say("%s: no samples of the event '%s'; histo --sort event lists those that there are",
	       input->name, settings->events.list.count ? settings->events.list.items[0] : "");
	return PP_EXIT_FAILED;
}

static void open_kcore(struct pp_lister_options *options, const char *path)
{
	struct pp_saved_kcore *kcore = &options->kcore;
	struct pp_error error;

	if (!(kcore->memory = pp_kcore_open(path, &error)))
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	kcore->file = pp_elf_open(kcore->memory->file->path, &error);
	if (kcore->memory->file->header.e_type != ET_CORE)
		pp_die(PP_EXIT_FAILED,
		       "%s: not a copy of kcore; give a kernel image with --vmlinux", path);
	if (!options->symbolize.kallsyms)
		options->symbolize.kallsyms = kcore->memory->kallsyms;
}

static struct pp_output open_output(const struct settings *settings)
{
	pp_protect_input(settings->output, settings->base);
	pp_protect_input(settings->output, settings->lister.symbolize.kallsyms);
	pp_protect_input(settings->output, settings->lister.symbolize.vmlinux);
	return pp_open_output(settings->output, settings->files);
}

int main(int argc, char **argv)
{
	struct pp_code_profile profile;
	struct settings settings;
	struct pp_input input;

	settings_parse(&settings, argc, argv);
	if (settings.kcore)
		open_kcore(&settings.lister, settings.kcore);
	open_input(&input, &settings, settings.files);

	const struct pp_output output = open_output(&settings);

	input.output_fd = output.fd;
	settings.lister.symbolize.search.embedded = pp_input_keep_files(&input);
	read_profile(&input, &settings, &profile);

	enum pp_exit status = profile.events.count ? annotate(&settings, &profile, &input, output)
						   : report_no_samples(&settings, &input);

	if (status == PP_EXIT_OK)
		status = input.status;
	if (status == PP_EXIT_OK && settings.strict && pp_notes_have_loss(&input.notes))
		status = PP_EXIT_GATE;
	pp_code_profile_free(&profile);
	pp_input_close(&input);
	pp_kcore_close(settings.lister.kcore.memory);
	pp_elf_close(settings.lister.kcore.file);
	settings_free(&settings);
	return (int)status;
}
