/* A user's condition on the rows of a profile and on the quality of its data. */
#pragma once

#include "analyze/report/report.h"
#include "stream/expr/expr.h"

/*
 * Whether a name is a figure of the whole input: `lost`, `warnings`, `total_samples`,
 * `total_period`, or a kind of note with _ for -, which is one of the common kinds or follows
 * `note.`.
 */
bool pp_is_quality_figure(const char *name);

/*
 * Returns 1, describing the first row that meets the condition in `found`; 0 if none does; -1 if it
 * makes no sense for the profile. Its other names are measures, or keys of the profile.
 */
PP_CHECKED int pp_condition_find(const struct pp_expr *condition, const struct pp_profile *profile,
				 const struct pp_notes *notes, struct pp_buf *found,
				 struct pp_error *error);
