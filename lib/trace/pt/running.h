/*
 * Which thread a trace is of at each point, and what it has mapped.
 *
 * The kernel logs a switch as an "out" some way before it changes stacks and an "in" some way
 * after, and the trace's clock lags behind both. So wherever the trace itself shows the switch,
 * that counts for more than the time.
 */
#pragma once

#include "trace/pt/psb.h"

struct pp_pt_walker;

/* All zero knows nothing. */
struct pp_pt_running {
	uint64_t switched_at; /* the time at which the history names the thread */
	uint64_t page_table;
	int32_t page_table_pid;
};

/* Call it once the clock has reached walker->view_until. */
void pp_pt_update_view(struct pp_pt_walker *walker, bool enabled);

void pp_pt_running_at_psb(struct pp_pt_walker *walker, const struct pp_pt_psb *psb);

/* Tracing has been turned on. */
void pp_pt_running_at_start(struct pp_pt_walker *walker);

/* The flow has reached code->switch_address. */
void pp_pt_running_at_switch(struct pp_pt_walker *walker);

/* The host's CR3 has been written. */
void pp_pt_running_at_pip(struct pp_pt_walker *walker, uint64_t payload);
