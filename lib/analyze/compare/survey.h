/* Reads one run into what is known of the two builds. */
#pragma once

#include "analyze/compare/builds.h"
#include "stream/item.h"

struct pp_survey;

/* The columns that are used. */
pp_col_set pp_survey_columns(void);

/* Borrows both. Only on request are source lines listed, and kinds of core kept apart. */
struct pp_survey *pp_survey_create(struct pp_builds *builds, const struct pp_defs *defs,
				   enum pp_side side, bool lines, bool splits_cores);

/* Takes every item of the run. */
void pp_survey_put(struct pp_survey *survey, const struct pp_item *item);

/* Completes the graphs, and frees the survey. */
void pp_survey_finish(struct pp_survey *survey);
