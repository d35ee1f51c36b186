#include "public/state.h"

#include <errno.h>

enum {
	DEFS_LIMIT = 64 << 20
};

static void put(struct perfpipe_writer *writer, const struct pp_item *item)
{
	struct pp_meta none = { 0 };

	if (!writer->in_stream && item->type != PP_ITEM_HEADER)
		writer->write_failure =
			pp_writer_put(writer->output, &(struct pp_item){ PP_ITEM_HEADER, &none });
	writer->write_failure = pp_writer_put(writer->output, item);
	writer->in_stream = item->type != PP_ITEM_END;
}

/* The source is still reading its own batch. */
static void send_rows(void *context, struct pp_batch *batch)
{
	struct perfpipe_writer *writer = context;

	if (batch->rows)
		put(writer, &(struct pp_item){ PP_ITEM_ROWS, .batch = batch });
	if (!writer->source || batch != writer->source->batch)
		pp_batch_clear(batch);
}

struct perfpipe_writer *perfpipe_create(int fd, const char *format, struct perfpipe_reader *source)
{
	const bool ndjson = !strcmp(format, "ndjson");

	if ((!ndjson && strcmp(format, "binary") != 0) ||
	    (source && (source->started || source->writer)))
		return NULL;

	struct perfpipe_writer *writer = pp_alloc(1, sizeof(*writer));

	pp_defs_init(&writer->own_defs);
	writer->source = source;
	writer->defs = source ? &source->defs : &writer->own_defs;
	writer->output = pp_writer_create(
		fd, writer->defs,
		&(struct pp_write_options){ ndjson ? PP_OUTPUT_NDJSON : PP_OUTPUT_BINARY });
	writer->object = json_object();
	pp_json_rows_init(&writer->parser, writer->defs);
	pp_batch_init(&writer->made, PP_TABLE_RECORDS);
	pp_selector_init(&writer->kept, writer->defs, &(struct pp_conditions){ 0 },
			 (struct pp_thinning){ .every = 1, .limit = UINT64_MAX });
	writer->kept.send = send_rows;
	writer->kept.context = writer;
	if (source)
		source->writer = writer;
	return writer;
}

static void send_kept(struct perfpipe_writer *writer)
{
	if (writer->source && writer->kept.slices.count)
		pp_selector_send(&writer->kept, writer->source->batch);
}

void pp_public_pass(struct perfpipe_writer *writer, const struct pp_item *item)
{
	send_kept(writer);
	send_rows(writer, &writer->made);
	if (item)
		put(writer, item);
}

void perfpipe_keep(struct perfpipe_writer *writer)
{
	if (PP_UNLIKELY(writer->made.rows))
		send_rows(writer, &writer->made);
	if (writer->source && writer->source->batch)
		pp_selector_keep(&writer->kept, writer->source->record);
}

void perfpipe_set_number(struct perfpipe_writer *writer, const char *name, uint64_t value)
{
	json_object_set_new_nocheck(writer->object, name,
				    value > INT64_MAX ? json_sprintf("0x%jx", (uintmax_t)value)
						      : json_integer((json_int_t)value));
}

void perfpipe_set_text(struct perfpipe_writer *writer, const char *name, const char *value)
{
	json_object_set_new_nocheck(writer->object, name,
				    value ? json_string_nocheck(value) : json_null());
}

/* No id is kept from one record to the next, so there is nothing to carry. */
static void reset(struct perfpipe_writer *writer)
{
	pp_public_pass(writer, &(struct pp_item){ PP_ITEM_RESET });
	pp_defs_deinit(writer->defs);
	pp_defs_init(writer->defs);
}

int perfpipe_write(struct perfpipe_writer *writer)
{
	struct pp_error *problem = &writer->parser.values.problem;

	send_kept(writer);
	if (!writer->source && pp_defs_memory(writer->defs) > DEFS_LIMIT)
		reset(writer);
	problem->text[0] = '\0';
	pp_json_read_row(&writer->parser, writer->object, PP_TABLE_RECORDS);
	json_object_clear(writer->object);
	if (pp_failed(problem)) {
		pp_error_set(&writer->failure, "a record was refused: %s", problem->text);
		return EINVAL;
	}
	while (!pp_batch_copy_row(&writer->made, &writer->parser.row, 0))
		send_rows(writer, &writer->made);
	/* The source has ended, and will drop the definitions if it is read again. */
	if (writer->source && !writer->source->batch)
		send_rows(writer, &writer->made);
	return writer->write_failure;
}

int perfpipe_finish(struct perfpipe_writer *writer, const char *failure)
{
	if (!failure && pp_failed(&writer->failure))
		failure = writer->failure.text;
	pp_public_pass(writer, NULL);
	if (writer->in_stream || failure || !writer->source || !writer->source->started)
		put(writer, &(struct pp_item){ PP_ITEM_END, .failure = failure });

	const int result = pp_writer_close(writer->output, NULL);

	if (writer->source)
		writer->source->writer = NULL;
	pp_selector_deinit(&writer->kept);
	pp_batch_deinit(&writer->made);
	pp_json_rows_deinit(&writer->parser);
	json_decref(writer->object);
	pp_defs_deinit(&writer->own_defs);
	free(writer);
	return result;
}
