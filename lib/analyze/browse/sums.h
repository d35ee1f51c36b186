/* The costs of a part of a store: by node, by function, by thread and over time. */
#pragma once

#include "analyze/browse/store.h"

/* Names are ids in the store's `names`. A member that is 0 does not narrow it. */
struct pp_zoom {
	uint32_t event;
	bool baseline;
	uint32_t thread, comm;
	uint32_t dso;      /* of the sampled place */
	uint32_t function; /* a plain name that is anywhere in the stack */
	bool windowed;
	struct pp_time_window window;
};

struct pp_function_sums {
	uint64_t samples, self;
	uint64_t total; /* with all that it calls; recursion counts once */
};

struct pp_thread_sums {
	uint64_t samples, period;
	uint64_t *activity; /* by bin, in the window or not; NULL if it never ran */
};

/* All zero is empty. They are as the store was, which may have grown since. */
struct pp_sums {
	struct pp_zoom scope;
	uint64_t samples, period;
	PP_VEC(uint64_t) self, total; /* by node */
	PP_VEC(bool) beneath;         /* by node: it is within the scope's function */
	PP_VEC(struct pp_function_sums) functions;
	PP_VEC(struct pp_thread_sums)
	threads; /* whichever thread the scope has; [0] is the scope */
	struct pp_time_window extent;
	size_t bins;
};

void pp_sums_free(struct pp_sums *sums);

/* Replaces the sums. The extent is cut into `bins`, at least 1, for the threads' activity. */
void pp_sums_compute(struct pp_sums *sums, const struct pp_store *store, struct pp_zoom scope,
		     size_t bins);

/* Whether a sample was counted. */
bool pp_sums_include(const struct pp_sums *sums, const struct pp_store *store,
		     const struct pp_stored_sample *sample);

/* The time that the bins from `first` to `last` cover. */
struct pp_time_window pp_sums_bin_times(const struct pp_sums *sums, size_t first, size_t last);
