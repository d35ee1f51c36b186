#include "trace/call_graph.h"

enum {
	EDGES_MAX = 1 << 18
};

/* Code without symbols is told apart by where it was called at. */
#define GENERATED (UINT32_C(1) << 31)

struct pp_activation {
	uint64_t start, in_callees;
	uint32_t edge, callee;
	bool outermost[PP_CALL_GROUPS];
};

void pp_call_graph_free(struct pp_call_graph *graph)
{
	PP_VEC_FREE(&graph->edges);
	PP_VEC_FREE(&graph->ips);
	pp_index_free(&graph->index);
	pp_map_free(&graph->contexts);
	pp_map_free(&graph->groups);
	PP_VEC_FREE(&graph->active);
	PP_VEC_FREE(&graph->modules);
	PP_VEC_FREE(&graph->activations);
	graph->shadow = NULL;
}

static uint32_t find_group(struct pp_call_graph *graph, enum pp_call_group kind, uint64_t key)
{
	uint64_t *group = pp_map_at(&graph->groups, kind, key);

	if (!*group)
		*group = graph->groups.entries.count;
	PP_VEC_EXTEND(&graph->active, graph->groups.entries.count + 1);
	PP_VEC_EXTEND(&graph->modules, graph->groups.entries.count + 1);
	return (uint32_t)*group;
}

PP_COLD static uint32_t add_edge(struct pp_call_graph *graph, pp_id site, uint32_t callee, pp_id ip)
{
	const struct pp_defs *defs = graph->host->defs;
	const size_t depth = graph->activations.count;
	const uint64_t caller = depth ? graph->activations.items[depth - 1].callee : 0;
	const uint32_t module = find_group(graph, PP_OF_MODULE,
					   pp_location_module(defs, pp_location(defs, ip)).name),
		       function = find_group(graph, PP_OF_FUNCTION, callee),
		       pair = find_group(graph, PP_OF_PAIR, caller << 32 | callee);

	if (!graph->modules.items[function])
		graph->modules.items[function] = module;
	PP_VEC_PUSH(&graph->edges,
		    (struct pp_call_edge){ site,
					   callee,
					   graph->context,
					   { function, pair, graph->modules.items[function] } });
	PP_VEC_PUSH(&graph->ips, ip);
	return (uint32_t)graph->edges.count;
}

static inline bool is_edge(const struct pp_call_graph *graph, uint32_t index, pp_id site,
			   uint32_t callee)
{
	const struct pp_call_edge *edge = &graph->edges.items[index];

	return edge->site == site && edge->callee == callee && edge->context == graph->context;
}

static uint32_t find_edge(struct pp_call_graph *graph, pp_id site, uint32_t callee, pp_id ip)
{
	const uint64_t hash =
		pp_hash_mix((uint64_t)graph->context << 48, (uint64_t)site << 32 | callee);
	struct pp_index_scan scan = pp_index_scan(&graph->index, hash);
	uint32_t id;

	while ((id = pp_index_next(&graph->index, &scan)))
		if (is_edge(graph, id - 1, site, callee))
			return id - 1;
	id = add_edge(graph, site, callee, ip);
	pp_index_add(&graph->index, hash, id);
	return id - 1;
}

static inline void begin(struct pp_call_graph *graph, uint32_t index, bool called)
{
	struct pp_call_edge *edge = &graph->edges.items[index];
	struct pp_activation *activation =
		PP_VEC_RESERVE(&graph->activations, graph->activations.count + 1) +
		graph->activations.count;
	bool *active = graph->active.items;

	graph->activations.count++;
	edge->calls += called;
	*activation = (struct pp_activation){ graph->now, 0, index, edge->callee };
#pragma GCC unroll 3
	for (size_t i = 0; i < PP_CALL_GROUPS; i++) {
		activation->outermost[i] = !active[edge->groups[i]];
		active[edge->groups[i]] = true;
	}
}

static inline void end_one(struct pp_call_graph *graph)
{
	struct pp_activation *activation = &graph->activations.items[--graph->activations.count];
	struct pp_call_edge *edge = &graph->edges.items[activation->edge];
	const uint64_t cost = graph->now - activation->start;
	bool *active = graph->active.items;

	edge->self += cost - activation->in_callees;
	if (graph->activations.count)
		activation[-1].in_callees += cost;
#pragma GCC unroll 3
	for (size_t i = 0; i < PP_CALL_GROUPS; i++) {
		edge->inclusive[i] += cost * activation->outermost[i];
		active[edge->groups[i]] = !activation->outermost[i];
	}
}

/* Ends all but the first `count` activations. */
static void end(struct pp_call_graph *graph, size_t count)
{
	while (graph->activations.count > count)
		end_one(graph);
}

void pp_call_graph_switch(struct pp_call_graph *graph, const struct pp_shadow *shadow, pp_id thread,
			  uint32_t cpu)
{
	uint64_t *context = pp_map_at(&graph->contexts, thread, cpu);

	if (!*context)
		*context = graph->contexts.entries.count;
	if (shadow != graph->shadow || *context != graph->context) {
		end(graph, 0);
		graph->shadow = NULL;
		graph->context = (uint32_t)*context;
	}
}

static uint32_t callee_of(const struct pp_shadow_frame *frame, struct pp_function function)
{
	return function.id ? function.id : GENERATED | (frame ? frame->entry : 0);
}

