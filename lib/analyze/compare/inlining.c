/* Functions whose work another does in the other build. Outlining is inlining, seen from the new
 * side. */
#include "analyze/compare/finder.h"

static enum pp_move_kind nesting_kind(enum pp_side side)
{
	return side == PP_BASE ? PP_MOVE_INLINED : PP_MOVE_OUTLINED;
}

/*
 * A claim is an edge, whose cost on this side is what its caller has on the other side of the
 * callee's work. A callee's excess is shared out in proportion.
 */
static void settle_claims(struct pp_move_finder *finder, enum pp_side side,
			  struct pp_cost_edges *claims, bool certain)
{
	struct {
		double claimed, scale;
	} *callees = pp_alloc(finder->moves->functions, sizeof(*callees));

	for (size_t i = 0; i < claims->list.count; i++)
		callees[claims->list.items[i].callee].claimed +=
			(double)claims->list.items[i].cost[side];
	for (uint32_t id = 1; id < finder->moves->functions; id++) {
		const double spare = excess(finder, side, id), claimed = callees[id].claimed;

		if (claimed <= 0 || spare <= 0)
			continue;
		if (claimed >= LEAST_KEPT * spare || (certain && is_only_on(finder, side, id)))
			callees[id].scale = spare / claimed;
		else if (side == PP_BASE || certain) /* a new callee's work is otherwise new */
			callees[id].scale = 1;
	}
	for (size_t i = 0; i < claims->list.count; i++) {
		const struct pp_cost_edge *claim = &claims->list.items[i];

		pp_move_cost(finder, nesting_kind(side), side, claim->callee, claim->caller,
			     (double)claim->cost[side] * callees[claim->callee].scale);
	}
	pp_cost_edges_free(claims);
	free(callees);
}

static uint64_t declaration_of(const struct pp_move_finder *finder, uint32_t function,
			       enum pp_side side)
{
	const struct pp_function_origin origin = function_at(finder, function)->in[side];

	return (uint64_t)origin.line << 32 | origin.file;
}

/* Functions of this side whose code the other side has inlined in more places. */
void pp_follow_inlined_code(struct pp_move_finder *finder, enum pp_side side)
{
	const struct pp_cost_edges *inlined = &finder->graph->inlined;
	const enum pp_side other = pp_other_side(side);
	struct pp_cost_edges sums = { 0 }, claims = { 0 };
	struct pp_map bodies = {
		0
	}; /* module, name or declaration -> the function that is not inlined */

	for (uint32_t id = 1; inlined->list.count && id < finder->moves->functions; id++) {
		const pp_key dso = function_at(finder, id)->dso;

		if (excess(finder, side, id) > 0)
			*pp_map_at(&bodies, dso, name_key(finder, id, pp_name_without_clone)) = id;
		if (is_only_on(finder, side, id) && function_at(finder, id)->in[side].line)
			*pp_map_at(&bodies, dso, declaration_of(finder, id, side)) = id;
	}
	for (size_t i = 0; i < inlined->list.count; i++) {
		const struct pp_cost_edge *edge = &inlined->list.items[i];

		for (enum pp_side in = 0; in < PP_SIDES; in++) {
			const uint32_t host = pp_moves_home(finder->moves, in, edge->caller);
			const pp_key dso = function_at(finder, host)->dso;
			uint32_t body = (uint32_t)pp_map_get(
				&bodies, dso, function_at(finder, edge->callee)->sym);

			if (!body && !function_at(finder, edge->callee)->in[side].line &&
			    function_at(finder, edge->callee)->in[other].line)
				body = (uint32_t)pp_map_get(
					&bodies, dso, declaration_of(finder, edge->callee, other));
			if (body && body != host)
				pp_cost_edge_at(&sums, host, body)->cost[in] += edge->cost[in];
		}
	}
	for (size_t i = 0; i < sums.list.count; i++) {
		const struct pp_cost_edge *sum = &sums.list.items[i];

		if (sum->cost[other] && !sum->cost[side] &&
		    !pp_builds_share_module(finder->builds, function_at(finder, sum->caller)->dso))
			pp_cost_edge_at(&claims, sum->caller, sum->callee)->cost[side] =
				pp_whole_cost(
					ceil(pp_builds_mean(finder->builds, sum->cost, other)));
	}
	settle_claims(finder, side, &claims, true);
	pp_cost_edges_free(&sums);
	pp_map_free(&bodies);
}

