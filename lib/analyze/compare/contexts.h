/* Costs by whole stack of functions, from which inclusive costs follow. All zero is empty. */
#pragma once

#include "analyze/compare/builds.h"

struct pp_calling_context {
	uint32_t parent, function;
	uint32_t child, sibling;
	uint64_t cost;
};

/* Context 0 stands above the roots. A parent has a lower number than its children. */
struct pp_contexts {
	PP_VEC(struct pp_calling_context) list;
	struct pp_map index;
};

void pp_contexts_free(struct pp_contexts *contexts);

/* The context of a call of `function` from `parent`. */
uint32_t pp_contexts_enter(struct pp_contexts *contexts, uint32_t parent, uint32_t function);

/* Adds inclusive costs to the graph's nodes and edges, counting recursion once. Call it once. */
void pp_contexts_sum(struct pp_contexts *contexts, struct pp_cost_graph *graph, enum pp_side side);
