#include "merge.h"

#include "analyze/merge/merger.h"
#include "cli/input.h"

#include <sys/stat.h>

enum {
	OPEN_MAX = 8 /* files that are read side by side */
};

static bool write_item(void *writer, const struct pp_item *item)
{
	return pp_writer_put(writer, item) == 0;
}

static void merge_all(struct pp_merger *merger, struct pp_input *inputs,
		      struct pp_selection *fields, struct pp_error *failure)
{
	struct pp_error error;
	struct pp_item item;

	for (size_t i; pp_merger_wants(merger, &i);) {
		const bool more = pp_input_next(&inputs[i], &item);

		if (more && pp_item_has_rows(&item, PP_TABLE_RECORDS) &&
		    pp_selection_observe(fields, &inputs[i].defs, item.batch, &error) < 0)
			pp_die(PP_EXIT_USAGE, "%s", error.text);
		if (more && item.failure)
			pp_error_set(failure, "%s", item.failure);
		if (pp_merger_put(merger, i, &inputs[i].defs, more ? &item : NULL, &error) < 0)
			pp_die(PP_EXIT_FAILED, "%s: %s", inputs[i].name, error.text);
	}
	if (pp_failed(&merger->failure)) {
		pp_say("%s", merger->failure.text);
		pp_error_set(failure, "%s: %s", pp_tool_name(), merger->failure.text);
	} else if (pp_selection_verify(fields, failure) < 0) {
		pp_say("%s", failure->text);
	}
}

/*
 * Each open input takes descriptors and memory. So of many files, most are read one after the other
 * into the merger's queue. Moves those to the front, and returns their number.
 */
static size_t choose_series(char **names, size_t count)
{
	size_t chosen = 0;
	struct stat status;

	for (size_t i = 0; i < count && chosen + OPEN_MAX < count; i++) {
		char *name = names[i];

		if (!strcmp(name, "-") || (stat(name, &status) == 0 && !S_ISREG(status.st_mode) &&
					   !S_ISDIR(status.st_mode)))
			continue;
		names[i] = names[chosen];
		names[chosen++] = name;
	}
	return chosen;
}

static struct pp_input *open_inputs(struct pp_merger *merger, struct pp_operands files)
{
	const size_t series = choose_series(files.names, files.count);
	const size_t first = series ? series : files.count > 0, count = 1 + files.count - first;
	struct pp_input *inputs = pp_alloc(count, sizeof(*inputs));

	pp_merger_init(merger, count);
	if (series)
		pp_merger_set_series(merger, 0);
	for (size_t i = 0; i < count; i++)
		pp_input_open(&inputs[i],
			      i ? (struct pp_operands){ files.names + first + i - 1, 1 }
				: (struct pp_operands){ files.names, first },
			      &(struct pp_read_options){ 0 });
	return inputs;
}

int merge(struct pp_operands files, const struct pp_output_options *output,
	  struct pp_selection *fields)
{
	struct pp_merger merger;
	struct pp_input *inputs = open_inputs(&merger, files);
	struct pp_output file = pp_open_output(output->path, files);
	const struct pp_write_options options = pp_output_resolve(output, file.fd);
	const bool deferred = pp_defers_notes(file.fd, &options);
	struct pp_error failure = { 0 };
	struct pp_notes notes = { 0 };
	bool has_result = true;

	file.shows_cut = options.format != PP_OUTPUT_TEXT;
	merger.send = write_item;
	merger.context = pp_writer_create(file.fd, &merger.defs, &options);
	merge_all(&merger, inputs, fields, &failure);
	pp_merger_begin(&merger);
	write_item(merger.context,
		   &(struct pp_item){ PP_ITEM_END,
				      .failure = pp_failed(&failure) ? failure.text : NULL });
	for (size_t i = 0; i < merger.inputs.count; i++) {
		has_result &= pp_input_gave_result(&inputs[i]);
		pp_notes_add_all(&notes, &inputs[i].notes);
		pp_input_close(&inputs[i]);
	}

	const enum pp_exit written = pp_close_output(file, pp_writer_close(merger.context, NULL),
						     has_result && !pp_failed(&merger.failure));

	if (!deferred)
		pp_say_notes(&notes);
	pp_notes_free(&notes);
	pp_merger_deinit(&merger);
	free(inputs);
	return (int)(pp_failed(&failure) ? PP_EXIT_FAILED : written);
}
