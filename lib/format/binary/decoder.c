#include "format/binary/decoder.h"

#include "base/crc32c.h"
#include "format/binary/defs_frame.h"
#include "format/binary/frame.h"
#include "format/binary/rows_frame.h"

#include <inttypes.h>

/* Definitions stay in memory, and zstd can pack millions of them into a few bytes. */
enum {
	DEFS_MEMORY = 128 << 20,
	DEFS_MEMORY_PER_BYTE = 256, /* of the input */
};

struct binary_decoder {
	struct pp_decoder base;
	struct pp_decode_context *context;
	struct pp_numbering numbering;
	struct pp_batch batch;
	bool started;
	bool defs_lost; /* until the next reset, no definition can be trusted to have its id */
	uint64_t frame_offset;
};

enum outcome {
	GIVEN,   /* the item is filled in */
	GO_ON,   /* the frame gave no item */
	STOPPED, /* the stream ends here, without an end frame */
};

static void damage(struct binary_decoder *decoder, const char *problem)
{
	pp_report_damage(decoder->context, "offset 0x%" PRIx64 ": %s", decoder->frame_offset,
			 problem);
}

static bool at_magic(struct pp_bytes bytes)
{
	return bytes.size >= PP_MAGIC_SIZE && !memcmp(bytes.data, PP_MAGIC, PP_MAGIC_SIZE);
}

/* Goes to the next thing that looks like a frame or a stream, or to the end of the input. */
static void resynchronise(struct pp_source *source)
{
	struct pp_frame_head head;
	struct pp_bytes bytes;

	do {
		pp_source_skip(source, 1);
		bytes = pp_source_peek(source, PP_FRAME_HEAD_SIZE);
	} while (bytes.size >= PP_FRAME_HEAD_SIZE && !at_magic(bytes) &&
		 !pp_frame_parse_head(bytes.data, &head));
}

static enum outcome give_up(struct binary_decoder *decoder, const char *problem)
{
	struct pp_source *source = decoder->context->source;

	damage(decoder, problem);
	for (struct pp_bytes rest;
	     (rest = pp_source_peek(source, PP_MAGIC_SIZE)).size && !at_magic(rest);)
		pp_source_skip(source, 1);
	return STOPPED;
}

static enum outcome decode_header(struct binary_decoder *decoder, struct pp_cursor *in,
				  struct pp_item *item)
{
	if (pp_cursor_varint(in) != PP_FORMAT_VERSION)
		return give_up(decoder, "the version of the format is unknown, " PP_NEEDS_NEWER);
	while (pp_cursor_left(in)) {
		const char *key = pp_cursor_c_string(in);

		pp_meta_set(&decoder->context->meta, key, pp_cursor_c_string(in));
	}
	item->type = PP_ITEM_HEADER;
	return GIVEN;
}

static enum outcome decode_defs(struct binary_decoder *decoder, struct pp_cursor *in)
{
	const uint64_t memory_max =
		DEFS_MEMORY + DEFS_MEMORY_PER_BYTE * decoder->context->source->bytes_read;
	struct pp_error error;

	if (decoder->defs_lost ||
	    (decoder->context->options->no_callers && pp_cursor_left(in) && *in->at == PP_STACK))
		return GO_ON;
	if (pp_defs_frame_decode(in, decoder->context->defs, &decoder->numbering, memory_max,
				 &error) < 0) {
		damage(decoder, error.text);
		decoder->defs_lost = true;
	}
	return GO_ON;
}

/* After damage, rows that use only the definitions from before it are still good. */
static enum outcome decode_rows(struct binary_decoder *decoder, struct pp_cursor *in,
				struct pp_item *item)
{
	const struct pp_read_options *options = decoder->context->options;
	struct pp_error error;

	if (options->opaque_rows && !(options->parse_rows && *options->parse_rows) &&
	    !decoder->context->damage_count && pp_rows_frame_can_pass(*in, &decoder->numbering)) {
		item->type = PP_ITEM_OPAQUE;
		return GIVEN;
	}
	if (pp_rows_frame_decode(in, &decoder->batch, &decoder->numbering, options->unwanted,
				 &error) < 0) {
		damage(decoder, error.text);
		return GO_ON;
	}
	item->type = PP_ITEM_ROWS;
	item->batch = &decoder->batch;
	return GIVEN;
}

static void decode_note(struct pp_cursor *in, struct pp_item *item)
{
	const uint64_t level = pp_cursor_varint(in);

	item->type = PP_ITEM_NOTE;
	item->note.level = (enum pp_level)PP_MIN(level, PP_LEVEL_LOSS);
	item->note.count = pp_cursor_varint(in);
	item->note.kind = pp_cursor_c_string(in);
	item->note.message = pp_cursor_c_string(in);
}

static void decode_end(struct pp_cursor *in, struct pp_item *item)
{
	const bool failed = pp_cursor_varint(in) != 0;
	const char *message = pp_cursor_c_string(in);

	item->type = PP_ITEM_END;
	item->failure = failed ? message : NULL;
}

static enum outcome decode_frame(struct binary_decoder *decoder, struct pp_frame_head head,
				 struct pp_cursor *in, struct pp_item *item)
{
	const bool first = !decoder->started;

