#include "cli/filter.h"

void pp_filter_open(struct pp_filter *filter, struct pp_operands files,
		    const struct pp_read_options *read, const struct pp_output_options *output)
{
	*filter = (struct pp_filter){ 0 };
	pp_input_open(&filter->input, files, read);
	filter->file = pp_open_output(output->path, files);
	filter->input.output_fd = filter->file.fd;
	filter->output = pp_output_resolve(output, filter->file.fd);
	filter->file.shows_cut = filter->output.format != PP_OUTPUT_TEXT;
	filter->input.options.opaque_rows &= filter->output.format == PP_OUTPUT_BINARY;
	filter->input.defers = pp_defers_notes(filter->file.fd, &filter->output);
	filter->writer = pp_writer_create(filter->file.fd, &filter->input.defs, &filter->output);
}

void pp_filter_limit_output_time(struct pp_filter *filter, const struct pp_time_range *range)
{
	pp_input_limit_time(&filter->input, range);
	filter->input.time.at_output = true;
}

bool pp_filter_next(struct pp_filter *filter, struct pp_item *item)
{
	return !filter->write_failure && pp_input_next(&filter->input, item);
}

void pp_filter_put(struct pp_filter *filter, const struct pp_item *item)
{
	if (filter->input.time.at_output && pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		pp_time_limit_apply(&filter->input.time, item->batch);
		if (!item->batch->rows)
			return;
	}
	if (item->type == PP_ITEM_NOTE)
		pp_notes_add(&filter->sent, &item->note);
	if (item->type == PP_ITEM_END && !item->failure && pp_failed(&filter->failure))
		filter->write_failure = pp_writer_put(
			filter->writer,
			&(struct pp_item){ .type = PP_ITEM_END, .failure = filter->failure.text });
	else
		filter->write_failure = pp_writer_put(filter->writer, item);
}

void pp_filter_put_rows(struct pp_filter *filter, struct pp_batch *batch)
{
	pp_filter_put(filter, &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = batch });
	pp_batch_clear(batch);
}

void pp_filter_put_notes(struct pp_filter *filter, struct pp_notes *notes)
{
	for (size_t i = 0; i < notes->list.count; i++) {
		pp_notes_add(&filter->input.notes, &notes->list.items[i]);
		pp_notes_add(&filter->input.local_notes, &notes->list.items[i]);
		pp_filter_put(filter, &(struct pp_item){ .type = PP_ITEM_NOTE,
							 .note = notes->list.items[i] });
	}
	pp_notes_free(notes);
}

void pp_filter_fail(struct pp_filter *filter, const char *problem)
{
	pp_say("%s", problem);
	pp_error_set(&filter->failure, "%s: %s", pp_tool_name(), problem);
	filter->input.status = PP_EXIT_FAILED;
}

static void show_notes(struct pp_filter *filter)
{
	struct pp_input *input = &filter->input;

	if (filter->output.format == PP_OUTPUT_TEXT) {
		pp_notes_free(&input->notes);
		input->notes = filter->sent;
		filter->sent = (struct pp_notes){ 0 };
		if (!filter->trace_used)
			pp_input_check_decoded(input);
		pp_say_notes(&input->notes);
	} else if (!input->defers) {
		pp_say_stream_notes(&filter->sent, &input->local_notes);
	}
}

int pp_filter_close(struct pp_filter *filter)
{
	const int unflushed = pp_writer_close(filter->writer, NULL);
	const int failure = filter->write_failure ? filter->write_failure : unflushed;

	if (!failure)
		show_notes(filter);

	const enum pp_exit written =
		pp_close_output(filter->file, failure, pp_input_gave_result(&filter->input));
	const enum pp_exit status = written ? written : filter->input.status;

	pp_notes_free(&filter->sent);
	pp_input_close(&filter->input);
	return (int)status;
}