/* By function: how many more calls it gets, or makes, on this side than on the other. The caller
 * frees. */
static double *count_lost_calls(const struct pp_move_finder *finder, enum pp_side side, bool made)
{
	double *lost = pp_alloc(finder->moves->functions, sizeof(*lost));

	for (uint32_t id = 1; id < finder->graph->nodes.count; id++) {
		const struct pp_cost_node *node = &finder->graph->nodes.items[id];

		for (enum pp_side in = 0; in < PP_SIDES; in++)
			lost[pp_moves_identity(finder->moves, in, id)] +=
				(in == side ? 1 : -1) *
				pp_builds_mean(finder->builds,
					       made ? node->calls_made : node->calls, in);
	}
	return lost;
}

/* A summed flow has no edges. There, a function that makes fewer calls may have called any that
 * gets fewer. */
static void guess_lost_calls(const struct pp_move_finder *finder, enum pp_side side,
			     struct pp_cost_edges *edges)
{
	const double least = LEAST_SHARE * finder->totals[side];
	double *made = count_lost_calls(finder, side, true),
	       *got = count_lost_calls(finder, side, false);

	for (uint32_t caller = 1; caller < finder->moves->functions; caller++) {
		if (made[caller] <= 0 || excess(finder, pp_other_side(side), caller) < least)
			continue;
		for (uint32_t callee = 1; callee < finder->moves->functions; callee++)
			if (got[callee] > 0 && excess(finder, side, callee) >= least &&
			    function_at(finder, callee)->dso == function_at(finder, caller)->dso)
				pp_cost_edge_at(edges, caller, callee)->cost[side]++;
	}
	free(made);
	free(got);
}

/* Calls that only this side makes, from a function that does more itself on the other. */
void pp_follow_lost_calls(struct pp_move_finder *finder, enum pp_side side)
{
	const struct pp_cost_edges *calls = &finder->graph->calls;
	const enum pp_side other = pp_other_side(side);
	double *offered = pp_alloc(finder->moves->functions, sizeof(*offered));
	struct pp_cost_edges sums = { 0 }, claims = { 0 };

	if (!finder->graph->has_inclusive[side])
		guess_lost_calls(finder, side, &sums);
	for (size_t i = 0; i < calls->list.count; i++)
		for (enum pp_side in = 0; in < PP_SIDES; in++)
			pp_cost_edge_at(
				&sums,
				pp_moves_home(finder->moves, in, calls->list.items[i].caller),
				pp_moves_home(finder->moves, in, calls->list.items[i].callee))
				->cost[in] += weight_of(&calls->list.items[i], in);
	for (size_t i = 0; i < sums.list.count; i++) {
		struct pp_cost_edge *sum = &sums.list.items[i];

		if (sum->cost[other] || excess(finder, other, sum->caller) <= 0 ||
		    excess(finder, side, sum->callee) <= 0 ||
		    pp_builds_share_module(finder->builds, function_at(finder, sum->caller)->dso))
			sum->cost[side] = 0;
		if (sum->cost[side])
			offered[sum->caller] += excess(finder, side, sum->callee);
	}
	for (size_t i = 0; i < sums.list.count; i++) {
		const struct pp_cost_edge *sum = &sums.list.items[i];

		if (sum->cost[side])
			pp_cost_edge_at(&claims, sum->caller, sum->callee)->cost[side] =
				pp_whole_cost(excess(finder, side, sum->callee) *
					      fmin(excess(finder, other, sum->caller) /
							   offered[sum->caller],
						   1));
	}
	settle_claims(finder, side, &claims, false);
	pp_cost_edges_free(&sums);
	free(offered);
}

struct pool {
	PP_VEC(uint32_t) functions;
	double cost;
};

static void pool_add(struct pool *pool, uint32_t function, double cost)
{
	PP_VEC_PUSH(&pool->functions, function);
	pool->cost += cost;
}

