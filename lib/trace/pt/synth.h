/* The records of --itrace that come from the flow itself: instructions, cycles and branches. */
#pragma once

#include "trace/pt/output.h"

void pp_pt_synth_rows(struct pp_pt_output *output, struct pp_pt_state *state,
		      const struct pp_pt_row *rows, size_t count, struct pp_pt_successor successor);

/* A branch that is no instruction. */
void pp_pt_synth_branch(struct pp_pt_output *output, struct pp_pt_state *state, pp_id from,
			pp_id to, uint32_t flags);

/* Gives the last record the call chain and, if it is a sample, the branch stack asked for. */
void pp_pt_synth_context(struct pp_pt_output *output, struct pp_pt_state *state, bool sample);
