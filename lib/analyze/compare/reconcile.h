/* Makes a comparison's tables from its runs: what has only moved is counted in one place. */
#pragma once

#include "analyze/compare/comparison.h"

#define PP_EVENT_INSTRUCTIONS "instructions"
#define PP_EVENT_REP_ITERATIONS "rep-iterations"
#define PP_EVENT_ESTIMATED_CYCLES "estimated-cycles"

/* A gate's own event: instructions, and one more for so many iterations of a REP instruction. */
#define PP_EVENT_WITH_REPEATS "instructions+rep"

enum {
	PP_REPEATS_PER_INSTRUCTION = 8 /* as in soft_pt's cost model */
};

/* Replaces `events` and `moved`. It may be called again after further runs. */
void pp_reconcile(struct pp_comparison *comparison);

/* The graph that has the calls for an event, or NULL. The cost model counts none itself. */
static inline const struct pp_cost_graph *pp_flow_of(const struct pp_comparison *comparison,
						     const struct pp_compared_event *event)
{
	return event->flags & PP_EVENT_MODELLED
		       ? pp_builds_find_graph(&comparison->builds, PP_EVENT_INSTRUCTIONS)
		       : event->graph;
}
