#include "cli/input.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "code/elf/embedded.h"
#include "stream/trace.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void pp_input_open(struct pp_input *input, struct pp_operands files,
		   const struct pp_read_options *options)
{
	if (!files.count && isatty(STDIN_FILENO))
		pp_usage_error("no input: name a recording, or pipe one in");
	*input = (struct pp_input){ .files = files, .options = *options };
	input->options.interrupt = pp_catch_interrupt();
	pp_defs_init(&input->defs);
}

void pp_input_open_preview(struct pp_input *preview, struct pp_input *input, const char *option)
{
	pp_pipe_copies_make(&input->copies, input->files, option);
	pp_input_open(preview, input->files, &input->options);
	preview->copies = input->copies;
	preview->is_preview = true;
}

void pp_input_close(struct pp_input *input)
{
	pp_reader_close(input->reader);
	if (!input->is_preview)
		pp_pipe_copies_free(&input->copies);
	pp_defs_deinit(&input->defs);
	pp_notes_free(&input->notes);
	pp_notes_free(&input->local_notes);
	pp_embedded_destroy(input->embedded);
}

const struct pp_embedded *pp_input_keep_files(struct pp_input *input)
{
	return input->embedded = pp_embedded_create();
}

void pp_input_limit_time(struct pp_input *input, const struct pp_time_range *range)
{
	if (pp_time_range_is_all(range))
		return;
	input->time.range = *range;
	input->options.unwanted &= ~PP_COL_BIT(PP_COL_TIME);
	input->options.opaque_rows = false;
	if (pp_time_range_needs_end(range))
		pp_time_limit_survey(&input->time, &input->copies, input->files, &input->options);
}

struct pp_time_window pp_input_resolve_time(struct pp_input *input,
					    const struct pp_time_range *range)
{
	if (pp_time_range_is_relative(range)) {
		pp_time_limit_survey(&input->time, &input->copies, input->files, &input->options);
		if (!input->time.resolved)
			pp_die(PP_EXIT_FAILED,
			       "--time: the input does not tell when it starts and ends; give seconds of its clock, or give --time to a later tool");
	}
	return pp_time_range_resolve(range, input->time.extent);
}

static bool open_next(struct pp_input *input)
{
	if (input->opened >= PP_MAX(input->files.count, 1) ||
	    (input->opened && *input->options.interrupt && input->status))
		return false;

	const char *path = input->files.count ? input->files.names[input->opened] : "-";

	input->opened++;
	input->name = strcmp(path, "-") ? path : "stdin";
	pp_reader_close(input->reader);
	input->reader = pp_pipe_copies_open(&input->copies, input->opened - 1, path, &input->defs,
					    &input->options);
	return true;
}

static void report_failure(struct pp_input *input, struct pp_item *item)
{
	input->status = PP_EXIT_FAILED;
	input->salvaged |= input->has_rows;
	input->unread |= !input->has_rows || pp_reader_is_interrupted(input->reader);
	if (item->local) {
		pp_say("%s: %s", input->name, item->failure);
		pp_error_set(&input->failure, "%s: %s: %s", pp_tool_name(), input->name,
			     item->failure);
		item->failure = input->failure.text;
	} else if (!input->defers) {
		pp_say("%s: incomplete, as an earlier stage failed (%s)", input->name,
		       item->failure);
	}
}

/* If no column's total wraps, no part of it does. */
static void add_to_totals(struct pp_input *input, const struct pp_batch *batch)
{
	static const enum pp_col summed[PP_COUNT(input->totals)] = { PP_COL_COUNT, PP_COL_PERIOD,
								     PP_COL_WEIGHT,
								     PP_COL_DURATION };

	for (size_t i = 0; i < PP_COUNT(summed) && input->options.summed; i++) {
		const struct pp_column *column = batch->col[summed[i]];
		uint64_t total = input->totals[i];
		bool wrapped = false;

		if (!column || input->options.unwanted & PP_COL_BIT(summed[i]))
			continue;
		for (size_t row = 0; row < batch->rows; row++)
			wrapped |= __builtin_add_overflow(total, pp_get(column, row), &total);
		input->totals[i] = total;
		if (!wrapped)
			continue;
		pp_say("%s: the sum of '%s' does not fit in 64 bits, so the figures are wrong; rec-filter can leave out the records with absurd values",
		       input->name, column->spec.name);
		input->status = PP_EXIT_FAILED;
		input->options.summed = false;
	}
}

