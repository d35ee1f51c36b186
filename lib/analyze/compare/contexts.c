#include "analyze/compare/contexts.h"

void pp_contexts_free(struct pp_contexts *contexts)
{
	PP_VEC_FREE(&contexts->list);
	pp_map_free(&contexts->index);
}

uint32_t pp_contexts_enter(struct pp_contexts *contexts, uint32_t parent, uint32_t function)
{
	uint64_t *context = pp_map_at(&contexts->index, parent, function);

	if (!*context) {
		const uint32_t sibling = PP_VEC_EXTEND(&contexts->list, 1)[parent].child;

		*context = contexts->list.count;
		contexts->list.items[parent].child = (uint32_t)*context;
		PP_VEC_PUSH(&contexts->list,
			    (struct pp_calling_context){ parent, function, .sibling = sibling });
	}
	return (uint32_t)*context;
}

void pp_contexts_sum(struct pp_contexts *contexts, struct pp_cost_graph *graph, enum pp_side side)
{
	struct pp_calling_context *list = PP_VEC_EXTEND(&contexts->list, 1);
	struct pp_map depths = {
		0
	}; /* caller, or 0 for any; callee -> how often it is on the stack */
	bool leaving = false;

	for (size_t i = contexts->list.count; --i;)
		list[list[i].parent].cost += list[i].cost;
	for (uint32_t at = list[0].child; at;) {
		const struct pp_calling_context *context = &list[at];
		const uint32_t caller = list[context->parent].function, callee = context->function;

		if (leaving) {
			--*pp_map_at(&depths, 0, callee);
			if (caller)
				--*pp_map_at(&depths, caller, callee);
			leaving = !context->sibling;
			at = leaving ? context->parent : context->sibling;
			continue;
		}
		if (!(*pp_map_at(&depths, 0, callee))++)
			pp_cost_node_at(graph, callee)->inclusive[side] += context->cost;
		if (caller && !(*pp_map_at(&depths, caller, callee))++)
			pp_cost_edge_at(&graph->calls, caller, callee)->cost[side] += context->cost;
		leaving = !context->child;
		at = leaving ? at : context->child;
	}
	pp_map_free(&depths);
}
