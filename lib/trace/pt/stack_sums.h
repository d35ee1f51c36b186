/*
 * Sums of the flow by stack. A compiler has tens of millions, so they go through a table of a fixed
 * size, which is sent whenever it is full: a later tool adds up the parts. All zero is empty.
 */
#pragma once

#include "trace/pt/sums.h"

struct pp_pt_stack_sums {
	struct pp_pt_stack_slot *slots;
	PP_VEC(uint32_t) used; /* slots, in the order of their first use */
	struct pp_map contexts;
	bool overflowed;
};

void pp_pt_stack_sums_free(struct pp_pt_stack_sums *sums);

/* Adds up to PP_BATCH_ROWS paths, each once. They must not be full. */
void pp_pt_stack_sums_add(struct pp_pt_stack_sums *sums, uint64_t context, const uint64_t *stacks,
			  const pp_id *paths, size_t count);

bool pp_pt_stack_sums_are_full(const struct pp_pt_stack_sums *sums);

/* Each of these leaves none. */
void pp_pt_stack_sums_send(struct pp_pt_stack_sums *sums, const struct pp_trace_host *host,
			   pp_id event);
void pp_pt_stack_sums_move(struct pp_pt_stack_sums *sums, struct pp_path_sums *to);
