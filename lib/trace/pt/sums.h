/* The flow summed: how often each path ran, by thread, CPU and stack. */
#pragma once

#include "stream/path_sums.h"
#include "trace/decoder.h"

/* The blocks' paths that longer ones were joined from. All zero is empty. */
struct pp_pt_joins {
	struct pp_map places; /* path -> index in `parts` << 32 | how many */
	PP_VEC(pp_id) parts;
};

void pp_pt_joins_add(struct pp_pt_joins *joins, pp_id path, const pp_id *parts, size_t count);
void pp_pt_joins_free(struct pp_pt_joins *joins);

static inline uint64_t pp_pt_sums_context(pp_id thread, uint32_t cpu)
{
	return (uint64_t)thread << 32 | cpu;
}

/* Adds a row of a sum, with `id` in `column`. Sends the batch when it is full. */
void pp_pt_add_sum(struct pp_batch *batch, const struct pp_trace_host *host, pp_id event,
		   enum pp_col column, struct pp_map_entry sum);

/*
 * Sends them, and leaves none. Ids, and which blocks were joined, depend on how the threads ran. So
 * it gives a row for each block, in an order that depends on neither.
 */
void pp_pt_sums_send(struct pp_path_sums *sums, const struct pp_pt_joins *joins,
		     const struct pp_trace_host *host, pp_id event, enum pp_col column);
