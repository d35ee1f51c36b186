/*
 * perf's stand-in for PTWRITE on CPUs that lack it: a function that jumps over a marker, and then
 * shifts its argument out through 64 conditional branches, highest bit first.
 */
#pragma once

#include "trace/pt/output.h"

/*
 * Follows rows up to and with the first that completes an operand. Returns the row after that, with
 * the operand in the thread's context, or else 0.
 */
size_t pp_pt_follow_emulation(struct pp_pt_output *output, const struct pp_pt_state *state,
			      struct pp_pt_rows span);

/* Adds the record of that operand. */
void pp_pt_add_emulated(struct pp_pt_output *output, struct pp_pt_state *state,
			struct pp_pt_rows span);
