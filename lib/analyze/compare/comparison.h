/*
 * Several profiles, with their rows matched. Rows match by their names, since addresses move from
 * one build to the next; and a module matches one of another name that has its functions.
 * reconcile.h then turns what was recorded into what is shown.
 */
#pragma once

#include "analyze/aggregate/profile.h"
#include "analyze/compare/moves.h"
#include "analyze/compare/setup.h"

/* One event in every run. */
struct pp_compared_event {
	char *name;
	uint32_t flags, any_flags; /* enum pp_event_flag: those that it has in every run, in any */
	struct pp_buckets rows;    /* for their keys */
	struct pp_weight *totals;  /* by run */
	PP_VEC(struct pp_weight) weights; /* by row, then by run */

	/* Once it is reconciled: */
	uint64_t step;                       /* the finest difference that its costs can show */
	const struct pp_cost_graph *graph;   /* NULL if functions were not followed */
	const struct pp_cost_graph *repeats; /* set if its costs include REP iterations */
	struct pp_moves moves;
	PP_VEC(uint32_t) functions; /* by row: the one that has grown most in it, or 0 */
};

struct pp_compared_events {
	PP_VEC(struct pp_compared_event) list; /* by name */
};

struct pp_comparison_options {
	bool children;  /* costs are inclusive */
	bool gate;      /* functions are followed, and events are those to judge */
	bool two_sided; /* there are two builds, so lines can be followed */
	bool no_match;  /* follow nothing from one place to another */
};

struct pp_comparison {
	struct pp_comparison_options options;
	size_t runs;                /* that there is room for */
	PP_VEC(enum pp_side) sides; /* by run, in the order of their adding */
	struct pp_selection keys;   /* to make the profiles with; the first `width` are shown */
	size_t width;
	struct pp_values values;
	struct pp_builds builds; /* for a survey of each run to fill, if `surveyed` */
	bool surveyed;
	bool by_event; /* that was among the keys */
	struct pp_setups setups;
	struct pp_compared_events recorded;
	struct pp_notes notes; /* on the modules that were matched */

	struct pp_compared_events events; /* reconciled: the base runs come first */
	struct pp_notes moved;            /* on what that has matched */

	size_t dso_key, sym_key, line_key, file_key; /* or SIZE_MAX */
	struct pp_map functions;                     /* dso, sym -> 1, for all the runs so far */
	struct pp_map renamed;                       /* dso, 0 -> the name that it is known by */
};

/* `comparison` must not move. */
void pp_comparison_init(struct pp_comparison *comparison, const struct pp_selection *keys,
			struct pp_comparison_options options);
void pp_comparison_deinit(struct pp_comparison *comparison);

/* Makes room for so many runs in all. That many must be added before it is reconciled. */
void pp_comparison_reserve(struct pp_comparison *comparison, size_t runs);

/* Adds the next run. Inclusive costs must have been summed. */
void pp_comparison_add(struct pp_comparison *comparison, const struct pp_profile *profile,
		       enum pp_side side);

void pp_compared_event_free(struct pp_compared_event *event);
void pp_compared_events_free(struct pp_compared_events *events);

/* The index of the row with these keys, made if need be, which moves the others. */
size_t pp_compared_index(const struct pp_comparison *comparison, struct pp_compared_event *event,
			 const pp_key *keys);

/* A row's weights, by run. It has no samples in a run that lacks it. */
static inline struct pp_weight *pp_compared_row(const struct pp_comparison *comparison,
						const struct pp_compared_event *event, size_t row)
{
	return event->weights.items + row * comparison->runs;
}

static inline bool pp_compared_is_exact(const struct pp_compared_event *event)
{
	return event->flags & PP_EVENT_EXACT && !(event->flags & PP_EVENT_NANOSECONDS);
}

/* A run without the event recorded something else, or nothing: it did not cost nothing. */
static inline bool pp_compared_is_in_every_run(const struct pp_comparison *comparison,
					       const struct pp_compared_event *event)
{
	for (size_t run = 0; run < comparison->runs; run++)
		if (!event->totals[run].samples)
			return false;
	return true;
}
