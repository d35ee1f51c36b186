#include "stream/trace.h"

enum {
	FLAG_CONTINUED = 1,
	FLAG_IDLE = 2,
};

bool pp_trace_is_supported(const char *type)
{
	return !strcmp(type, PP_TRACE_INTEL_PT) || !strcmp(type, PP_TRACE_INTEL_BTS) ||
	       !strcmp(type, PP_TRACE_ARM_SPE) || !strcmp(type, PP_TRACE_HISI_PTT);
}

uint8_t *pp_trace_chunk_reserve(struct pp_batch *batch, const struct pp_trace_chunk *chunk)
{
	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_EVENT, chunk->event);
	pp_batch_set(batch, PP_COL_BUFFER, chunk->buffer);
	if (chunk->thread)
		pp_batch_set(batch, PP_COL_THREAD, chunk->thread);
	if (chunk->cpu != UINT32_MAX)
		pp_batch_set(batch, PP_COL_CPU, chunk->cpu);
	if (chunk->continued || chunk->idle)
		pp_batch_set(batch, PP_COL_FLAGS,
			     (chunk->continued ? FLAG_CONTINUED : 0) |
				     (chunk->idle ? FLAG_IDLE : 0));
	pp_batch_set(batch, PP_COL_OFFSET, chunk->offset);
	pp_batch_set(batch, PP_COL_REFERENCE, chunk->reference);
	return pp_set_span(batch, pp_batch_col(batch, PP_COL_BYTES), batch->rows - 1,
			   chunk->bytes.size);
}

void pp_trace_chunk_append(struct pp_batch *batch, const struct pp_trace_chunk *chunk)
{
	uint8_t *room = pp_trace_chunk_reserve(batch, chunk);

	if (chunk->bytes.size)
		memcpy(room, chunk->bytes.data, chunk->bytes.size);
}

struct pp_trace_chunk pp_trace_chunk_at(const struct pp_batch *batch, size_t row)
{
	return (struct pp_trace_chunk){
		.event = pp_get_id(batch->col[PP_COL_EVENT], row),
		.thread = pp_get_id(batch->col[PP_COL_THREAD], row),
		.buffer = (uint32_t)pp_get(batch->col[PP_COL_BUFFER], row),
		.cpu = (uint32_t)pp_get_or(batch->col[PP_COL_CPU], row, UINT32_MAX),
		.offset = pp_get(batch->col[PP_COL_OFFSET], row),
		.reference = pp_get(batch->col[PP_COL_REFERENCE], row),
		.continued = pp_get(batch->col[PP_COL_FLAGS], row) & FLAG_CONTINUED,
		.idle = pp_get(batch->col[PP_COL_FLAGS], row) & FLAG_IDLE,
		.bytes = pp_get_bytes(batch->col[PP_COL_BYTES], row),
	};
}
