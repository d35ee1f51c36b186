#include "analyze/compare/finder.h"

static uint32_t follow(const struct pp_moves *moves, enum pp_side side, uint32_t function,
		       bool into_callers)
{
	while (function < moves->functions && moves->homes[side][function] != function &&
	       (into_callers || !moves->nested[side][function]))
		function = moves->homes[side][function];
	return function;
}

uint32_t pp_moves_home(const struct pp_moves *moves, enum pp_side side, uint32_t function)
{
	return follow(moves, side, function, true);
}

uint32_t pp_moves_identity(const struct pp_moves *moves, enum pp_side side, uint32_t function)
{
	return follow(moves, side, function, false);
}

void pp_move_cost(struct pp_move_finder *finder, enum pp_move_kind kind, enum pp_side side,
		  uint32_t from, uint32_t to, double amount)
{
	struct pp_moves *moves = finder->moves;
	double *costs = moves->costs[side];

	amount = fmin(amount, costs[from]);
	if (!(amount > 0) || pp_moves_home(moves, side, to) == from)
		return;

	const double fraction = amount / costs[from] > 1 - 1e-9 ? 1 : amount / costs[from];
	const bool nested = kind >= PP_MOVE_INLINED ||
			    (kind == PP_MOVE_CLONE && finder->caller[side][from] == to);

	PP_VEC_PUSH(&moves->list, (struct pp_move){ kind, side, from, to, fraction,
						    amount / finder->totals[side], nested });
	costs[to] += amount;
	costs[from] *= 1 - fraction;
	if (fraction == 1) {
		moves->homes[side][from] = to;
		moves->nested[side][from] = nested;
	}
	if (kind <= PP_MOVE_RENAMED) {
		finder->present[side][to] = true;
		finder->present[side][from] = fraction < 1;
	}
}

void pp_moves_free(struct pp_moves *moves)
{
	PP_VEC_FREE(&moves->list);
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		free(moves->costs[side]);
		free(moves->homes[side]);
		free(moves->nested[side]);
	}
	*moves = (struct pp_moves){ 0 };
}
