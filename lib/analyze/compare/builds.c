#include "analyze/compare/builds.h"

void pp_cost_edges_free(struct pp_cost_edges *edges)
{
	PP_VEC_FREE(&edges->list);
	pp_map_free(&edges->index);
}

void pp_builds_free(struct pp_builds *builds)
{
	for (size_t i = 0; i < builds->graphs.count; i++) {
		struct pp_cost_graph *graph = builds->graphs.items[i];

		free(graph->event);
		PP_VEC_FREE(&graph->nodes);
		pp_cost_edges_free(&graph->calls);
		pp_cost_edges_free(&graph->inlined);
		free(graph);
	}
	PP_VEC_FREE(&builds->graphs);
	PP_VEC_FREE(&builds->functions);
	PP_VEC_FREE(&builds->lines);
	pp_map_free(&builds->function_index);
	pp_map_free(&builds->line_index);
	pp_map_free(&builds->build_ids);
}

pp_key pp_builds_key(struct pp_builds *builds, struct pp_bytes text)
{
	return pp_values_key(builds->values, pp_text_value(text));
}

const char *pp_builds_text(const struct pp_builds *builds, pp_key key)
{
	return key ? (const char *)pp_values_get(builds->values, key).text.data : PP_UNKNOWN;
}

uint32_t pp_builds_function(struct pp_builds *builds, pp_key dso, pp_key sym)
{
	uint64_t *function = pp_map_at(&builds->function_index, dso, sym);

	if (!*function) {
		PP_VEC_EXTEND(&builds->functions, 1);
		*function = builds->functions.count;
		PP_VEC_PUSH(&builds->functions, (struct pp_build_function){ dso, sym });
	}
	return (uint32_t)*function;
}

struct pp_cost_node *pp_cost_node_at(struct pp_cost_graph *graph, uint32_t function)
{
	return PP_VEC_EXTEND(&graph->nodes, (size_t)function + 1) + function;
}

struct pp_cost_edge *pp_cost_edge_at(struct pp_cost_edges *edges, uint32_t caller, uint32_t callee)
{
	uint64_t *place = pp_map_at(&edges->index, caller, callee);

	if (!*place) {
		PP_VEC_PUSH(&edges->list, (struct pp_cost_edge){ caller, callee });
		*place = edges->list.count;
	}
	return &edges->list.items[*place - 1];
}

struct pp_cost_graph *pp_builds_find_graph(const struct pp_builds *builds, const char *event)
{
	for (size_t i = 0; i < builds->graphs.count; i++)
		if (!strcmp(builds->graphs.items[i]->event, event))
			return builds->graphs.items[i];
	return NULL;
}

struct pp_cost_graph *pp_builds_graph(struct pp_builds *builds, const char *event)
{
	struct pp_cost_graph *graph = pp_builds_find_graph(builds, event);

	if (!graph) {
		graph = pp_alloc(1, sizeof(*graph));
		graph->event = pp_strdup(event);
		PP_VEC_PUSH(&builds->graphs, graph);
	}
	return graph;
}

bool pp_builds_share_module(const struct pp_builds *builds, pp_key dso)
{
	const uint64_t base = pp_map_get(&builds->build_ids, dso, PP_BASE);

	return base && base == pp_map_get(&builds->build_ids, dso, PP_NEW);
}
