#include "format/raw.h"

#include "stream/trace.h"

#include <unistd.h>

struct raw_decoder {
	struct pp_decoder base;
	struct pp_source *source;
	pp_id event;
	struct pp_batch batch;
	bool begun;
	struct pp_trace_ring ring; /* its size is 0 if the input is none */
	uint64_t turned;           /* that size, once the reading has wrapped */
};

bool pp_has_psb(struct pp_bytes bytes)
{
	return memmem(bytes.data, bytes.size, PP_PT_PSB, strlen(PP_PT_PSB)) != NULL;
}

static struct pp_bytes peek(struct raw_decoder *decoder)
{
	const struct pp_trace_ring *ring = &decoder->ring;
	struct pp_source *source = decoder->source;

	if (ring->size && !decoder->turned && source->offset == ring->size) {
		decoder->turned = ring->size;
		pp_source_seek(source, 0);
	}

	struct pp_bytes bytes = pp_source_peek(source, 1);

	if (ring->size)
		bytes.size = PP_MIN(bytes.size,
				    (decoder->turned ? ring->end : ring->size) - source->offset);
	return bytes;
}

static void next(struct pp_decoder *base, struct pp_item *item)
{
	struct raw_decoder *decoder = (struct raw_decoder *)base;

	if (decoder->ring.doubtful) {
		item->type = PP_ITEM_NOTE;
		item->local = true;
		item->note = (struct pp_note){
			"wrapped-ring",
			"bytes of a wrapped ring were left out, since nothing shows where its newest ones end; stop tracing before you dump it",
			PP_LEVEL_LOSS, decoder->ring.doubtful
		};
		decoder->ring.doubtful = 0;
		return;
	}

	struct pp_trace_chunk chunk = {
		.event = decoder->event,
		.cpu = UINT32_MAX,
		.continued = decoder->begun,
		.bytes = peek(decoder),
	};

	decoder->begun = true;
	chunk.offset = decoder->turned + decoder->source->offset;
	chunk.bytes.size = PP_MIN(chunk.bytes.size, PP_TRACE_PIECE_SIZE);
	pp_batch_clear(&decoder->batch);
	pp_trace_chunk_append(&decoder->batch, &chunk);
	pp_source_skip(decoder->source, chunk.bytes.size);
	if (decoder->turned && !chunk.bytes.size)
		pp_source_seek(decoder->source, decoder->turned); /* the rest has been read */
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

/* Whether offsets in the source are those of a file that can be read in any order. */
static bool is_whole_file(struct pp_source *source)
{
	const size_t buffered = pp_source_peek(source, 0).size;

	return source->regular && !source->unzstd && !source->offset &&
	       lseek(source->fd, 0, SEEK_CUR) == (off_t)buffered;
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
	if (context->options->find_ring && !strcmp(trace, PP_TRACE_INTEL_PT) &&
	    is_whole_file(decoder->source) &&
	    context->options->find_ring(decoder->source->fd, &decoder->ring))
		pp_source_seek(decoder->source, decoder->ring.start);
	return &decoder->base;
}
