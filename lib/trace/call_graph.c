#include "trace/call_graph.h"

enum {
	EDGES_MAX = 1 << 18
};

/* Code without symbols is told apart by where it was called at. */
#define GENERATED (UINT32_C(1) << 31)

/* The activations among which an instruction counts once. */
enum group {
	OF_FUNCTION,
	OF_PAIR,
	OF_MODULE,
	GROUPS,
};

/* One cache line. */
struct pp_call_edge {
	pp_id site;
	uint32_t callee, context;
	pp_id ip;
	uint32_t function, pair; /* groups */
	uint64_t calls, self, inclusive[GROUPS];
};

struct pp_activation {
	uint64_t start, in_callees;
	uint32_t edge, callee;
	bool outermost[GROUPS];
};

void pp_call_graph_free(struct pp_call_graph *graph)
{
	PP_VEC_FREE(&graph->edges);
	pp_index_free(&graph->index);
	pp_map_free(&graph->contexts);
	pp_map_free(&graph->groups);
	PP_VEC_FREE(&graph->active);
	PP_VEC_FREE(&graph->modules);
	PP_VEC_FREE(&graph->activations);
	graph->shadow = NULL;
}

static uint32_t find_group(struct pp_call_graph *graph, enum group kind, uint64_t key)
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
	const uint32_t module = find_group(graph, OF_MODULE,
					   pp_location_module(defs, pp_location(defs, ip)).name),
		       function = find_group(graph, OF_FUNCTION, callee),
		       pair = find_group(graph, OF_PAIR, caller << 32 | callee);

	if (!graph->modules.items[function])
		graph->modules.items[function] = module;
	PP_VEC_PUSH(&graph->edges,
		    (struct pp_call_edge){ site, callee, graph->context, ip, function, pair });
	return (uint32_t)graph->edges.count;
}

static inline uint32_t find_edge(struct pp_call_graph *graph, pp_id site, uint32_t callee, pp_id ip)
{
	const uint64_t hash =
		pp_hash_mix((uint64_t)graph->context << 48, (uint64_t)site << 32 | callee);
	struct pp_index_scan scan = pp_index_scan(&graph->index, hash);
	uint32_t id;

	while ((id = pp_index_next(&graph->index, &scan))) {
		const struct pp_call_edge *edge = &graph->edges.items[id - 1];

		if (edge->site == site && edge->callee == callee && edge->context == graph->context)
			return id - 1;
	}
	id = add_edge(graph, site, callee, ip);
	pp_index_add(&graph->index, hash, id);
	return id - 1;
}

static inline void begin(struct pp_call_graph *graph, pp_id site, uint32_t callee, pp_id ip,
			 bool called)
{
	const uint32_t index = find_edge(graph, site, callee, ip);
	struct pp_call_edge *edge = &graph->edges.items[index];
	const uint32_t groups[GROUPS] = { edge->function, edge->pair,
					  graph->modules.items[edge->function] };
	struct pp_activation *activation =
		PP_VEC_RESERVE(&graph->activations, graph->activations.count + 1) +
		graph->activations.count;

	graph->activations.count++;
	edge->calls += called;
	*activation = (struct pp_activation){ graph->now, 0, index, callee };
	for (size_t i = 0; i < GROUPS; i++) {
		activation->outermost[i] = !graph->active.items[groups[i]];
		graph->active.items[groups[i]] = true;
	}
}

/* Ends all but the first `count` activations. */
static inline void end(struct pp_call_graph *graph, size_t count)
{
	while (graph->activations.count > count) {
		struct pp_activation *activation =
			&graph->activations.items[--graph->activations.count];
		struct pp_call_edge *edge = &graph->edges.items[activation->edge];
		const uint32_t groups[GROUPS] = { edge->function, edge->pair,
						  graph->modules.items[edge->function] };
		const uint64_t cost = graph->now - activation->start;

		edge->self += cost - activation->in_callees;
		if (graph->activations.count)
			activation[-1].in_callees += cost;
		for (size_t i = 0; i < GROUPS; i++) {
			edge->inclusive[i] += cost * activation->outermost[i];
			graph->active.items[groups[i]] = !activation->outermost[i];
		}
	}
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

	begin(graph, frame ? frame->site : 0, callee_of(frame, function),
	      called && frame ? frame->entry : ip, called);
	if (frame)
		frame->counted = true;
}

static void start_over(struct pp_call_graph *graph, const struct pp_shadow *shadow)
{
	end(graph, 0);
	graph->shadow = shadow;
	graph->gaps = shadow->gaps;
	graph->hidden = shadow->gaps ? shadow->frames.count : 0;
	while (graph->hidden && !pp_frame_is_gap(&shadow->frames.items[graph->hidden - 1]))
		graph->hidden--;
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
	pp_batch_set(batch, PP_COL_IP, edge->ip);
	pp_batch_set(batch, PP_COL_COUNT, 0);
	if (edge->site)
		pp_batch_set(batch, PP_COL_EDGE_SITE, edge->site);
	pp_batch_set(batch, PP_COL_EDGE_CALLS, edge->calls);
	pp_batch_set(batch, PP_COL_EDGE_SELF, edge->self);
	pp_batch_set(batch, PP_COL_EDGE_INCLUSIVE, edge->inclusive[OF_FUNCTION]);
	pp_batch_set(batch, PP_COL_EDGE_PAIR, edge->inclusive[OF_PAIR]);
	pp_batch_set(batch, PP_COL_EDGE_MODULE, edge->inclusive[OF_MODULE]);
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
		if (pp_batch_is_full(&batch) || i + 1 == graph->edges.count)
			graph->host->send(graph->host->context, &batch);
	}
	pp_batch_deinit(&batch);
	pp_call_graph_free(graph);
}
