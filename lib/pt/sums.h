/* The flow summed: how often each path ran, by thread, CPU and stack. All zero is empty. */
#pragma once

#include "trace/decoder.h"

struct pp_pt_sums {
	struct pp_map counts; /* thread << 32 | cpu, stack << 32 | path -> executions */
	uint64_t hot_context;
	PP_VEC(uint64_t) hot;  /* by path: executions in that context, not yet in `counts` */
	PP_VEC(pp_id) touched; /* the paths that are hot */
};

void pp_pt_sums_free(struct pp_pt_sums *sums);

void pp_pt_sums_add(struct pp_pt_sums *sums, pp_id thread, uint32_t cpu, pp_id stack,
		    const pp_id *paths, size_t count);

/* Leaves `from` empty. */
void pp_pt_sums_merge(struct pp_pt_sums *sums, struct pp_pt_sums *from);

/* Sends them, with the ids in `column` and in an order that does not depend on any id. */
void pp_pt_sums_send(struct pp_pt_sums *sums, const struct pp_trace_host *host, pp_id event,
		     enum pp_col column);
