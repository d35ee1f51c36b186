#include "reader/raw.h"

#include "stream/trace.h"

struct raw_decoder {
	struct pp_decoder base;
	struct pp_source *source;
	pp_id event;
	struct pp_batch batch;
};

bool pp_has_psb(struct pp_bytes bytes)
{
	return memmem(bytes.data, bytes.size, PP_PT_PSB, strlen(PP_PT_PSB)) != NULL;
}

static void next(struct pp_decoder *base, struct pp_item *item)
{
	struct raw_decoder *decoder = (struct raw_decoder *)base;
	struct pp_trace_chunk chunk = {
		.event = decoder->event,
		.cpu = UINT32_MAX,
		.offset = decoder->source->offset,
		.continued = decoder->source->offset > 0,
		.bytes = pp_source_peek(decoder->source, 1),
	};

	chunk.bytes.size = PP_MIN(chunk.bytes.size, PP_TRACE_PIECE_SIZE);
	pp_batch_clear(&decoder->batch);
	pp_trace_chunk_append(&decoder->batch, &chunk);
	pp_source_skip(decoder->source, chunk.bytes.size);
	item->type = chunk.bytes.size ? PP_ITEM_ROWS : PP_ITEM_END;
	item->batch = &decoder->batch;
}

static void destroy(struct pp_decoder *base)
{
	pp_batch_deinit(&((struct raw_decoder *)base)->batch);
	free(base);
}

static void carry(struct pp_decoder *base, struct pp_importer *importer)
{
	struct raw_decoder *decoder = (struct raw_decoder *)base;

	decoder->event = pp_import(importer, PP_EVENT, decoder->event);
}

struct pp_decoder *pp_raw_decoder_create(struct pp_decode_context *context, const char *trace)
{
	struct raw_decoder *decoder = pp_alloc(1, sizeof(*decoder));
	const pp_id name = pp_add_string(context->defs, trace);

	decoder->base = (struct pp_decoder){ next, destroy, carry };
	decoder->source = context->source;
	decoder->event =
		pp_add_event(context->defs, (struct pp_event){ .name = name, .trace = name });
	pp_batch_init(&decoder->batch, PP_TABLE_TRACE);
	return &decoder->base;
}
