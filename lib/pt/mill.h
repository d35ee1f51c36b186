/* Decodes segments, the earliest first, in rounds that several threads share. */
#pragma once

#include "pt/heap.h"
#include "pt/lane.h"
#include "pt/sums.h"
#include "trace/crew.h"

/* What one thread has to itself. */
struct pp_pt_worker {
	struct pp_pt_cache *cache;
	struct pp_pt_trail trail;
	struct pp_pt_sums sums;
};

struct pp_pt_mill {
	struct pp_pt_code code;
	struct pp_pt_store store;
	enum pp_pt_detail detail;
	bool summing; /* rows go into the workers' sums, and trails keep only errors */
	uint64_t first_tsc, end_tsc; /* segments outside are not decoded */

	struct pp_crew *crew;
	struct pp_pt_worker **workers;
	size_t worker_count, round_size;
	size_t edge_count; /* that the cached steps allow for */
	struct pp_pt_heap waiting;
	PP_VEC(struct pp_pt_segment *) round;
	PP_VEC(struct pp_pt_trail *) trails, spare_trails;
};

/* `mill` arrives zeroed, and must not move afterwards. */
void pp_pt_mill_init(struct pp_pt_mill *mill, const struct pp_trace_host *host,
		     const struct pp_pt_params *params);
void pp_pt_mill_deinit(struct pp_pt_mill *mill);

/* Takes in the lanes' new segments. */
void pp_pt_mill_collect(struct pp_pt_mill *mill);

/* Gives a collected segment its trail, and others with it. */
void pp_pt_mill_decode(struct pp_pt_mill *mill, const struct pp_pt_segment *segment);

void pp_pt_mill_recycle(struct pp_pt_mill *mill, struct pp_pt_trail *trail);
void pp_pt_mill_take_sums(struct pp_pt_mill *mill, struct pp_pt_sums *sums);
void pp_pt_mill_carry(struct pp_pt_mill *mill, struct pp_importer *carry);
