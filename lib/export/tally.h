/* Sums records by event, thread, stack and place, so that names are looked up once for each. */
#pragma once

#include "export/export.h"

struct pp_tally_key {
	pp_id event, thread, stack, ip, path;
	uint32_t first, length; /* the slice of the path */
};

struct pp_tally_sum {
	struct pp_tally_key key;
	uint64_t samples, weight;
};

/* All zero is empty. */
struct pp_tally {
	PP_VEC(struct pp_tally_sum) sums;
	struct pp_index index;
	bool has_durations;
};

typedef void pp_tally_visit(void *visitor, const struct pp_tally_sum *sum);

void pp_tally_add(struct pp_tally *tally, const struct pp_export_context *context,
		  const struct pp_batch *batch);

/* Visits the sums of the wanted events, a path's once for each instruction, and forgets them. */
void pp_tally_drain(struct pp_tally *tally, const struct pp_export_context *context,
		    pp_tally_visit *visit, void *visitor);

/* Fails if the records lacked what they were to be weighted by. */
PP_CHECKED int pp_tally_check(const struct pp_tally *tally, const struct pp_export_context *context,
			      struct pp_error *error);

/* Whether an event's weights are nanoseconds. */
bool pp_tally_is_time(const struct pp_export_context *context, pp_id event);

void pp_tally_free(struct pp_tally *tally);
