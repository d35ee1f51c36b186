/* The steps by which moves are found. Private to this folder. */
#pragma once

#include "analyze/compare/moves.h"
#include "analyze/compare/names.h"

#include <math.h>

/* Calls and returns may be most of a small function, so inlining it may leave only this much. */
#define LEAST_KEPT 0.25
/* Without other evidence, two costs are the same work if the smaller is this part of the other. */
#define ALIKE 0.7
/* A function with a smaller share is not matched by its cost alone. */
#define LEAST_SHARE 0.001

struct pp_move_finder {
	struct pp_moves *moves;
	struct pp_builds *builds;
	const struct pp_cost_graph *graph;
	double totals[PP_SIDES];
	bool *present[PP_SIDES];    /* before any move but a module's, or after a change of name */
	uint32_t *caller[PP_SIDES]; /* the chief one, or 0 */
};

/* What two functions must agree in. */
enum pp_trait {
	SCOPED_NAME,
	UNQUALIFIED_NAME,
	SIZE_AND_COST,
	DECLARATION,
	SIZE,
	CALLER,
	MODULE,
};

static inline struct pp_build_function *function_at(const struct pp_move_finder *finder,
						    uint32_t function)
{
	return &finder->builds->functions.items[function];
}

/* By how much it costs more on this side than on the other. */
static inline double excess(const struct pp_move_finder *finder, enum pp_side side,
			    uint32_t function)
{
	return finder->moves->costs[side][function] -
	       finder->moves->costs[pp_other_side(side)][function];
}

static inline bool is_only_on(const struct pp_move_finder *finder, enum pp_side side,
			      uint32_t function)
{
	return !finder->present[pp_other_side(side)][function] &&
	       finder->moves->homes[side][function] == function &&
	       excess(finder, side, function) > 0;
}

static inline double likeness(double a, double b)
{
	return a > 0 && b > 0 ? fmin(a, b) / fmax(a, b) : 0;
}

static inline uint64_t weight_of(const struct pp_cost_edge *edge, enum pp_side side)
{
	return PP_MAX(edge->cost[side], edge->calls[side]);
}

static inline pp_key name_key(const struct pp_move_finder *finder, uint32_t function,
			      char *(*cut)(const char *))
{
	char *name = cut(pp_builds_name(finder->builds, function));
	const pp_key key = pp_builds_key(finder->builds, pp_bytes_of(name));

	free(name);
	return key;
}

/* Moves up to `amount` of a function's cost. */
void pp_move_cost(struct pp_move_finder *finder, enum pp_move_kind kind, enum pp_side side,
		  uint32_t from, uint32_t to, double amount);

/* renaming.c */
uint32_t *pp_add_namesakes(struct pp_builds *builds, const struct pp_map *renamed);
void pp_lump_unnamed(struct pp_move_finder *finder);
void pp_join_clones(struct pp_move_finder *finder);
void pp_pair_by(struct pp_move_finder *finder, enum pp_trait trait, double alike);

/* inlining.c */
void pp_follow_inlined_code(struct pp_move_finder *finder, enum pp_side side);
void pp_follow_lost_calls(struct pp_move_finder *finder, enum pp_side side);
void pp_match_by_cost(struct pp_move_finder *finder);