/* Gives all of the sources to the sinks, each of which gets its part of their excess. */
static void pour(struct pp_move_finder *finder, enum pp_move_kind kind, enum pp_side side,
		 const struct pool *sources, const struct pool *sinks)
{
	const double scale = sources->cost / sinks->cost;
	size_t source = 0;

	for (size_t i = 0; i < sinks->functions.count; i++) {
		const uint32_t sink = sinks->functions.items[i];
		double due = i + 1 < sinks->functions.count
				     ? scale * excess(finder, pp_other_side(side), sink)
				     : INFINITY;

		while (due > 0 && source < sources->functions.count) {
			const uint32_t from = sources->functions.items[source];
			const double held = finder->moves->costs[side][from];

			pp_move_cost(finder, kind, side, from, sink, due);
			source += due >= held;
			due -= held;
		}
	}
}

/* The functions of one module, as a linked list in the order of their numbers. */
struct module {
	uint32_t first;
	const uint32_t *next; /* by function */
};

/* Whether its inlining would have shown in the calls. Its own calls could make up for those of it.
 */
static bool has_telling_calls(const struct pp_move_finder *finder, enum pp_side side,
			      uint32_t function)
{
	const struct pp_cost_node node = pp_cost_node_of(finder->graph, function);

	return finder->caller[side][function] || node.calls_made[side] < node.calls[side];
}

/*
 * In one module, what is left of the functions that only this side has: either it goes to those
 * that only the other side has; or, if the calls tell nothing, to those that cost that much more
 * there.
 */
static void pour_module(struct pp_move_finder *finder, struct module module, enum pp_side side,
			bool nesting)
{
	const enum pp_side other = pp_other_side(side);
	const double least = LEAST_SHARE * finder->totals[side];
	struct pool sources = { 0 }, sinks = { 0 };
	uint32_t likest = 0;

	for (uint32_t id = module.first; id; id = module.next[id])
		if (is_only_on(finder, side, id) && excess(finder, side, id) >= least &&
		    !(nesting && has_telling_calls(finder, side, id)))
			pool_add(&sources, id, excess(finder, side, id));
	for (uint32_t id = module.first; sources.cost > 0 && id; id = module.next[id]) {
		const double cost = excess(finder, other, id);

		if (cost < least || (!nesting && !is_only_on(finder, other, id)))
			continue;
		pool_add(&sinks, id, cost);
		if (likeness(cost, sources.cost) >=
		    fmax(ALIKE, likeness(excess(finder, other, likest), sources.cost)))
			likest = id;
	}
	if (nesting && likest) {
		sinks.functions.count = 0;
		sinks.cost = 0;
		pool_add(&sinks, likest, excess(finder, other, likest));
	}
	if (sinks.cost > 0 && (nesting ? likeness(sinks.cost, sources.cost) >= ALIKE
				       : sources.cost >= LEAST_KEPT * sinks.cost))
		pour(finder, nesting ? nesting_kind(side) : PP_MOVE_REPLACED, side, &sources,
		     &sinks);
	PP_VEC_FREE(&sources.functions);
	PP_VEC_FREE(&sinks.functions);
}

void pp_match_by_cost(struct pp_move_finder *finder)
{
	uint32_t *next = pp_alloc(finder->moves->functions, sizeof(*next));
	PP_VEC(struct module) modules = { 0 };
	struct pp_map lasts = { 0 }; /* dso -> its last function so far */

	for (uint32_t id = 1; id < finder->moves->functions; id++) {
		const pp_key dso = function_at(finder, id)->dso;
		uint64_t *last = pp_map_at(&lasts, dso, 0);

		if (*last)
			next[*last] = id;
		else if (!pp_builds_share_module(finder->builds, dso))
			PP_VEC_PUSH(&modules, (struct module){ id, next });
		*last = id;
	}
	for (size_t i = 0; i < modules.count; i++) {
		pour_module(finder, modules.items[i], PP_BASE, true);
		pour_module(finder, modules.items[i], PP_NEW, true);
		pour_module(finder, modules.items[i], PP_BASE, false);
	}
	PP_VEC_FREE(&modules);
	pp_map_free(&lasts);
	free(next);
}
