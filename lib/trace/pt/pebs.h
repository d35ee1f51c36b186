/* --itrace=o: the PEBS records in a trace, as samples of the events that made them. */
#pragma once

#include "trace/pt/output.h"

/* `event` is a PP_PT_ON_PEBS, in its place in the result. */
void pp_pt_add_pebs(struct pp_pt_output *output, struct pp_pt_state *state,
		    const struct pp_pt_event *event);
