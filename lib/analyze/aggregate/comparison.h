/*
 * Several profiles, with their rows matched. Rows match by their names alone, since addresses move
 * from one build to the next; and a module matches one of another name that has its functions.
 */
#pragma once

#include "analyze/aggregate/profile.h"

/* One event in every run. */
struct pp_compared_event {
	char *name;
	uint32_t flags;                   /* enum pp_event_flag: those that it has in every run */
	struct pp_buckets rows;           /* for their keys */
	struct pp_weight *totals;         /* by run */
	PP_VEC(struct pp_weight) weights; /* by row, then by run */
};

struct pp_comparison {
	size_t runs, added;
	struct pp_selection keys; /* to make the profiles with; the first `width` make the rows */
	size_t width;
	struct pp_values values;
	PP_VEC(struct pp_compared_event) events; /* by name */
	struct pp_notes notes;                   /* on the modules that were matched */

	size_t dso_key, sym_key; /* or SIZE_MAX */
	struct pp_map functions; /* dso, sym -> 1, for all the runs so far */
	bool by_event;           /* that was among the keys */
};

void pp_comparison_init(struct pp_comparison *comparison, size_t runs,
			const struct pp_selection *keys);
void pp_comparison_deinit(struct pp_comparison *comparison);

/* Adds the next run. */
void pp_comparison_add(struct pp_comparison *comparison, const struct pp_profile *profile);

/* A row's weights, by run. It has no samples in a run that lacks it. */
static inline const struct pp_weight *pp_compared_row(const struct pp_comparison *comparison,
						      const struct pp_compared_event *event,
						      size_t row)
{
	return event->weights.items + row * comparison->runs;
}
