/* Trace bytes that wait, on disk, for the history that their decoding needs. */
#pragma once

#include "base/error.h"
#include "format/replay/events.h"

/* Where a stretch of trace comes from. See struct pp_trace_chunk. */
struct pp_aux {
	struct pp_perf_event *event;
	uint32_t buffer, cpu;
	int32_t tid; /* -1 for a per-CPU buffer */
	uint64_t offset, reference;
	bool continued;
};

struct pp_queued_chunk {
	struct pp_aux aux;
	uint64_t due; /* the round that releases it */
	int fd;
	uint64_t position, size;
};

struct pp_trace_queue {
	PP_VEC(struct pp_queued_chunk) chunks;
	size_t first;
	int spool;
	uint64_t spool_size;
};

void pp_trace_queue_init(struct pp_trace_queue *queue);
void pp_trace_queue_deinit(struct pp_trace_queue *queue);

/* Bytes that lie in a file, which must stay open. */
void pp_trace_queue_add(struct pp_trace_queue *queue, const struct pp_queued_chunk *chunk);

/* Bytes that must be copied. */
PP_CHECKED int pp_trace_queue_add_copy(struct pp_trace_queue *queue, const struct pp_aux *aux,
				       uint64_t due, struct pp_bytes bytes, struct pp_error *error);

static inline bool pp_trace_queue_is_due(const struct pp_trace_queue *queue, uint64_t round)
{
	return queue->first < queue->chunks.count && queue->chunks.items[queue->first].due <= round;
}

/* The size of the next piece of the oldest chunk, and where it comes from. */
size_t pp_trace_queue_peek(const struct pp_trace_queue *queue, struct pp_aux *aux);

/* Reads that piece. */
PP_CHECKED int pp_trace_queue_take(struct pp_trace_queue *queue, uint8_t *room,
				   struct pp_error *error);
