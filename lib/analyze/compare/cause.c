#include "analyze/compare/cause.h"

#include "analyze/compare/reconcile.h"

#include <math.h>

/* Calls and the cost of each are both named if each is this part of the growth. */
#define NOTABLE 0.2
/* A step of the path has this part of the growth, or else this part of all the calls or cost. */
#define CHIEF_GROWTH 0.25
#define SOLE 0.9

/* The graph as it is after the moves. */
struct pp_causes {
	const struct pp_comparison *comparison;
	const struct pp_compared_event *event;
	struct pp_cost_graph graph;
	bool by_cost; /* edges have costs; otherwise at most calls */
	/* Each function's edges, as linked lists of 1 + index: */
	uint32_t *callers, *callees, *next_caller, *next_callee;
};

/* A callee that counts as part of its caller has no calls of its own. */
static bool is_absorbed(const struct pp_moves *moves, enum pp_side side, uint32_t function)
{
	return pp_moves_home(moves, side, function) != pp_moves_identity(moves, side, function);
}

static void add_graph(struct pp_causes *causes, const struct pp_cost_graph *graph,
		      enum pp_side side, bool costs, bool calls)
{
	const struct pp_moves *moves = &causes->event->moves;

	for (uint32_t id = 1; id < graph->nodes.count; id++) {
		struct pp_cost_node *node =
			pp_cost_node_at(&causes->graph, pp_moves_home(moves, side, id));

		if (is_absorbed(moves, side, id))
			continue;
		node->inclusive[side] += costs ? graph->nodes.items[id].inclusive[side] : 0;
		node->calls[side] += calls ? graph->nodes.items[id].calls[side] : 0;
	}
	for (size_t i = 0; i < graph->calls.list.count; i++) {
		const struct pp_cost_edge *from = &graph->calls.list.items[i];
		const uint32_t caller = pp_moves_home(moves, side, from->caller),
			       callee = pp_moves_home(moves, side, from->callee);

		if (caller == callee || is_absorbed(moves, side, from->callee))
			continue;

		struct pp_cost_edge *edge = pp_cost_edge_at(&causes->graph.calls, caller, callee);

		edge->cost[side] += costs ? from->cost[side] : 0;
		edge->calls[side] += calls ? from->calls[side] : 0;
	}
}

struct pp_causes *pp_causes_create(const struct pp_comparison *comparison,
				   const struct pp_compared_event *event)
{
	const struct pp_cost_graph *own = event->graph, *flow = pp_flow_of(comparison, event);
	struct pp_causes *causes = pp_alloc(1, sizeof(*causes));

	*causes = (struct pp_causes){ comparison, event,
				      .by_cost = own->has_inclusive[PP_BASE] &&
						 own->has_inclusive[PP_NEW] };
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		add_graph(causes, own, side, true, false);
		if (flow)
			add_graph(causes, flow, side, false, true);
	}

	const size_t edges = causes->graph.calls.list.count;

	causes->callers = pp_alloc(comparison->builds.functions.count, sizeof(uint32_t));
	causes->callees = pp_alloc(comparison->builds.functions.count, sizeof(uint32_t));
	causes->next_caller = pp_alloc(edges, sizeof(uint32_t));
	causes->next_callee = pp_alloc(edges, sizeof(uint32_t));
	for (uint32_t i = 0; i < edges; i++) {
		const struct pp_cost_edge *edge = &causes->graph.calls.list.items[i];

		causes->next_caller[i] = causes->callers[edge->callee];
		causes->next_callee[i] = causes->callees[edge->caller];
		causes->callers[edge->callee] = causes->callees[edge->caller] = i + 1;
	}
	return causes;
}

void pp_causes_destroy(struct pp_causes *causes)
{
	PP_VEC_FREE(&causes->graph.nodes);
	pp_cost_edges_free(&causes->graph.calls);
	free(causes->callers);
	free(causes->callees);
	free(causes->next_caller);
	free(causes->next_callee);
	free(causes);
}

