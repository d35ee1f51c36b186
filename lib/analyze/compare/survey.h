/* Reads one run into what is known of the two builds. */
#pragma once

#include "analyze/compare/builds.h"
#include "stream/item.h"

struct pp_survey;

/* The columns that are used. */
pp_col_set pp_survey_columns(void);

/* Borrows both. Source lines are listed only if they are asked for. */
struct pp_survey *pp_survey_create(struct pp_builds *builds, const struct pp_defs *defs,
				   enum pp_side side, bool lines);

/* Takes every item of the run. */
void pp_survey_put(struct pp_survey *survey, const struct pp_item *item);

/* Completes the graphs, and frees the survey. */
void pp_survey_finish(struct pp_survey *survey);
