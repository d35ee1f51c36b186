/* A gate's verdict on a reconciled comparison, with its reasons. */
#pragma once

#include "analyze/compare/cause.h"
#include "analyze/compare/regression.h"

struct pp_gate_options {
	double threshold, least_share; /* in percent */
	bool total_only, allow_mismatch;
	bool sequential; /* see regression.h */
	bool failed_run; /* a command that gave up early would pass for a cheaper one */
};

enum {
	PP_EXPLAINED_MAX = 100 /* rows of one event */
};

struct pp_explained_row {
	size_t row;
	struct pp_cause cause; /* its function is 0 if none is known */
};

struct pp_judged_event {
	const struct pp_compared_event *event;
	struct pp_finding *findings; /* by row, then the total's */
	size_t *order;               /* of the rows: what calls for attention first */
	enum pp_verdict verdict;
	struct pp_error summary;
	/* The rows that have regressed, or else those that the total grew by; the chief one first.
	 */
	PP_VEC(struct pp_explained_row) explained;
};

struct pp_judgement {
	const struct pp_comparison *comparison;
	struct pp_gate_options options;
	PP_VEC(struct pp_judged_event) events;
	enum pp_verdict verdict; /* ok, unclear or regressed */
	size_t chief;            /* the event that has it */
	bool refused;            /* it is unclear for a reason that more runs would not change */
	bool settled;            /* of a sequential test: it can stop */
	struct pp_error reason;
	struct pp_notes notes;
};

/* It lasts until the comparison changes. */
void pp_judge(struct pp_judgement *judgement, const struct pp_comparison *comparison,
	      const struct pp_gate_options *options);
void pp_judgement_free(struct pp_judgement *judgement);

/* Fills in `explained`. */
void pp_judgement_explain(struct pp_judgement *judgement);

static inline const struct pp_finding *pp_total_finding(const struct pp_judged_event *judged)
{
	return &judged->findings[judged->event->rows.list.count];
}

static inline double pp_finding_growth(const struct pp_finding *finding)
{
	return finding->new_mean - finding->base_mean;
}

/* Whether an earlier row has the same cause, as lines of one function do. */
static inline bool pp_cause_is_repeated(const struct pp_judged_event *judged, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (judged->explained.items[i].cause.function ==
		    judged->explained.items[index].cause.function)
			return true;
	return false;
}
