/* One trace buffer: its chunks joined, less padding and overlap, and cut at PSBs into segments. */
#pragma once

#include "trace/pt/flow.h"

struct pp_pt_segment {
	struct pp_pt_segment *next; /* in its queue */
	struct pp_pt_input input;
	uint64_t start_tsc;  /* never less than that of the one before */
	uint64_t end_tsc;    /* UINT64_MAX if unknown */
	uint64_t number;     /* in the order of their making */
	struct pp_buf bytes; /* empty if input.bytes are borrowed */
	bool kept;           /* the store counts it */
	bool spooled;        /* the bytes are on disk, at `place` */
	uint64_t place;
	struct pp_pt_result *result; /* once it is decoded */
};

/* What the queues share. Segments that must wait for other buffers do so on disk. */
struct pp_pt_store {
	const struct pp_pt_params *params;
	const struct pp_sideband *sideband;
	PP_VEC(struct pp_pt_segment *) fresh; /* new segments, for the caller to take */
	uint64_t made;
	size_t in_memory, on_disk;
	int fd; /* -1 before it is needed */
	uint64_t file_size;
};

struct pp_pt_queue {
	struct pp_pt_store *store;
	struct pp_thread owner;
	uint32_t cpu;
	struct pp_pt_segment *first, *last;
	struct pp_pt_segment *unkept; /* the first that pp_pt_queue_keep() has not seen */
	uint64_t reached_tsc;         /* no segment to come starts earlier */
	bool idle;                    /* see struct pp_trace_chunk */

	struct pp_buf open; /* the segment being filled */
	uint64_t open_offset, reference;
	size_t searched;      /* in `open`, for a place to cut */
	struct pp_buf staged; /* a whole chunk that may repeat earlier bytes */
	uint64_t staged_offset, staged_reference;
};

void pp_pt_queue_free(struct pp_pt_queue *queue);

/*
 * A `snapshot` is whatever the buffer held at some moment, so its offset says nothing. Segments
 * borrow the chunk's bytes until pp_pt_queue_keep().
 */
void pp_pt_queue_add(struct pp_pt_queue *queue, const struct pp_trace_chunk *chunk, bool snapshot);

/* Copies the bytes of the new segments that are not yet decoded. */
void pp_pt_queue_keep(struct pp_pt_queue *queue);

/* No more is to come. */
void pp_pt_queue_close(struct pp_pt_queue *queue);

/* Drops the first segment, but not its result. */
void pp_pt_queue_pop(struct pp_pt_queue *queue);

/* Makes input.bytes valid. Any thread may. */
void pp_pt_segment_load(struct pp_pt_segment *segment, const struct pp_pt_store *store);

void pp_pt_store_free(struct pp_pt_store *store);
