/* Sums records by event, thread, stack and place, so that names are looked up once for each. */
#pragma once

#include "analyze/export/export.h"
#include "analyze/export/path_parts.h"

struct pp_tally_key {
	pp_id event, thread, stack, ip, path;
	uint32_t first, length; /* the slice of the path */
};

struct pp_tally_sum {
	struct pp_tally_key key;
	uint64_t samples, weight;
};

typedef void pp_tally_visit(void *visitor, const struct pp_tally_sum *sum);

/* Set the first members, and leave the rest zero. */
struct pp_tally {
	const struct pp_export_context *context;
	pp_tally_visit
		*visit; /* sees only the wanted events, and a path once for each instruction */
	void *visitor;
	bool eager; /* a new sum without a path is also visited at once, while it is still 0 */
	bool by_function; /* one place may stand for all that a path has in a function, inlined or
			     not */

	PP_VEC(struct pp_tally_sum) sums;
	struct pp_index index;
	PP_VEC(bool) wanted; /* by event id */
	struct pp_path_parts parts;
	bool has_durations, has_calls;
};

/* Takes every item. The sums are visited and forgotten when their ids end, or if eager, sooner. */
void pp_tally_put(struct pp_tally *tally, const struct pp_item *item);

/* Fails if the records lacked what they were to be weighted by. */
PP_CHECKED int pp_tally_check(const struct pp_tally *tally, struct pp_error *error);

/* Whether an event's weights are nanoseconds. */
bool pp_tally_is_time(const struct pp_export_context *context, pp_id event);

void pp_tally_free(struct pp_tally *tally);
