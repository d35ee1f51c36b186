/* The ring buffer through which the kernel delivers an event's records. */
#pragma once

#include "base/buf.h"

#include <linux/perf_event.h>

struct pp_ring {
	struct perf_event_mmap_page *control;
	size_t mapped_size;
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head, tail;
	struct pp_buf wrapped;
};

/* Returns -1 and sets errno on failure. */
PP_CHECKED int pp_ring_map(struct pp_ring *ring, int fd, size_t pages);
void pp_ring_unmap(struct pp_ring *ring);

/* One pass: begin, take each record that was there by then, and end to give the room back. */
void pp_ring_begin(struct pp_ring *ring);
bool pp_ring_next(struct pp_ring *ring, struct pp_bytes *record);
void pp_ring_end(struct pp_ring *ring);
