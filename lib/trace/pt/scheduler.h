/* Decodes segments, the earliest first, in rounds that several threads share. */
#pragma once

#include "base/heap.h"
#include "base/thread_pool.h"
#include "trace/pt/queue.h"
#include "trace/pt/sums.h"

/* What one thread has to itself. */
struct pp_pt_worker {
	struct pp_pt_cache *cache;
	struct pp_path_sums sums;
	struct pp_pt_result result; /* on its way into those */
};

struct pp_pt_scheduler {
	struct pp_pt_code code;
	struct pp_pt_steps steps;
	struct pp_pt_store store;
	enum pp_pt_detail detail;
	bool summing; /* rows go into the workers' sums, and results keep only errors */
	uint64_t first_tsc, end_tsc; /* segments outside are not decoded */

	struct pp_thread_pool *pool;
	struct pp_pt_worker **workers;
	size_t worker_count;
	size_t edge_count; /* that the cached steps allow for */
	struct pp_heap waiting;
	PP_VEC(struct pp_pt_segment *) round;
	PP_VEC(struct pp_pt_result *) results, spare_results;
};

/* `scheduler` arrives zeroed, and must not move afterwards. */
void pp_pt_scheduler_init(struct pp_pt_scheduler *scheduler, const struct pp_trace_host *host,
			  const struct pp_pt_params *params);
void pp_pt_scheduler_deinit(struct pp_pt_scheduler *scheduler);

/* Takes in the queues' new segments. */
void pp_pt_scheduler_collect(struct pp_pt_scheduler *scheduler);

/* Gives a collected segment its result, and others with it. */
void pp_pt_scheduler_decode(struct pp_pt_scheduler *scheduler, const struct pp_pt_segment *segment);

void pp_pt_scheduler_recycle(struct pp_pt_scheduler *scheduler, struct pp_pt_result *result);
void pp_pt_scheduler_take_sums(struct pp_pt_scheduler *scheduler, struct pp_path_sums *sums);
void pp_pt_scheduler_carry(struct pp_pt_scheduler *scheduler, struct pp_importer *carry);