static double mean(const struct pp_causes *causes, const uint64_t sums[PP_SIDES], enum pp_side side)
{
	return pp_builds_mean(&causes->comparison->builds, sums, side);
}

static double growth(const struct pp_causes *causes, const uint64_t sums[PP_SIDES])
{
	return mean(causes, sums, PP_NEW) - mean(causes, sums, PP_BASE);
}

static double own_growth(const struct pp_causes *causes, uint32_t function)
{
	return causes->event->moves.costs[PP_NEW][function] -
	       causes->event->moves.costs[PP_BASE][function];
}

static bool is_on_path(const struct pp_cause *cause, uint32_t function)
{
	for (size_t i = 0; i < cause->depth; i++)
		if (cause->path[i] == function)
			return true;
	return false;
}

/* The caller that accounts for the growth, if that is `seen` in the edges; or else the only one. */
static uint32_t chief_caller(const struct pp_causes *causes, const struct pp_cause *cause,
			     uint32_t function, bool seen)
{
	const struct pp_cost_node node = pp_cost_node_of(&causes->graph, function);
	const uint64_t *whole = causes->by_cost ? node.inclusive : node.calls;
	double most = CHIEF_GROWTH * growth(causes, whole);
	uint32_t chief = 0, sole = 0;

	for (uint32_t at = causes->callers[function]; at; at = causes->next_caller[at - 1]) {
		const struct pp_cost_edge *edge = &causes->graph.calls.list.items[at - 1];
		const uint64_t *part = causes->by_cost ? edge->cost : edge->calls;

		if (is_on_path(cause, edge->caller))
			continue;
		if (seen && most > 0 && growth(causes, part) >= most) {
			most = growth(causes, part);
			chief = edge->caller;
		}
		if (whole[PP_NEW] && (double)part[PP_NEW] >= SOLE * (double)whole[PP_NEW])
			sole = edge->caller;
	}
	return chief ? chief : sole;
}

/* The callee that has grown most, if by more than the function itself. */
static uint32_t chief_callee(const struct pp_causes *causes, const struct pp_cause *cause,
			     uint32_t function)
{
	double most = fmax(own_growth(causes, function), 0);
	uint32_t chief = 0;

	for (uint32_t at = causes->callees[function]; at; at = causes->next_callee[at - 1]) {
		const struct pp_cost_edge *edge = &causes->graph.calls.list.items[at - 1];

		if (growth(causes, edge->cost) > most && !is_on_path(cause, edge->callee)) {
			most = growth(causes, edge->cost);
			chief = edge->callee;
		}
	}
	return chief;
}

static void find_path(const struct pp_causes *causes, struct pp_cause *cause)
{
	const bool more_calls = cause->kind != PP_CAUSE_UNKNOWN && cause->kind != PP_CAUSE_DEARER;
	/* Edges know nothing of repeats, and without their costs only of calls. */
	const bool seen = more_calls || (causes->by_cost && cause->repeats[PP_NEW] == 0);
	const double calls = cause->calls[PP_NEW] - cause->calls[PP_BASE];

	for (uint32_t at = cause->function; at && cause->depth < PP_CAUSE_PATH_MAX / 2;
	     at = chief_caller(causes, cause, at, seen)) {
		const struct pp_cost_node node = pp_cost_node_of(&causes->graph, at);
		const double before = mean(causes, node.calls, PP_BASE);

		if (more_calls && !cause->origin && cause->depth && before > 0 &&
		    growth(causes, node.calls) / before <
			    NOTABLE * fmin(calls / cause->calls[PP_BASE], 1))
			cause->origin = at;
		memmove(cause->path + 1, cause->path, cause->depth++ * sizeof(*cause->path));
		cause->path[0] = at;
	}
	for (uint32_t at = cause->function; causes->comparison->options.children &&
					    cause->depth < PP_CAUSE_PATH_MAX &&
					    (at = chief_callee(causes, cause, at));)
		cause->path[cause->depth++] = at;
}

