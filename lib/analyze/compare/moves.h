/*
 * Finds the work that has only moved between two builds' functions.
 *
 * Evidence is taken from the surest down: names, the inlining that DWARF tells, declarations and
 * sizes, callers, and last the costs alone. Work moves between two functions that both builds have
 * only if a call between them came or went, so one function's gain never hides another's loss.
 */
#pragma once

#include "analyze/compare/builds.h"

enum pp_move_kind {
	PP_MOVE_MODULE,  /* its module has another name */
	PP_MOVE_UNNAMED, /* it is known only by its address, which has changed */
	PP_MOVE_CLONE,
	PP_MOVE_RENAMED,
	PP_MOVE_REPLACED,
	PP_MOVE_INLINED,
	PP_MOVE_OUTLINED,
};

/* On one side, a fraction of what `from` costs after the earlier moves is to count for `to`. */
struct pp_move {
	enum pp_move_kind kind;
	enum pp_side side;
	uint32_t from, to;
	double fraction;
	double share; /* of that side's total */
	bool nested;  /* `to` calls `from`, so its inclusive cost has that already */
};

/* The arrays are by side, and then by function. */
struct pp_moves {
	PP_VEC(struct pp_move) list;
	size_t functions;
	double *costs[PP_SIDES];   /* the mean own cost, after the moves */
	uint32_t *homes[PP_SIDES]; /* where most of its cost has gone; else itself */
	bool *nested[PP_SIDES];    /* it went there as a callee */
};

struct pp_moves_input {
	const struct pp_cost_graph *graph;
	const struct pp_cost_graph *repeats; /* NULL, or costs to add, */
	double repeat_weight;                /* each times this */
	const struct pp_map *renamed;        /* module, 0 -> the name that it is known by */
	bool modules_only;
};

/* It may add functions to `builds`. */
void pp_moves_find(struct pp_moves *moves, struct pp_builds *builds,
		   const struct pp_moves_input *input);
void pp_moves_free(struct pp_moves *moves);

/* What a function of one side is judged as part of. */
uint32_t pp_moves_home(const struct pp_moves *moves, enum pp_side side, uint32_t function);

/* What it is called on both sides: the same, but inlining and outlining do not count. */
uint32_t pp_moves_identity(const struct pp_moves *moves, enum pp_side side, uint32_t function);
