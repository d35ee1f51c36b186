#include "analyze/compare/finder.h"

enum {
	INLINING_ROUNDS = 4 /* how deep a nest of functions may have been flattened */
};

static void find_callers(struct pp_move_finder *finder, enum pp_side side)
{
	uint64_t *most = pp_alloc(finder->moves->functions, sizeof(*most));

	for (size_t i = 0; i < finder->graph->calls.list.count; i++) {
		const struct pp_cost_edge *edge = &finder->graph->calls.list.items[i];
		const uint32_t callee = pp_moves_home(finder->moves, side, edge->callee);

		if (edge->caller != edge->callee && weight_of(edge, side) > most[callee]) {
			most[callee] = weight_of(edge, side);
			finder->caller[side][callee] =
				pp_moves_home(finder->moves, side, edge->caller);
		}
	}
	free(most);
}

static void begin_side(struct pp_move_finder *finder, const struct pp_moves_input *input,
		       enum pp_side side)
{
	struct pp_moves *moves = finder->moves;
	double *costs = moves->costs[side] = pp_alloc(moves->functions, sizeof(double));

	moves->homes[side] = pp_alloc(moves->functions, sizeof(uint32_t));
	moves->nested[side] = pp_alloc(moves->functions, sizeof(bool));
	finder->present[side] = pp_alloc(moves->functions, sizeof(bool));
	finder->caller[side] = pp_alloc(moves->functions, sizeof(uint32_t));
	for (uint32_t id = 1; id < moves->functions; id++) {
		const struct pp_cost_node node = pp_cost_node_of(input->graph, id);

		costs[id] = pp_builds_mean(finder->builds, node.self, side);
		if (input->repeats && costs[id] > 0)
			costs[id] += input->repeat_weight *
				     pp_builds_mean(finder->builds,
						    pp_cost_node_of(input->repeats, id).self, side);
		moves->homes[side][id] = id;
		finder->present[side][id] = costs[id] > 0;
		finder->totals[side] += costs[id];
	}
}

static void match_functions(struct pp_move_finder *finder)
{
	pp_lump_unnamed(finder);
	pp_join_clones(finder);
	pp_pair_by(finder, SCOPED_NAME, 0);
	pp_pair_by(finder, SIZE_AND_COST, 1);
	pp_follow_inlined_code(finder, PP_BASE);
	pp_follow_inlined_code(finder, PP_NEW);
	pp_pair_by(finder, UNQUALIFIED_NAME, 0);
	pp_pair_by(finder, SIZE, ALIKE);
	pp_pair_by(finder, DECLARATION, LEAST_KEPT);
	pp_pair_by(finder, SIZE, LEAST_KEPT);
	pp_pair_by(finder, CALLER, ALIKE);
	for (size_t round = 0, known = SIZE_MAX;
	     round < INLINING_ROUNDS && known != finder->moves->list.count; round++) {
		known = finder->moves->list.count;
		pp_follow_lost_calls(finder, PP_BASE);
		pp_follow_lost_calls(finder, PP_NEW);
	}
	pp_pair_by(finder, MODULE, ALIKE);
	pp_match_by_cost(finder);
}

void pp_moves_find(struct pp_moves *moves, struct pp_builds *builds,
		   const struct pp_moves_input *input)
{
	uint32_t *namesakes = pp_add_namesakes(builds, input->renamed);
	struct pp_move_finder finder = { moves, builds, input->graph };

	*moves = (struct pp_moves){ .functions = builds->functions.count };
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		begin_side(&finder, input, side);
		for (uint32_t id = 1; id < moves->functions; id++) {
			pp_move_cost(&finder, PP_MOVE_MODULE, side, id, namesakes[id], INFINITY);
			moves->homes[side][id] = namesakes[id]; /* also without a cost of its own */
		}
		find_callers(&finder, side);
	}
	if (!input->modules_only)
		match_functions(&finder);
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		free(finder.present[side]);
		free(finder.caller[side]);
	}
	free(namesakes);
}
