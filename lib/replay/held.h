/* Trace bytes that wait, on disk, for the history that their decoding needs. */
#pragma once

#include "base/error.h"
#include "replay/events.h"

/* Where a stretch of trace comes from. See struct pp_trace_chunk. */
struct pp_aux {
	struct pp_perf_event *event;
	uint32_t buffer, cpu;
	int32_t tid; /* -1 for a per-CPU buffer */
	uint64_t offset, reference;
	bool continued;
};

struct pp_held_chunk {
	struct pp_aux aux;
	uint64_t due; /* the round that releases it */
	int fd;
	uint64_t position, size;
};

struct pp_held {
	PP_VEC(struct pp_held_chunk) chunks;
	size_t first;
	int spool;
	uint64_t spool_size;
};

void pp_held_init(struct pp_held *held);
void pp_held_deinit(struct pp_held *held);

/* Bytes that lie in a file, which must stay open. */
void pp_held_add(struct pp_held *held, const struct pp_held_chunk *chunk);

/* Bytes that must be copied. */
PP_CHECKED int pp_held_add_copy(struct pp_held *held, const struct pp_aux *aux, uint64_t due,
				struct pp_bytes bytes, struct pp_error *error);

static inline bool pp_held_is_due(const struct pp_held *held, uint64_t round)
{
	return held->first < held->chunks.count && held->chunks.items[held->first].due <= round;
}

/* The size of the next piece of the oldest chunk, and where it comes from. */
size_t pp_held_peek(const struct pp_held *held, struct pp_aux *aux);

/* Reads that piece. */
PP_CHECKED int pp_held_take(struct pp_held *held, uint8_t *room, struct pp_error *error);
