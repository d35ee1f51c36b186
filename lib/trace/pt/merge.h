/* Hands the results of all the buffers to the output, in time order. */
#pragma once

#include "trace/pt/output.h"
#include "trace/pt/scheduler.h"

struct pp_pt_buffer {
	struct pp_pt_queue queue;
	struct pp_pt_state state;
	bool queued;
	/* How far the first segment's result has been used. */
	bool entered;
	struct pp_pt_rows rest;
	size_t event;
};

struct pp_pt_merge {
	struct pp_pt_scheduler *scheduler;
	struct pp_pt_output *output;
	bool by_time;                /* otherwise, segments go in the order of their making */
	bool cancelled;              /* nobody wants the rest */
	uint64_t first_tsc, end_tsc; /* of --time */
	struct pp_heap ready;        /* the buffers that have segments */
	const struct pp_pt_buffer *latest;
};

/* Call it after adding to the buffer's queue. */
void pp_pt_merge_offer(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer);

/* Outputs all that is offered and earlier than `tsc`; with UINT64_MAX, all. */
void pp_pt_merge_until(struct pp_pt_merge *merge, uint64_t tsc);
