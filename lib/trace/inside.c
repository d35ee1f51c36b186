#include "trace/inside.h"

void pp_inside_free(struct pp_inside *inside)
{
	pp_finder_free(&inside->finder);
	PP_VEC_FREE(&inside->ranked);
	pp_map_free(&inside->chosen);
}

/* Where times are coarse or missing, instructions decide. */
static int compare_calls(const void *left, const void *right)
{
	const struct pp_outer_call *a = left, *b = right;

	if (a->duration != b->duration)
		return PP_COMPARE(b->duration, a->duration);
	if (a->instructions != b->instructions)
		return PP_COMPARE(b->instructions, a->instructions);
	return a->tid != b->tid ? PP_COMPARE(a->tid, b->tid) : PP_COMPARE(a->before, b->before);
}

static void keep_slowest(struct pp_inside *inside)
{
	PP_VEC_SORT(&inside->ranked, compare_calls);
	inside->ranked.count = PP_MIN(inside->ranked.count, inside->slowest);
}

static void rank(struct pp_inside *inside, struct pp_outer_call call,
		 const struct pp_shadow *shadow)
{
	if (call.time && (call.time > inside->window.end || shadow->time < inside->window.start))
		return;
	call.duration = call.time ? PP_MAX(shadow->time, call.time) - call.time : 0;
	call.instructions = shadow->instructions - call.before;
	PP_VEC_PUSH(&inside->ranked, call);
	if (inside->ranked.count / 2 > inside->slowest)
		keep_slowest(inside);
}

void pp_inside_update(struct pp_inside *inside, struct pp_inside_state *state,
		      struct pp_shadow *shadow, int32_t tid, const struct pp_code_point *point)
{
	if (shadow->watched)
		return;
	if (state->open && inside->ranking)
		rank(inside, state->call, shadow);
	*state = (struct pp_inside_state){ 0 };
	if (!point->function.is_wanted)
		return;
	shadow->watched = shadow->frames.count + 1;
	inside->calls++;
	*state = (struct pp_inside_state){
		.open = true,
		.wanted = !inside->slowest ||
			  pp_map_find(&inside->chosen, (uint32_t)tid, shadow->instructions),
		.call = { tid, shadow->instructions, shadow->time },
	};
}

void pp_inside_choose(struct pp_inside *inside)
{
	keep_slowest(inside);
	for (size_t i = 0; i < inside->ranked.count; i++)
		pp_map_at(&inside->chosen, (uint32_t)inside->ranked.items[i].tid,
			  inside->ranked.items[i].before);
	inside->ranking = false;
	inside->calls = 0;
}
