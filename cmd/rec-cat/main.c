/* rec-cat: print, convert and compress streams. */
#include "header.h"
#include "merge.h"

#include "cli/arguments.h"
#include "cli/embed.h"
#include "cli/filter.h"
#include "format/text/perf_script.h"

static int list_fields(void)
{
	struct pp_buf text = { 0 };

	for (const struct pp_field *const *part = pp_field_table; *part; part++)
		for (const struct pp_field *field = *part; field->name; field++)
			pp_buf_printf(&text, "%-20s %s\n", field->name, field->help);
	return (int)pp_print(&text);
}

static int print_perf_script(struct pp_operands files, const char *path,
			     const struct pp_time_range *time)
{
	struct pp_input input;
	struct pp_perf_script printer = { .defs = &input.defs };
	struct pp_item item;

	pp_input_open(&input, files, &(struct pp_read_options){ 0 });
	pp_input_limit_time(&input, time);
	const struct pp_output output = pp_open_output(path, files);

	pp_sink_init(&printer.sink, output.fd, false);
	while (!printer.sink.failure && pp_input_next(&input, &item)) {
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			pp_perf_script_print(&printer, item.batch);
		if (item.type == PP_ITEM_WATERMARK)
			pp_sink_flush(&printer.sink);
	}
	pp_sink_finish(&printer.sink);
	if (printer.unnamed && !printer.named)
		pp_notes_addf(&input.notes, PP_LEVEL_INFO, "not-symbolized", 0,
			      "for function names, put symbolize before rec-cat");
	if (!printer.sink.failure) {
		pp_input_check_decoded(&input);
		pp_say_notes(&input.notes);
	}

	const bool failed =
		pp_close_output(output, printer.sink.failure, pp_input_gave_result(&input)) ||
		input.status;

	pp_perf_script_deinit(&printer);
	pp_input_close(&input);
	return failed ? PP_EXIT_FAILED : PP_EXIT_OK;
}

static void send_files(void *filter, struct pp_batch *files)
{
	pp_filter_put_rows(filter, files);
}

static int embed(struct pp_operands files, const struct pp_output_options *output,
		 struct pp_embed_options options)
{
	struct pp_notes notes = { 0 };
	struct pp_filter filter;
	struct pp_item item;

	pp_filter_open(&filter, files, &(struct pp_read_options){ 0 }, output);
	options.search.embedded = pp_input_keep_files(&filter.input);
	options.send = send_files;
	options.context = &filter;

	struct pp_embedder *embedder = pp_embedder_create(&filter.input.defs, &options);

	while (pp_filter_next(&filter, &item)) {
		if (item.type == PP_ITEM_NOTE && !strcmp(item.note.kind, PP_NOTE_NOT_EMBEDDED))
			continue; /* what still holds is said again */
		pp_embedder_feed(embedder, &item,
				 item.type == PP_ITEM_HEADER ? pp_input_time_written(&filter.input)
							     : 0,
				 &notes);
		pp_filter_put_notes(&filter, &notes);
		pp_filter_put(&filter, &item);
	}
	pp_embedder_destroy(embedder);
	return pp_filter_close(&filter);
}

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct pp_selection fields = { 0 };
	struct pp_search_options search = { 0 };
	int embedding = PP_EMBED_NOTHING;
	struct pp_time_range time = { 0 };
	bool merging = false, perf_script = false, listing = false, header = false;
	const struct pp_option options[] = {
		{ "fields", 'F', "LIST", "print these fields, such as ip,sym", PP_OPTION_CALL,
		  &fields, .parse = pp_parse_fields },
		{ "list-fields", 0, NULL, "list the fields that all tools know", PP_OPTION_FLAG,
		  &listing },
		{ "header", 0, NULL, "print where and how the input was recorded", PP_OPTION_FLAG,
		  &header },
		{ "merge", 'm', NULL, "merge the inputs by time", PP_OPTION_FLAG, &merging },
		{ "perf-script", 0, NULL, "print as perf script does", PP_OPTION_FLAG,
		  &perf_script },
		PP_EMBED_OPTIONS(&embedding),
		PP_SEARCH_OPTIONS(&search),
		PP_TIME_OPTION(&time),
		PP_OUTPUT_OPTIONS(&output),
		{ 0 },
	};
	const struct pp_command command = {
		"[FILE...]", "Print records as text, or convert and compress streams.", { options }
	};
	const struct pp_operands files = pp_parse_options(&command, argc, argv);
	struct pp_read_options read = { .opaque_rows = true };
	struct pp_filter filter;
	struct pp_error error;
	struct pp_item item;

	if (listing)
		return list_fields();
	if (embedding && (fields.fields.count || merging || perf_script || header))
		pp_usage_error("--embed copies a stream as it is; run rec-cat again for the rest");
	if (embedding) {
		pp_output_for_embedding(&output);
		return embed(files, &output,
			     (struct pp_embed_options){ search, (enum pp_embed_level)embedding });
	}
	if (output.format == PP_OUTPUT_AUTOMATIC && (!output.compress || fields.fields.count))
		output.format = PP_OUTPUT_TEXT;
	if (header &&
	    (output.format != PP_OUTPUT_TEXT || fields.fields.count || merging || perf_script))
		pp_usage_error("--header prints no records, and takes only -o");
	if ((header || merging) && !pp_time_range_is_all(&time))
		pp_usage_error(
			"--time does not go with --header or --merge; give it to a later tool");
	if (header)
		return print_headers(files, output.path);
	if (perf_script &&
	    (output.format != PP_OUTPUT_TEXT || output.compress || fields.fields.count || merging))
		pp_usage_error("--perf-script is a layout of its own, and takes only -o");
	if (perf_script)
		return print_perf_script(files, output.path, &time);
	if (fields.fields.count && output.format != PP_OUTPUT_TEXT)
		pp_usage_error("-F selects the fields of text; a converted stream keeps them all");
	if (fields.fields.count) {
		output.fields = &fields;
		read.unwanted = ~pp_selection_columns(&fields);
	}
	if (merging) {
		const int status = merge(files, &output, &fields);

		pp_selection_free(&fields);
		return status;
	}
	pp_filter_open(&filter, files, &read, &output);
	pp_input_limit_time(&filter.input, &time);
	while (pp_filter_next(&filter, &item)) {
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS) &&
		    pp_selection_observe(&fields, &filter.input.defs, item.batch, &error) < 0)
			pp_die(PP_EXIT_USAGE, "%s", error.text);
		pp_filter_put(&filter, &item);
	}
	if (pp_selection_verify(&fields, &error) < 0)
		pp_filter_fail(&filter, error.text);
	pp_selection_free(&fields);
	return pp_filter_close(&filter);
}
