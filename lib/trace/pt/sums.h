/* The flow summed: how often each path ran, by thread, CPU and stack. */
#pragma once

#include "stream/path_sums.h"
#include "trace/decoder.h"

static inline uint64_t pp_pt_sums_context(pp_id thread, uint32_t cpu)
{
	return (uint64_t)thread << 32 | cpu;
}

/* Sends them, with the ids in `column` and in an order that does not depend on any id. */
void pp_pt_sums_send(struct pp_path_sums *sums, const struct pp_trace_host *host, pp_id event,
		     enum pp_col column);
