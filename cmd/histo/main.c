/* histo: sum a stream into tables. */
#include "report.h"

#include "base/file.h"
#include "cli/input.h"
#include "cli/output.h"

#include <errno.h>

#define DEFAULT_SORT "comm,dso,sym"

static int parse_sort(void *selection, const char *list, struct pp_error *error)
{
	return pp_selection_parse(selection, list, error);
}

static void read_all(struct pp_input *input, struct pp_selection *sort,
		     struct pp_histogram *histogram)
{
	struct pp_error error;
	struct pp_item item;

	while (pp_input_next(input, &item)) {
		if (item.type == PP_ITEM_RESET || item.type == PP_ITEM_END)
			pp_histogram_settle(histogram);
		if (item.type != PP_ITEM_ROWS || !pp_batch_is(item.batch, PP_TABLE_RECORDS))
			continue;
		if (pp_selection_observe(sort, &input->defs, item.batch, &error) < 0)
			pp_die(PP_EXIT_USAGE, "%s", error.text);
		pp_histogram_add(histogram, item.batch);
	}
	pp_input_check_decoded(input);
}

int main(int argc, char **argv)
{
	struct pp_selection sort = { 0 };
	const char *path = NULL;
	int format = PP_FORMAT_TABLE;
	const struct pp_option options[] = {
		{ "sort", 's', "FIELDS", "one row for each value of these (" DEFAULT_SORT ")",
		  PP_OPTION_CALL, &sort, .parse = parse_sort },
		{ "format", 0, "table|csv|tsv|ndjson", "the form of the output", PP_OPTION_CHOICE,
		  &format },
		PP_OUTPUT_FILE_OPTION(&path),
		{ 0 },
	};
	const struct pp_command command = {
		"[FILE...]", "Sum the records of a stream into a table for each event.", { options }
	};
	const struct pp_operands files = pp_parse_options(&command, argc, argv);
	const bool chosen = sort.fields.count > 0;
	struct pp_error error;

	if (!chosen && pp_selection_parse(&sort, DEFAULT_SORT, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s", error.text);

	struct pp_field *fields = pp_alloc(sort.fields.count + 1, sizeof(*fields));
	struct pp_read_options read = { .unwanted = ~pp_selection_columns(&sort) };
	struct report report = { .fields = fields, .format = (enum pp_table_format)format };
	struct pp_input input;
	struct pp_buf text = { 0 };

	fields[report.field_count++] = pp_field_named("event");
	for (size_t i = 0; i < sort.fields.count; i++)
		if (strcmp(sort.fields.items[i].field.name, "event") != 0)
			fields[report.field_count++] = sort.fields.items[i].field;
	read.no_callers = read.unwanted & PP_COL_BIT(PP_COL_STACK);
	pp_input_open(&input, files, &read);

	const int fd = pp_open_output(path, files);
	struct pp_histogram *histogram =
		pp_histogram_create(&input.defs, fields, report.field_count);

	read_all(&input, &sort, histogram);
	if (chosen && pp_selection_verify(&sort, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", input.name, error.text);
	if (!chosen && sort.any_rows && !sort.fields.items[sort.fields.count - 1].seen) {
		pp_notes_addf(&input.notes, PP_LEVEL_INFO, "not-symbolized", 0,
			      "for function names, put symbolize before histo");
		report.field_count--;
	}
	report.histogram = histogram;
	report.notes = &input.notes;
	report.incomplete = input.status != PP_EXIT_OK;
	if (input.batches || !report.incomplete)
		write_report(&text, &report);
	if (format != PP_FORMAT_TABLE || !text.size)
		pp_say_notes(&input.notes);

	const enum pp_exit written =
		pp_close_output(path, fd, pp_write_all(fd, pp_buf_view(&text)) < 0 ? errno : 0);
	const enum pp_exit status = written ? written : input.status;

	pp_buf_free(&text);
	pp_histogram_destroy(histogram);
	pp_input_close(&input);
	pp_selection_free(&sort);
	free(fields);
	return (int)status;
}