/* Begins the activation that has `depth` frames below it, and runs the code at `ip`. */
static inline void mirror(struct pp_call_graph *graph, struct pp_shadow *shadow, size_t depth,
			  pp_id ip, struct pp_function function)
{
	struct pp_shadow_frame *frame = depth ? &shadow->frames.items[depth - 1] : NULL;
	const bool called =
		frame ? frame->entry && !frame->counted : !shadow->kept && function.is_entry;

	begin(graph,
	      find_edge(graph, frame ? frame->site : 0, callee_of(frame, function),
			called && frame ? frame->entry : ip),
	      called);
	if (frame)
		frame->counted = true;
}

static void start_over(struct pp_call_graph *graph, const struct pp_shadow *shadow)
{
	end(graph, 0);
	graph->shadow = shadow;
	graph->gaps = shadow->gaps;
	graph->hidden = shadow->gaps ? shadow->frames.count : 0;
	while (graph->hidden && !pp_frame_is_gap(&shadow->frames.items[--graph->hidden]))
		continue;
	if (shadow->gaps) {
		const pp_id truncation = shadow->frames.items[graph->hidden].site;

		begin(graph, find_edge(graph, 0, GENERATED | truncation, truncation), false);
	}
}

void pp_call_graph_update(struct pp_call_graph *graph, struct pp_shadow *shadow,
			  const struct pp_code_point *point)
{
	const size_t depth = shadow->frames.count;

	if (PP_UNLIKELY(shadow != graph->shadow || shadow->gaps != graph->gaps ||
			shadow->kept <= graph->hidden))
		start_over(graph, shadow);
	else
		end(graph, shadow->kept - graph->hidden);
	if (graph->hidden + graph->activations.count > depth &&
	    graph->activations.items[graph->activations.count - 1].callee !=
		    callee_of(pp_shadow_top(shadow), point->function))
		end(graph, graph->activations.count - 1);
	for (size_t below; (below = graph->hidden + graph->activations.count) < depth;) {
		const pp_id site = shadow->frames.items[below].site;

		mirror(graph, shadow, below, site, pp_function_at(graph->functions, site));
	}
	if (graph->hidden + graph->activations.count == depth)
		mirror(graph, shadow, depth, point->location, point->function);
	shadow->kept = depth + 1;
}

void pp_call_graph_call(struct pp_call_graph *graph, struct pp_shadow *shadow,
			const struct pp_code_point *point, uint32_t *guess)
{
	struct pp_shadow_frame *frame = pp_shadow_top(shadow);
	const uint32_t callee = callee_of(frame, point->function);

	if (PP_UNLIKELY(shadow->kept != shadow->frames.count)) {
		pp_call_graph_update(graph, shadow, point);
		return;
	}
	if (*guess >= graph->edges.count || !is_edge(graph, *guess, frame->site, callee))
		*guess = find_edge(graph, frame->site, callee, point->location);
	begin(graph, *guess, true);
	frame->counted = true;
	shadow->kept++;
}

void pp_call_graph_return(struct pp_call_graph *graph, struct pp_shadow *shadow,
			  const struct pp_code_point *point)
{
	end_one(graph);
	if (PP_UNLIKELY(graph->activations.items[graph->activations.count - 1].callee !=
			callee_of(pp_shadow_top(shadow), point->function)))
		pp_call_graph_update(graph, shadow, point);
}

bool pp_call_graph_is_full(const struct pp_call_graph *graph)
{
	return graph->edges.count > EDGES_MAX + graph->activations.count;
}

static void add_row(struct pp_batch *batch, const struct pp_call_edge *edge,
		    struct pp_map_entry context)
{
	pp_batch_add_row(batch);
	if (context.key)
		pp_batch_set(batch, PP_COL_THREAD, context.key);
	if (context.subkey != PP_NO_CPU)
		pp_batch_set(batch, PP_COL_CPU, context.subkey);

	pp_batch_set(batch, PP_COL_COUNT, 0);
	if (edge->site)
		pp_batch_set(batch, PP_COL_EDGE_SITE, edge->site);
	pp_batch_set(batch, PP_COL_EDGE_CALLS, edge->calls);
	pp_batch_set(batch, PP_COL_EDGE_SELF, edge->self);
	pp_batch_set(batch, PP_COL_EDGE_INCLUSIVE, edge->inclusive[PP_OF_FUNCTION]);
	pp_batch_set(batch, PP_COL_EDGE_PAIR, edge->inclusive[PP_OF_PAIR]);
	pp_batch_set(batch, PP_COL_EDGE_MODULE, edge->inclusive[PP_OF_MODULE]);
}

void pp_call_graph_send(struct pp_call_graph *graph, pp_id event)
{
	struct pp_batch batch;

	end(graph, 0);
	pp_batch_init(&batch, PP_TABLE_RECORDS);
	for (size_t i = 0; i < graph->edges.count; i++) {
		const struct pp_call_edge *edge = &graph->edges.items[i];

		add_row(&batch, edge, graph->contexts.entries.items[edge->context - 1]);
		pp_batch_set(&batch, PP_COL_EVENT, event);
		pp_batch_set(&batch, PP_COL_IP, graph->ips.items[i]);
		if (pp_batch_is_full(&batch) || i + 1 == graph->edges.count)
			graph->host->send(graph->host->context, &batch);
	}
	pp_batch_deinit(&batch);
	pp_call_graph_free(graph);
}
