/* Functions that go by another name in the other build. */
#include "analyze/compare/finder.h"

#include "base/parse.h"

static bool is_unnamed(const struct pp_builds *builds, uint32_t function)
{
	return pp_starts_with(pp_builds_name(builds, function), "[unknown 0x");
}

/* Returns each function's namesake in its module's usual name, which gets its declaration. */
uint32_t *pp_add_namesakes(struct pp_builds *builds, const struct pp_map *renamed)
{
	const pp_key unknown = pp_builds_key(builds, pp_bytes_of(PP_UNKNOWN));
	PP_VEC(uint32_t) namesakes = { 0 };

	PP_VEC_PUSH(&namesakes, 0);
	PP_VEC_EXTEND(&builds->functions, 1);
	for (uint32_t id = 1; id < builds->functions.count; id++) {
		const struct pp_build_function function = builds->functions.items[id];
		const pp_key dso = (pp_key)pp_map_get(renamed, function.dso, 0);
		const uint32_t namesake = dso ? pp_builds_function(builds, dso, function.sym) : id;

		PP_VEC_PUSH(&namesakes, namesake);
		for (enum pp_side side = 0; side < PP_SIDES; side++)
			if (function.in[side].size)
				builds->functions.items[namesake].in[side] = function.in[side];
		if (is_unnamed(builds, id))
			pp_builds_function(builds, function.dso, unknown);
	}
	return namesakes.items;
}

/* An address names another function after any change, so a module's are judged together. */
void pp_lump_unnamed(struct pp_move_finder *finder)
{
	struct pp_builds *builds = finder->builds;
	const pp_key unknown = pp_builds_key(builds, pp_bytes_of(PP_UNKNOWN));
	struct pp_map changed = { 0 };

	for (uint32_t id = 1; id < finder->moves->functions; id++)
		if (is_unnamed(builds, id) && is_only_on(finder, PP_NEW, id) &&
		    excess(finder, PP_NEW, id) >= LEAST_SHARE * finder->totals[PP_NEW] &&
		    !pp_builds_share_module(builds, function_at(finder, id)->dso))
			*pp_map_at(&changed, function_at(finder, id)->dso, 0) = 1;
	for (uint32_t id = 1; id < finder->moves->functions; id++) {
		const pp_key dso = function_at(finder, id)->dso;

		for (enum pp_side side = 0; side < PP_SIDES; side++)
			if (pp_map_get(&changed, dso, 0) && is_unnamed(builds, id))
				pp_move_cost(finder, PP_MOVE_UNNAMED, side, id,
					     pp_builds_function(builds, dso, unknown), INFINITY);
	}
	pp_map_free(&changed);
}

/* Which of a function's clones the others are counted with. */
static bool is_better_chief(const struct pp_move_finder *finder, uint32_t function, uint32_t chief)
{
	const int order = PP_COMPARE(
		2 * finder->present[PP_NEW][function] + finder->present[PP_BASE][function],
		2 * finder->present[PP_NEW][chief] + finder->present[PP_BASE][chief]);

	return order ? order > 0
		     : strlen(pp_builds_name(finder->builds, function)) <
			       strlen(pp_builds_name(finder->builds, chief));
}

/* Clones are numbered afresh in each build, so if one has come or gone, all are one function. */
void pp_join_clones(struct pp_move_finder *finder)
{
	const size_t count = finder->moves->functions;
	pp_key *stems = pp_alloc(count, sizeof(*stems));
	struct pp_map chiefs = { 0 }, changed = { 0 };

	for (uint32_t id = 1; id < count; id++) {
		const pp_key dso = function_at(finder, id)->dso;

		if (!finder->present[PP_BASE][id] && !finder->present[PP_NEW][id])
			continue;
		stems[id] = name_key(finder, id, pp_name_without_clone);

		uint64_t *chief = pp_map_at(&chiefs, dso, stems[id]);

		if (!*chief || is_better_chief(finder, id, (uint32_t)*chief))
			*chief = id;
		if (finder->present[PP_BASE][id] != finder->present[PP_NEW][id] &&
		    !pp_builds_share_module(finder->builds, dso))
			*pp_map_at(&changed, dso, stems[id]) = 1;
	}
	for (uint32_t id = 1; id < count; id++) {
		const pp_key dso = function_at(finder, id)->dso;

		for (enum pp_side side = 0; side < PP_SIDES; side++)
			if (pp_map_get(&changed, dso, stems[id]))
				pp_move_cost(finder, PP_MOVE_CLONE, side, id,
					     (uint32_t)pp_map_get(&chiefs, dso, stems[id]),
					     INFINITY);
	}
	pp_map_free(&chiefs);
	pp_map_free(&changed);
	free(stems);
}

