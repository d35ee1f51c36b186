#include "record/softpt/snapshot.h"

void pp_soft_snapshot_free(struct pp_soft_snapshot *snapshot)
{
	for (size_t i = snapshot->first; i < snapshot->chunks.count; i++)
		pp_buf_free(&snapshot->chunks.items[i].bytes);
	PP_VEC_FREE(&snapshot->chunks);
}

static void drop_oldest(struct pp_soft_snapshot *snapshot)
{
	struct pp_soft_chunk *chunk = &snapshot->chunks.items[snapshot->first];
	const size_t size = PP_MIN(chunk->bytes.size, snapshot->size - snapshot->limit);

	snapshot->size -= size;
	chunk->offset += size;
	chunk->bytes.size -= size;
	memmove(chunk->bytes.data, chunk->bytes.data + size, chunk->bytes.size);
	if (!chunk->bytes.size) {
		pp_buf_free(&chunk->bytes);
		snapshot->first++;
	}
}

void pp_soft_snapshot_add(struct pp_soft_snapshot *snapshot, struct pp_soft_chunk chunk)
{
	const struct pp_bytes bytes = pp_buf_view(&chunk.bytes);

	chunk.bytes = (struct pp_buf){ 0 };
	pp_buf_bytes(&chunk.bytes, bytes);
	PP_VEC_PUSH(&snapshot->chunks, chunk);
	snapshot->size += bytes.size;
	while (snapshot->size > snapshot->limit)
		drop_oldest(snapshot);
	if (snapshot->first > snapshot->chunks.count / 2) {
		snapshot->chunks.count -= snapshot->first;
		memmove(snapshot->chunks.items, snapshot->chunks.items + snapshot->first,
			snapshot->chunks.count * sizeof(chunk));
		snapshot->first = 0;
	}
}
