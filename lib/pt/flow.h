/* Follows the control flow of one trace buffer. It can be fed in pieces of any size. */
#pragma once

#include "history/history.h"
#include "pt/clock.h"
#include "pt/code.h"
#include "pt/trail.h"
#include "stream/notes.h"
#include "stream/trace.h"

/* What the buffers of a recording share. */
struct pp_pt_context {
	struct pp_pt_code code;
	struct pp_history *history;
	struct pp_notes *notes;
	struct pp_pt_trail trail;
};

struct pp_pt_flow;

/* `first` is the buffer's first chunk. */
struct pp_pt_flow *pp_pt_flow_create(struct pp_pt_context *context,
				     const struct pp_trace_chunk *first);
void pp_pt_flow_destroy(struct pp_pt_flow *flow);

/* Decodes a chunk, and delivers all that it gives. */
void pp_pt_flow_feed(struct pp_pt_flow *flow, const struct pp_trace_chunk *chunk);

/* The time that decoding has reached, or 0. */
uint64_t pp_pt_flow_time(const struct pp_pt_flow *flow);

/* Around a reset: turns positions into addresses before the code is dropped, and back afterwards.
 */
void pp_pt_flow_suspend(struct pp_pt_flow *flow);
void pp_pt_flow_resume(struct pp_pt_flow *flow);