	decoder->started = true;
	if (first != (head.type == PP_FRAME_HEADER)) {
		damage(decoder,
		       first ? "the stream has no header frame" : "a header frame is out of place");
		if (!first)
			return GO_ON;
	}
	switch (head.type) {
	case PP_FRAME_HEADER:
		return decode_header(decoder, in, item);
	case PP_FRAME_DEFS:
		return decode_defs(decoder, in);
	case PP_FRAME_ROWS:
		return decode_rows(decoder, in, item);
	case PP_FRAME_NOTE:
		decode_note(in, item);
		return GIVEN;
	case PP_FRAME_WATERMARK:
		item->type = PP_ITEM_WATERMARK;
		item->time = pp_cursor_varint(in);
		return GIVEN;
	case PP_FRAME_RESET:
		pp_numbering_free(&decoder->numbering);
		decoder->defs_lost = false;
		item->type = PP_ITEM_RESET;
		return GIVEN;
	case PP_FRAME_END:
		decode_end(in, item);
		return GIVEN;
	case PP_FRAME_MORE_STACKS:
		item->type = PP_ITEM_OPAQUE; /* the rows that it announces may pass unparsed */
		return GIVEN;
	default:
		if (head.flags & PP_FRAME_REQUIRED)
			return give_up(decoder,
				       "a required frame is of an unknown type, " PP_NEEDS_NEWER);
		item->type = PP_ITEM_OPAQUE;
		return GIVEN;
	}
}

static enum outcome cut_short(struct binary_decoder *decoder, struct pp_bytes rest)
{
	const uint8_t *next = memmem(rest.data, rest.size, PP_MAGIC, PP_MAGIC_SIZE);

	damage(decoder,
	       "the stream is cut short (its writer failed or was killed), so the result is partial");
	pp_source_skip(decoder->context->source, next ? (size_t)(next - rest.data) : rest.size);
	return STOPPED;
}

/*
 * Bytes of unknown extent are gone. If they held a reset, later ids mean other things than the
 * definitions at hand, so none is trusted until the next reset.
 */
static enum outcome lose_frames(struct binary_decoder *decoder, const char *problem)
{
	damage(decoder, problem);
	resynchronise(decoder->context->source);
	pp_numbering_free(&decoder->numbering);
	decoder->defs_lost = true;
	return GO_ON;
}

static enum outcome read_frame(struct binary_decoder *decoder, struct pp_item *item)
{
	struct pp_source *source = decoder->context->source;
	struct pp_bytes bytes = pp_source_peek(source, PP_FRAME_HEAD_SIZE);
	struct pp_frame_head head;

	decoder->frame_offset = source->offset;
	if (bytes.size < PP_FRAME_HEAD_SIZE || at_magic(bytes))
		return cut_short(decoder, bytes);
	if (!pp_frame_parse_head(bytes.data, &head))
		return lose_frames(decoder, "the head of a frame is damaged");
	if (head.size > PP_FRAME_MAX)
		return lose_frames(decoder, "a frame is larger than the limit of 64 MiB");

	const size_t padded = pp_align8(head.size);

	bytes = pp_source_peek(source, PP_FRAME_HEAD_SIZE + padded);
	if (bytes.size < PP_FRAME_HEAD_SIZE + padded)
		return cut_short(decoder, bytes);
	bytes.size = PP_FRAME_HEAD_SIZE + padded;
	if (pp_crc32c((struct pp_bytes){ bytes.data + PP_FRAME_HEAD_SIZE, padded }) !=
	    head.checksum) {
		damage(decoder, "a frame fails its checksum");
		decoder->defs_lost |= head.type == PP_FRAME_DEFS;
		resynchronise(
			source); /* not past the frame: it may have been cut, with more appended */
		return GO_ON;
	}
	pp_source_skip(source, bytes.size);

	struct pp_cursor in = pp_cursor_over(
		(struct pp_bytes){ bytes.data + PP_FRAME_HEAD_SIZE, head.size }, false);
	const enum outcome outcome = decode_frame(decoder, head, &in, item);

	item->frame = bytes;
	if (outcome == GIVEN && in.overrun)
		damage(decoder, "a frame is too short for its type");
	return outcome;
}

static void next(struct pp_decoder *base, struct pp_item *item)
{
	enum outcome outcome;

	do
		outcome = read_frame((struct binary_decoder *)base, item);
	while (outcome == GO_ON);
	if (outcome == STOPPED)
		item->type = PP_ITEM_END;
}

static void destroy(struct pp_decoder *base)
{
	struct binary_decoder *decoder = (struct binary_decoder *)base;

	pp_numbering_free(&decoder->numbering);
	pp_batch_deinit(&decoder->batch);
	free(decoder);
}

static void carry(struct pp_decoder *base, struct pp_importer *importer)
{
	for (enum pp_kind kind = PP_STRING; kind < PP_KIND_END; kind++) {
		struct pp_kind_numbering *ids =
			&((struct binary_decoder *)base)->numbering.kinds[kind];

		pp_start_renumbering(ids);
		for (size_t wire = 0; wire < ids->local.count; wire++)
			ids->local.items[wire] = pp_import(importer, kind, ids->local.items[wire]);
	}
}

struct pp_decoder *pp_binary_decoder_create(struct pp_decode_context *context)
{
	struct binary_decoder *decoder = pp_alloc(1, sizeof(*decoder));

	decoder->base = (struct pp_decoder){ next, destroy, carry };
	decoder->context = context;
	pp_batch_init(&decoder->batch, PP_TABLE_RECORDS);
	pp_source_skip(context->source, PP_MAGIC_SIZE);
	return &decoder->base;
}
