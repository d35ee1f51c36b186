#include "format/binary/encoder.h"

#include "format/binary/defs_frame.h"
#include "format/binary/frame.h"

void pp_binary_encoder_free(struct pp_binary_encoder *encoder)
{
	pp_rows_scratch_free(&encoder->scratch);
}

static void encode_new_defs(struct pp_binary_encoder *encoder, struct pp_buf *out,
			    const struct pp_defs *defs)
{
	for (enum pp_kind kind = PP_STRING; kind < PP_KIND_END; kind++) {
		while (encoder->sent[kind] + 1 < pp_defs_end(defs, kind)) {
			const size_t begin = pp_frame_begin(out);

			encoder->sent[kind] =
				pp_defs_frame_encode(out, defs, kind, encoder->sent[kind] + 1) - 1;
			pp_frame_end(out, begin, PP_FRAME_DEFS);
		}
	}
}

/* Release 0.1.0 may skip the definitions of stacks, and would take such a column for damage. */
static void announce_more_stacks(struct pp_binary_encoder *encoder, struct pp_buf *out,
				 const struct pp_batch *batch)
{
	for (size_t i = 0; !encoder->more_stacks && i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];

		encoder->more_stacks = column->spec.kind == PP_STACK && column->col != PP_COL_STACK;
		if (encoder->more_stacks)
			pp_frame_end(out, pp_frame_begin(out), PP_FRAME_MORE_STACKS);
	}
}

static void add_text(struct pp_buf *out, const char *text)
{
	pp_buf_add(out, text, strlen(text) + 1);
}

static enum pp_wire_frame_type encode_payload(struct pp_binary_encoder *encoder, struct pp_buf *out,
					      const struct pp_item *item)
{
	switch (item->type) {
	case PP_ITEM_HEADER:
		pp_buf_varint(out, PP_FORMAT_VERSION);
		for (size_t i = 0; i < item->meta->entries.count; i++) {
			add_text(out, item->meta->entries.items[i].key);
			add_text(out, item->meta->entries.items[i].value);
		}
		return PP_FRAME_HEADER;
	case PP_ITEM_ROWS:
		pp_rows_frame_encode(out, item->batch, &encoder->scratch);
		return PP_FRAME_ROWS;
	case PP_ITEM_NOTE:
		pp_buf_varint(out, item->note.level);
		pp_buf_varint(out, item->note.count);
		add_text(out, item->note.kind);
		add_text(out, item->note.message);
		return PP_FRAME_NOTE;
	case PP_ITEM_WATERMARK:
		pp_buf_varint(out, item->time);
		return PP_FRAME_WATERMARK;
	case PP_ITEM_END:
		pp_buf_varint(out, item->failure != NULL);
		add_text(out, item->failure ? item->failure : "");
		return PP_FRAME_END;
	default:
		return PP_FRAME_RESET;
	}
}

/* Files must arrive before the locations that they name, and as a rule have no ids. */
static bool needs_defs(const struct pp_batch *batch)
{
	for (size_t i = 0; i < batch->column_count; i++)
		if (batch->columns.items[i]->spec.kind)
			return true;
	return !pp_batch_is(batch, PP_TABLE_FILES);
}

void pp_binary_encode(struct pp_binary_encoder *encoder, struct pp_buf *out,
		      const struct pp_defs *defs, const struct pp_item *item)
{
	if ((item->type == PP_ITEM_ROWS && needs_defs(item->batch)) || item->type == PP_ITEM_OPAQUE)
		encode_new_defs(encoder, out, defs);
	if (item->type == PP_ITEM_OPAQUE) {
		encoder->more_stacks |= pp_frame_type(item->frame.data) == PP_FRAME_MORE_STACKS;
		pp_buf_bytes(out, item->frame);
		return;
	}
	if (item->type == PP_ITEM_ROWS)
		announce_more_stacks(encoder, out, item->batch);
	if (item->type == PP_ITEM_HEADER) {
		pp_buf_add(out, PP_MAGIC, PP_MAGIC_SIZE);
		encoder->more_stacks = false;
	}
	if (item->type == PP_ITEM_HEADER || item->type == PP_ITEM_RESET)
		memset(encoder->sent, 0, sizeof(encoder->sent));

	const size_t begin = pp_frame_begin(out);

	pp_frame_end(out, begin, encode_payload(encoder, out, item));
}
