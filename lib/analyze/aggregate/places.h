/*
 * Locations by value. A step is one line of a call tree: a label, with the keys that the fields of
 * the location have there. A place is the steps of one location: any inlined functions from the
 * innermost, then the real one. Locations that a report cannot tell apart are one place.
 */
#pragma once

#include "analyze/aggregate/dimension.h"

enum pp_label {
	PP_LABEL_NONE, /* stacks are of no interest */
	PP_LABEL_FUNCTION,
	PP_LABEL_SRCLINE,
	PP_LABEL_ADDRESS,
};

struct pp_steps {
	const uint32_t *ids;
	size_t count;
};

/* Set the first members, and leave the rest zero. */
struct pp_places {
	const struct pp_defs *defs;
	struct pp_values *values;
	struct pp_dimension *dimensions;
	size_t width;
	enum pp_label label;
	bool no_inline;

	struct pp_pool steps; /* a label, then a key for each dimension */
	struct pp_pool places;
	struct pp_memo by_location;
};

void pp_places_free(struct pp_places *places);

static inline void pp_places_forget(struct pp_places *places)
{
	pp_memo_free(&places->by_location);
}

uint32_t pp_places_add(struct pp_places *places, pp_id location);

/* Never 0. */
static inline uint32_t pp_place_of(struct pp_places *places, pp_id location)
{
	const uint32_t place = pp_memo_get(&places->by_location, location);

	return PP_LIKELY(place) ? place : pp_places_add(places, location);
}

static inline struct pp_steps pp_steps_in(const struct pp_pool *pool, uint32_t id)
{
	const struct pp_bytes bytes = pp_pool_get(pool, id);

	return (struct pp_steps){ (const void *)bytes.data, bytes.size / sizeof(uint32_t) };
}

static inline struct pp_steps pp_place_steps(const struct pp_places *places, uint32_t place)
{
	return pp_steps_in(&places->places, place);
}

static inline pp_key pp_step_label(const struct pp_places *places, uint32_t step)
{
	return pp_steps_in(&places->steps, step).ids[0];
}

/* That of the real function. */
static inline pp_key pp_place_label(const struct pp_places *places, uint32_t place)
{
	const struct pp_steps steps = pp_place_steps(places, place);

	return pp_step_label(places, steps.ids[steps.count - 1]);
}

/* How finely the keys tell locations apart. */
enum pp_grain {
	PP_GRAIN_WHOLE,
	PP_GRAIN_MODULE,
	PP_GRAIN_FUNCTION,
	PP_GRAIN_OTHER,
};

enum pp_grain pp_places_grain(const struct pp_places *places);

/* Replaces the keys of the location in a tuple with those of a step, or with 0 for step 0. */
void pp_step_apply(const struct pp_places *places, uint32_t step, pp_key *keys);

/* What follows the name of an inlined function. */
#define PP_INLINED " (inlined)"
