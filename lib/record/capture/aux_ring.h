/* The second buffer of an event, which a hardware tracer fills. */
#pragma once

#include "record/capture/ring.h"

struct pp_aux_ring {
	struct perf_event_mmap_page *control;
	uint8_t *data;
	uint64_t size;          /* a power of two */
	uint64_t tail;          /* how much the tracer had written by the last read */
	struct pp_buf landmark; /* the bytes just before the tail, at the last snapshot */
	uint64_t padding;       /* at its end, where no whole record fits; set after mapping */
};

/* Bytes that follow each other in the trace: two parts, since they may wrap. */
struct pp_aux_span {
	uint64_t offset; /* among all that the buffer has held; it jumps over lost bytes */
	struct pp_bytes parts[2];
};

/* With `overwrite` the tracer never waits, and only snapshots can be taken. Returns -1 and sets
 * errno. */
PP_CHECKED int pp_aux_ring_map(struct pp_aux_ring *aux, struct pp_ring *ring, int fd, size_t size,
			       bool overwrite);
void pp_aux_ring_unmap(struct pp_aux_ring *aux);

/* What is new. Once it is copied, release it to give the room back. */
struct pp_aux_span pp_aux_ring_read(struct pp_aux_ring *aux);
void pp_aux_ring_release(struct pp_aux_ring *aux);

/* What is left of all that was written since the last snapshot. The tracer must be stopped. */
struct pp_aux_span pp_aux_ring_snapshot(struct pp_aux_ring *aux);
