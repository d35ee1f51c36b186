#include "format/replay/trace_queue.h"

#include "base/file.h"
#include "stream/trace.h"

#include <fcntl.h>
#include <unistd.h>

void pp_trace_queue_init(struct pp_trace_queue *queue)
{
	*queue = (struct pp_trace_queue){ .spool = -1 };
}

void pp_trace_queue_deinit(struct pp_trace_queue *queue)
{
	if (queue->spool >= 0)
		close(queue->spool);
	PP_VEC_FREE(&queue->chunks);
}

void pp_trace_queue_add(struct pp_trace_queue *queue, const struct pp_queued_chunk *chunk)
{
	if (queue->first > queue->chunks.count / 2) {
		queue->chunks.count -= queue->first;
		memmove(queue->chunks.items, queue->chunks.items + queue->first,
			queue->chunks.count * sizeof(*chunk));
		queue->first = 0;
	}
	if (chunk->size)
		PP_VEC_PUSH(&queue->chunks, *chunk);
}

int pp_trace_queue_add_copy(struct pp_trace_queue *queue, const struct pp_aux *aux, uint64_t due,
			    struct pp_bytes bytes, struct pp_error *error)
{
	if (queue->spool < 0 && (queue->spool = pp_open_temporary(error)) < 0)
		return -1;
	if (queue->first == queue->chunks.count)
		queue->spool_size = 0;
	if (pp_write_at(queue->spool, bytes, queue->spool_size) < 0)
		return pp_fail_temporary(error);
	pp_trace_queue_add(queue, &(struct pp_queued_chunk){ *aux, due, queue->spool,
							     queue->spool_size, bytes.size });
	queue->spool_size += bytes.size;
	return 0;
}

size_t pp_trace_queue_peek(const struct pp_trace_queue *queue, struct pp_aux *aux)
{
	*aux = queue->chunks.items[queue->first].aux;
	return PP_MIN(queue->chunks.items[queue->first].size, PP_TRACE_PIECE_SIZE);
}

int pp_trace_queue_take(struct pp_trace_queue *queue, uint8_t *room, struct pp_error *error)
{
	struct pp_queued_chunk *chunk = &queue->chunks.items[queue->first];
	const size_t size = PP_MIN(chunk->size, PP_TRACE_PIECE_SIZE);

	if (pp_read_into(chunk->fd, room, size, chunk->position) < 0) {
		queue->first++;
		return pp_fail_errno(error, "cannot read trace bytes");
	}
	if (chunk->fd == queue->spool) /* only to bound the disk space */
		(void)fallocate(queue->spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				(off_t)chunk->position, (off_t)size);
	chunk->position += size;
	chunk->aux.offset += size;
	chunk->aux.continued = true;
	chunk->size -= size;
	queue->first += !chunk->size;
	return 0;
}
