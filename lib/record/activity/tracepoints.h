/*
 * Activities from tracepoints. Their records are taken out of the buffers before the replay sees
 * them, since each has a copy of a stack, and some are about processes outside the target.
 */
#pragma once

#include "record/activity/tracker.h"
#include "record/events/request.h"

/* All zero is empty. */
struct pp_tracepoint_source {
	PP_VEC(struct pp_tapped_event) events; /* by the index of their requests */
	bool stackless;                        /* only context switches may be recorded */

	/* Set these before the first record. */
	struct pp_tracker *tracker;
	const struct pp_perf_events *opened;
	int32_t recorder; /* whose system calls are left out */
};

struct pp_tapped_event {
	int role;
	uint32_t fields[2]; /* offsets in the raw data */
};

void pp_tracepoint_source_free(struct pp_tracepoint_source *source);

/* These add requests. Without privilege, the first makes do with context switches. */
void pp_tracepoint_source_add_off_cpu(struct pp_tracepoint_source *source,
				      struct pp_requests *requests);
PP_CHECKED int pp_tracepoint_source_add_syscalls(struct pp_tracepoint_source *source,
						 struct pp_requests *requests,
						 struct pp_error *error);

/* A `divert` for buffers: returns whether the record was one of its own. */
bool pp_tracepoint_source_take(void *source, struct pp_bytes record);
