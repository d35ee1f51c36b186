/* What a recording says about its trace. */
#pragma once

#include "trace/decoder.h"

enum {
	PP_PT_FILTERS_MAX = 8
};

/* An address filter: file offsets, or addresses in the kernel. */
struct pp_pt_filter {
	uint64_t start, size;
	uint64_t file; /* a hash of its base name; 0 if the filters need not be told apart by it */
	bool stops;    /* tracing ends there, in place of being confined to it */
};

struct pp_pt_params {
	bool bare; /* there is no recording, and all the rest is zero */
	uint64_t time_shift, time_mult, time_zero; /* from the TSC to perf's clock */
	uint64_t tsc_numerator, tsc_denominator; /* TSC ticks for each tick of the crystal clock */
	uint64_t nominal_ratio; /* the core:bus ratio at which a cycle is a TSC tick */
	uint64_t earliest_tsc;  /* the recording has none before it */
	unsigned int mtc_shift;
	bool no_return_compression, no_branches;
	bool user_only, timeless, snapshots, event_trace;
	bool counted_time; /* soft_pt's: an instruction takes one tick */
	struct pp_pt_filter filters[PP_PT_FILTERS_MAX];
	size_t filter_count;
};

struct pp_pt_params pp_pt_params_of(const struct pp_trace_host *host, pp_id event);

bool pp_pt_passes_filters(const struct pp_pt_params *params, const struct pp_defs *defs,
			  struct pp_location location);

/* A guest's TSC packets have its own offset, unless that is 0 or perf inject has taken it out. */
static inline bool pp_pt_is_host_tsc(const struct pp_pt_params *params, uint64_t reference,
				     uint64_t tsc)
{
	return tsc >= params->earliest_tsc && (!reference || tsc <= reference);
}

/* In perf's nanoseconds, or 0 if that is not known. */
static inline uint64_t pp_pt_time(const struct pp_pt_params *params, uint64_t tsc)
{
	const uint64_t high = tsc >> params->time_shift, low = tsc - (high << params->time_shift);

	return tsc ? params->time_zero + high * params->time_mult +
			       (low * params->time_mult >> params->time_shift)
		   : 0;
}

/* The first TSC whose time is `time` or later; UINT64_MAX if there is none. */
uint64_t pp_pt_tsc_at(const struct pp_pt_params *params, uint64_t time);

/* How many TSC ticks a duration has. */
uint64_t pp_pt_ticks_in(const struct pp_pt_params *params, uint64_t nanoseconds);
