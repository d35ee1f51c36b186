/* What each address cost, summed in one pass over a stream and then grouped by function. */
#pragma once

#include "code/symbolize/symbolizer.h"
#include "stream/batch.h"

struct pp_cost {
	uint64_t samples, period;
	uint64_t latency, timed; /* the weights of memory samples, and how many samples had one */
};

static inline void pp_cost_add(struct pp_cost *to, const struct pp_cost *cost)
{
	to->samples += cost->samples;
	to->period += cost->period;
	to->latency += cost->latency;
	to->timed += cost->timed;
}

struct pp_code_profile_event {
	const char *name;
	uint32_t order;
	bool exact;
	struct pp_cost total; /* in named functions or not */
};

/* Offsets are from the start of the function. */
struct pp_cost_site {
	uint64_t offset;
	size_t event;
	struct pp_cost cost;
};

/* The instructions from `first` to `last` ran `count` times, and `taken` times branched away. */
struct pp_run {
	uint64_t first, last, count, taken;
};

struct pp_hot_function {
	struct pp_symbol symbol;
	struct pp_location start; /* in one of the processes that ran it */
	struct pp_cost *costs;    /* by event */
	PP_VEC(struct pp_cost_site) sites;
	PP_VEC(struct pp_run) runs;
};

enum pp_flow {
	PP_FLOW_NONE,
	PP_FLOW_SAMPLED, /* runs come from branch stacks */
	PP_FLOW_EXACT,
};

struct pp_code_profile {
	struct pp_defs defs;
	struct pp_meta meta; /* of the first stream */
	PP_VEC(struct pp_code_profile_event) events;
	PP_VEC(struct pp_hot_function) functions; /* hottest first */
	enum pp_flow flow;
};

void pp_code_profile_free(struct pp_code_profile *profile);

/* The columns that are used. */
pp_col_set pp_profiler_columns(void);

struct pp_profiler_options {
	const struct pp_symbolize_options *symbolize; /* for addresses that arrive without a name */
	bool retry_unknown;        /* and for those that symbolize could not name */
	const char *const *events; /* the only ones to count, if there are any */
	size_t event_count;
};

struct pp_profiler;

/* Fills `profile`, which must not move, from rows whose ids are those of `defs`. */
struct pp_profiler *pp_profiler_create(struct pp_code_profile *profile, const struct pp_defs *defs,
				       const struct pp_profiler_options *options);

void pp_profiler_begin(struct pp_profiler *profiler, const struct pp_meta *meta);
void pp_profiler_add(struct pp_profiler *profiler, const struct pp_batch *batch);

struct pp_id_holder pp_profiler_holder(struct pp_profiler *profiler);

/* Completes the profile and frees the profiler. */
void pp_profiler_finish(struct pp_profiler *profiler, struct pp_notes *notes);
