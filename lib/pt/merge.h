/* Hands the trails of all the buffers to the output, in time order. */
#pragma once

#include "pt/mill.h"
#include "pt/output.h"

struct pp_pt_buffer {
	struct pp_pt_lane lane;
	struct pp_pt_track track;
	bool queued;
	/* How far the first segment's trail has been used. */
	bool entered;
	struct pp_pt_span rest;
	size_t event;
};

struct pp_pt_merge {
	struct pp_pt_mill *mill;
	struct pp_pt_output *output;
	bool by_time;            /* otherwise, segments go in the order of their making */
	bool cancelled;          /* nobody wants the rest */
	struct pp_pt_heap queue; /* the buffers that have segments */
	const struct pp_pt_buffer *latest;
};

/* Call it after adding to the buffer's lane. */
void pp_pt_merge_offer(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer);

/* Outputs all that is offered and earlier than `tsc`; with UINT64_MAX, all. */
void pp_pt_merge_until(struct pp_pt_merge *merge, uint64_t tsc);