/* 0 if it is unknown. */
static uint64_t trait_of(const struct pp_move_finder *finder, enum pp_trait trait,
			 enum pp_side side, uint32_t id)
{
	const struct pp_build_function *function = function_at(finder, id);
	const struct pp_function_origin origin = function->in[side];
	const uint64_t module = function->dso + 1;

	switch (trait) {
	case SCOPED_NAME:
		return name_key(finder, id, pp_name_without_clone);
	case UNQUALIFIED_NAME:
		return name_key(finder, id, pp_name_unqualified);
	case SIZE_AND_COST:
		return origin.size ? pp_map_hash(origin.size,
						 pp_whole_cost(finder->moves->costs[side][id]))
				   : 0;
	case DECLARATION:
		return origin.line ? pp_map_hash(module << 32 | origin.file, origin.line) : 0;
	case SIZE:
		return origin.size ? pp_map_hash(module, origin.size) : 0;
	case CALLER:
		return pp_moves_home(finder->moves, side, finder->caller[side][id]);
	default:
		return module;
	}
}

struct candidate {
	uint64_t trait;
	double cost;
	uint32_t function;
	enum pp_side side;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->trait != b->trait)
		return PP_COMPARE(a->trait, b->trait);
	return a->cost != b->cost ? PP_COMPARE(b->cost, a->cost)
				  : PP_COMPARE(a->function, b->function);
}

/* The nearest in the order of cost that is of the other side, and free. */
static struct candidate *find_partner(struct candidate *at, const struct candidate *end)
{
	enum {
		REACH = 64
	};

	for (struct candidate *other = at + 1;
	     other < end && other < at + REACH && other->trait == at->trait; other++)
		if (other->function && other->side != at->side)
			return other;
	return NULL;
}

/* Pairs functions that only one side has, the dearest first, if their costs are that much alike. */
void pp_pair_by(struct pp_move_finder *finder, enum pp_trait trait, double alike)
{
	PP_VEC(struct candidate) all = { 0 };

	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		for (uint32_t id = 1; id < finder->moves->functions; id++) {
			const double cost = excess(finder, side, id);

			if (!is_only_on(finder, side, id) ||
			    pp_builds_share_module(finder->builds, function_at(finder, id)->dso) ||
			    (trait >= CALLER && cost < LEAST_SHARE * finder->totals[side]))
				continue;

			const uint64_t value = trait_of(finder, trait, side, id);

			if (value)
				PP_VEC_PUSH(&all, (struct candidate){ value, cost, id, side });
		}
	}
	PP_VEC_SORT(&all, compare_candidates);
	for (size_t i = 0; i < all.count; i++) {
		struct candidate *one = &all.items[i],
				 *other = one->function ? find_partner(one, all.items + all.count)
							: NULL;

		if (!other || likeness(one->cost, other->cost) < alike)
			continue;
		pp_move_cost(finder, trait <= SIZE ? PP_MOVE_RENAMED : PP_MOVE_REPLACED, PP_BASE,
			     (one->side == PP_BASE ? one : other)->function,
			     (one->side == PP_BASE ? other : one)->function, INFINITY);
		finder->present[PP_BASE][(one->side == PP_BASE ? other : one)->function] = true;
		other->function = 0;
	}
	PP_VEC_FREE(&all);
}