static void observe_rows(struct pp_input *input, const struct pp_batch *batch)
{
	input->batches += pp_batch_is(batch, PP_TABLE_RECORDS);
	input->has_rows |=
		pp_batch_is(batch, PP_TABLE_RECORDS) || pp_batch_is(batch, PP_TABLE_TRACE);
	if (input->embedded && pp_batch_is(batch, PP_TABLE_FILES))
		pp_embedded_take(input->embedded, batch);
	if (pp_batch_is(batch, PP_TABLE_TRACE)) {
		const pp_id type = pp_event(&input->defs, pp_trace_chunk_at(batch, 0).event).trace;

		snprintf(input->undecoded, sizeof(input->undecoded), "%s",
			 type ? pp_string(&input->defs, type) : "unknown");
	}
}

/* At an end: what --time could not do. */
static void review_time_limit(struct pp_input *input, struct pp_item *end)
{
	struct pp_time_limit *limit = &input->time;

	if (limit->untimed && !limit->timed && !end->failure) {
		end->failure = "--time needs records with a time, and these have none";
		end->local = true;
	}
	if (limit->before_the_start)
		pp_say("warning: %s: the records are not in time order, and --time counts from the first of them, at %.6f; some are earlier",
		       input->name, (double)limit->extent.start / 1e9);
	limit->before_the_start = 0;
}

static bool read_item(struct pp_input *input, struct pp_item *item)
{
	for (;;) {
		while (!input->reader || !pp_reader_next(input->reader, item))
			if (!open_next(input))
				return false;
		if (item->type == PP_ITEM_ROWS)
			observe_rows(input, item->batch);
		if (item->type == PP_ITEM_END)
			review_time_limit(input, item);
		if (!pp_item_has_rows(item, PP_TABLE_RECORDS) || !item->batch->rows)
			return true;
		if (input->time.at_output)
			pp_time_limit_observe(&input->time, item->batch);
		else
			pp_time_limit_apply(&input->time, item->batch);
		if (item->batch->rows)
			return true;
	}
}

bool pp_input_next(struct pp_input *input, struct pp_item *item)
{
	if (input->released)
		pp_holders_forget(input->holders, PP_COUNT(input->holders));
	input->released = false;
	if (!read_item(input, item))
		return false;
	input->released = pp_item_ends_ids(item);
	if (input->released)
		pp_holders_release(input->holders, PP_COUNT(input->holders), item);
	if (item->type == PP_ITEM_HEADER)
		input->has_rows = false;
	if (item->type == PP_ITEM_HEADER || item->type == PP_ITEM_END)
		pp_hurry_at_interrupt(item->type == PP_ITEM_END ||
				      pp_reader_is_of_file(input->reader));
	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		add_to_totals(input, item->batch);
	if (item->type == PP_ITEM_NOTE)
		pp_notes_add(&input->notes, &item->note);
	if (item->type == PP_ITEM_NOTE && item->local)
		pp_notes_add(&input->local_notes, &item->note);
	if (item->type == PP_ITEM_END && item->failure && !input->is_preview)
		report_failure(input, item);
	if (item->type == PP_ITEM_WATERMARK && input->output_fd &&
	    pp_output_is_unread(input->output_fd))
		raise(SIGPIPE);
	return true;
}

void pp_input_check_decoded(struct pp_input *input)
{
	const char *type = input->undecoded;

	if (!type[0])
		return;
	if (!pp_trace_is_supported(type)) {
		pp_notes_addf(&input->notes, PP_LEVEL_LOSS, "unsupported-trace", 0,
			      PP_TRACE_UNSUPPORTED, type);
	} else if (input->batches) {
		pp_notes_addf(
			&input->notes, PP_LEVEL_WARNING, "undecoded-trace", 0,
			"the input also holds an %s trace; put pt-decode earlier in the pipeline to see it",
			type);
	} else {
		pp_say("%s: holds only an undecoded %s trace; put pt-decode earlier in the pipeline",
		       input->name, type);
		input->status = PP_EXIT_FAILED;
	}
}

bool pp_input_gave_result(const struct pp_input *input)
{
	return !input->status || (input->salvaged && !input->unread);
}

uint64_t pp_input_time_written(const struct pp_input *input)
{
	const char *path = input->files.count ? input->files.names[input->opened - 1] : "-";
	struct stat status;

	return pp_stat_input(path, &status) == 0 && S_ISREG(status.st_mode)
		       ? pp_nanoseconds(status.st_mtim)
		       : 0;
}
