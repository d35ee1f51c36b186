/* The part of the output that keeps the threads' stacks up, and gives the flow with them. */
#pragma once

#include "trace/pt/output.h"

/* Gives the record of a call. `context` is the output. */
pp_call_ended pp_pt_add_call;

/* Sets `muted` for a thread that is about to run the code at `next`, or 0 if that is not known. */
void pp_pt_update_muting(struct pp_pt_output *output, struct pp_pt_state *state, pp_id next);

/* Sets the time of the thread's stack, for when it has run `ahead` more instructions. */
void pp_pt_set_time(const struct pp_pt_output *output, struct pp_pt_state *state, uint64_t ahead);

/* Brings the thread's stack past a path that led to `to`. */
void pp_pt_follow_stack(struct pp_pt_output *output, struct pp_pt_state *state, pp_id path,
			pp_id to);

/* Does that for some rows, and adds those that are not muted to the flow, its sums or the graph. */
void pp_pt_add_stacked_flow(struct pp_pt_output *output, struct pp_pt_state *state,
			    struct pp_pt_rows span, struct pp_pt_successor successor);
