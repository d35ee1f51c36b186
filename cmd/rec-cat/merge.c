#include "merge.h"

#include "analyze/merge/merger.h"
#include "cli/input.h"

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

int merge(struct pp_operands files, const struct pp_output_options *output,
	  struct pp_selection *fields)
{
	const size_t count = PP_MAX(files.count, 1);
	const int fd = pp_open_output(output->path, files);
	const struct pp_write_options options = pp_output_resolve(output, fd);
	struct pp_input *inputs = pp_alloc(count, sizeof(*inputs));
	struct pp_error failure = { 0 };
	struct pp_notes notes = { 0 };
	struct pp_merger merger;

	for (size_t i = 0; i < count; i++)
		pp_input_open(&inputs[i], (struct pp_operands){ files.names + i, files.count > 0 },
			      &(struct pp_read_options){ 0 });
	pp_merger_init(&merger, count);
	merger.send = write_item;
	merger.context = pp_writer_create(fd, &merger.defs, &options);
	merge_all(&merger, inputs, fields, &failure);
	write_item(merger.context,
		   &(struct pp_item){ PP_ITEM_END,
				      .failure = pp_failed(&failure) ? failure.text : NULL });

	const bool deferred = pp_defers_notes(fd, &options);
	const enum pp_exit written = pp_close_stream(output->path, fd, options.format,
						     pp_writer_close(merger.context, NULL));

	for (size_t i = 0; i < count; i++) {
		pp_notes_add_all(&notes, &inputs[i].notes);
		pp_input_close(&inputs[i]);
	}
	if (!deferred)
		pp_say_notes(&notes);
	pp_notes_free(&notes);
	pp_merger_deinit(&merger);
	free(inputs);
	return (int)(pp_failed(&failure) ? PP_EXIT_FAILED : written);
}
