#include "format/writer.h"

#include "format/binary/encoder.h"
#include "format/ndjson/encoder.h"
#include "format/text/encoder.h"

struct pp_writer {
	enum pp_output_format format;
	const struct pp_defs *defs;
	struct pp_sink sink;
	struct pp_binary_encoder binary;
	struct pp_json_encoder json;
	struct pp_text_encoder text;
};

struct pp_writer *pp_writer_create(int fd, const struct pp_defs *defs,
				   const struct pp_write_options *options)
{
	struct pp_writer *writer = pp_alloc(1, sizeof(*writer));

	writer->format = options->format;
	writer->defs = defs;
	writer->text.selection = options->fields;
	pp_sink_init(&writer->sink, fd, options->compress);
	return writer;
}

/* A live source follows its rows with a watermark or, in NDJSON, just stops with a short batch. */
static bool reader_may_be_waiting(const struct pp_writer *writer, const struct pp_item *item)
{
	if (item->type == PP_ITEM_ROWS)
		return item->batch->rows < PP_BATCH_ROWS / 8 && !writer->sink.zstd;
	return item->type == PP_ITEM_WATERMARK || item->type == PP_ITEM_END ||
	       item->type == PP_ITEM_HEADER;
}

int pp_writer_put(struct pp_writer *writer, const struct pp_item *item)
{
	if (writer->sink.failure || (item->type == PP_ITEM_ROWS && !item->batch->rows))
		return writer->sink.failure;
	if (item->type == PP_ITEM_ROWS && writer->format != PP_OUTPUT_BINARY)
		pp_batch_expand(item->batch);
	if (writer->format == PP_OUTPUT_BINARY)
		pp_binary_encode(&writer->binary, &writer->sink.buf, writer->defs, item);
	else if (writer->format == PP_OUTPUT_NDJSON)
		pp_json_encode(&writer->json, &writer->sink, writer->defs, item);
	else
		pp_text_encode(&writer->text, &writer->sink, writer->defs, item);
	if (reader_may_be_waiting(writer, item))
		pp_sink_flush(&writer->sink);
	else
		pp_sink_commit(&writer->sink);
	return writer->sink.failure;
}

int pp_writer_close(struct pp_writer *writer, uint64_t *size)
{
	pp_sink_finish(&writer->sink);

	const int failure = writer->sink.failure;

	if (size)
		*size = writer->sink.written;
	pp_binary_encoder_free(&writer->binary);
	pp_json_encoder_free(&writer->json);
	pp_text_encoder_free(&writer->text);
	free(writer);
	return failure;
}
