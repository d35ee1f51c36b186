/* The state between counting and grouping. Private to analyze/annot. */
#pragma once

#include "analyze/annot/profile.h"
#include "base/memo.h"
#include "stream/path_sums.h"

struct pp_location_cost {
	pp_id location;
	struct pp_cost cost;
};

struct pp_event_sums {
	struct pp_memo by_location; /* 1 + an index in `costs` */
	PP_VEC(struct pp_location_cost) costs;
};

/* What one of the stream's events is to the profile. */
struct pp_event_view {
	bool known, wanted, all_branches;
	size_t index;
};

struct pp_profiler {
	struct pp_code_profile *profile;
	const struct pp_defs *defs;
	struct pp_profiler_options options;
	struct pp_importer importer;

	/* By the stream's ids. */
	PP_VEC(struct pp_event_view) events;
	PP_VEC(struct pp_event_sums) sums; /* by the profile's event */
	struct pp_path_sums paths;         /* the context is the profile's event */
	PP_VEC(struct pp_run) new_steps;
	struct pp_map new_blocks;

	/* By the profile's locations. */
	struct pp_map sites; /* location, event -> 1 + index in `costs` */
	PP_VEC(struct pp_cost) costs;
	PP_VEC(struct pp_run) steps; /* single instructions of an exact trace */
	struct pp_map blocks;        /* a branch's target, the next taken branch -> count */
};

/* Names the locations, and fills the profile's functions. */
void pp_profiler_group(struct pp_profiler *profiler, struct pp_notes *notes);
