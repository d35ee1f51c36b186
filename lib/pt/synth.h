/* The records of --itrace that come from the flow itself: instructions, cycles and branches. */
#pragma once

#include "pt/output.h"

extern const struct pp_column_spec pp_pt_instructions_column;

void pp_pt_synth_rows(struct pp_pt_output *output, struct pp_pt_track *track,
		      const struct pp_pt_row *rows, size_t count, struct pp_pt_sequel sequel);

/* A branch that is no instruction. */
void pp_pt_synth_branch(struct pp_pt_output *output, struct pp_pt_track *track, pp_id from,
			pp_id to, uint32_t flags);

/* Gives the last record the call chain and, if it is a sample, the branch stack asked for. */
void pp_pt_synth_context(struct pp_pt_output *output, struct pp_pt_track *track, bool sample);
