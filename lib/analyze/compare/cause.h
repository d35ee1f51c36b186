/* Why a function's cost has grown, and on which call path. */
#pragma once

#include "analyze/compare/comparison.h"

enum pp_cause_kind {
	PP_CAUSE_UNKNOWN, /* calls were not counted */
	PP_CAUSE_NEW,
	PP_CAUSE_MORE_CALLS,
	PP_CAUSE_DEARER,
	PP_CAUSE_BOTH,
};

enum {
	PP_CAUSE_PATH_MAX = 64
};

/* Figures are means of a side's runs. */
struct pp_cause {
	enum pp_cause_kind kind;
	uint32_t function;
	double calls[PP_SIDES], per_call[PP_SIDES];
	double own_growth;
	double repeats[PP_SIDES]; /* its REP iterations, if they are most of the growth */
	const char *misses;       /* the modelled event that has grown most in it, or NULL */
	double miss_counts[PP_SIDES];
	uint32_t origin; /* where further calls come from: the nearest caller not called more itself
			  */
	/* From the outermost caller that is known. With inclusive costs it may go on to callees. */
	uint32_t path[PP_CAUSE_PATH_MAX];
	size_t depth;
};

struct pp_causes;

/* For an event with a graph. It lasts until the comparison changes. */
struct pp_causes *pp_causes_create(const struct pp_comparison *comparison,
				   const struct pp_compared_event *event);
void pp_causes_destroy(struct pp_causes *causes);

struct pp_cause pp_cause_of(const struct pp_causes *causes, uint32_t function);