/* Its own cost in another event. */
static void count_in(const struct pp_causes *causes, const struct pp_cost_graph *graph,
		     uint32_t function, double counts[PP_SIDES])
{
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		counts[side] = 0;
		for (uint32_t id = 1; id < graph->nodes.count; id++)
			if (graph->nodes.items[id].self[side] &&
			    pp_moves_home(&causes->event->moves, side, id) == function)
				counts[side] += mean(causes, graph->nodes.items[id].self, side);
	}
}

/* Misses are weighed as in the cost model. */
static void find_component(const struct pp_causes *causes, struct pp_cause *cause)
{
	static const struct {
		const char *event;
		double cycles;
	} parts[] = { { "ll-misses", 100 },
		      { "l1d-misses", 10 },
		      { "l1i-misses", 10 },
		      { "branch-misses", 10 } };
	const struct pp_builds *builds = &causes->comparison->builds;
	const bool modelled = !strcmp(causes->event->name, PP_EVENT_ESTIMATED_CYCLES);
	const struct pp_cost_graph *repeats =
		modelled ? pp_builds_find_graph(builds, PP_EVENT_REP_ITERATIONS)
			 : causes->event->repeats;
	double counts[PP_SIDES], most = fmax(CHIEF_GROWTH * cause->own_growth, 0);

	if (repeats) {
		count_in(causes, repeats, cause->function, counts);
		if ((counts[PP_NEW] - counts[PP_BASE]) / PP_REPEATS_PER_INSTRUCTION > most)
			memcpy(cause->repeats, counts, sizeof(counts));
	}
	for (size_t i = 0; modelled && i < PP_COUNT(parts); i++) {
		const struct pp_cost_graph *graph = pp_builds_find_graph(builds, parts[i].event);

		if (!graph)
			continue;
		count_in(causes, graph, cause->function, counts);
		if ((counts[PP_NEW] - counts[PP_BASE]) * parts[i].cycles > most) {
			most = (counts[PP_NEW] - counts[PP_BASE]) * parts[i].cycles;
			cause->misses = parts[i].event;
			memcpy(cause->miss_counts, counts, sizeof(counts));
		}
	}
}

static enum pp_cause_kind classify(const struct pp_cause *cause, double base_cost)
{
	if (base_cost == 0)
		return PP_CAUSE_NEW;
	if (cause->calls[PP_BASE] == 0 || cause->calls[PP_NEW] == 0)
		return PP_CAUSE_UNKNOWN;

	const double often = log(cause->calls[PP_NEW] / cause->calls[PP_BASE]),
		     dear = log(cause->per_call[PP_NEW] / cause->per_call[PP_BASE]);

	if (!(often + dear > 0))
		return PP_CAUSE_UNKNOWN;
	return often < NOTABLE * (often + dear)  ? PP_CAUSE_DEARER
	       : dear < NOTABLE * (often + dear) ? PP_CAUSE_MORE_CALLS
						 : PP_CAUSE_BOTH;
}

struct pp_cause pp_cause_of(const struct pp_causes *causes, uint32_t function)
{
	const struct pp_cost_node node = pp_cost_node_of(&causes->graph, function);
	struct pp_cause cause = { .function = function,
				  .own_growth = own_growth(causes, function) };
	double costs[PP_SIDES];

	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		costs[side] = causes->event->moves.costs[side][function];
		if (causes->comparison->options.children)
			costs[side] = fmax(costs[side], mean(causes, node.inclusive, side));
		cause.calls[side] = mean(causes, node.calls, side);
		cause.per_call[side] = cause.calls[side] > 0 ? costs[side] / cause.calls[side] : 0;
	}
	cause.kind = classify(&cause, costs[PP_BASE]);
	find_component(causes, &cause);
	find_path(causes, &cause);
	return cause;
}
