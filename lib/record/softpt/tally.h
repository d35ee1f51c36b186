/*
 * Sums what a thread's instructions cost, by call stack and address, and makes records of the sums.
 * It holds addresses and no ids, so it must be sent before the code at those addresses changes.
 */
#pragma once

#include "record/softpt/code.h"
#include "record/softpt/sums.h"

enum pp_soft_cost {
	PP_SOFT_L1I_MISSES,
	PP_SOFT_L1D_MISSES,
	PP_SOFT_LL_MISSES,
	PP_SOFT_BRANCH_MISSES,
	PP_SOFT_CYCLES, /* beyond the one of each instruction */
	PP_SOFT_REP_ITERATIONS,
	PP_SOFT_COSTS,
};

struct pp_soft_frame {
	uint64_t resumes_at;
	uint64_t slot; /* where the return address lies */
	uint32_t node;
};

/* All zero is empty. */
struct pp_soft_tally {
	PP_VEC(struct pp_soft_frame) frames;

	/* Private. */
	uint32_t node;            /* of the present stack: 1 + its place in `nodes`, or 0 */
	struct pp_map nodes;      /* a caller's node, and a return address */
	struct pp_soft_sums sums; /* node << 8 | cost, and an address */
	struct pp_soft_sums runs; /* node, and a block's number << 16 | the instructions that ran */
};

void pp_soft_tally_free(struct pp_soft_tally *tally);

/* In entries, of which the last few may be missing. */
static inline size_t pp_soft_tally_size(const struct pp_soft_tally *tally)
{
	return tally->sums.map.entries.count + tally->runs.map.entries.count;
}

static inline void pp_soft_tally_add(struct pp_soft_tally *tally, enum pp_soft_cost cost,
				     uint64_t address, uint64_t amount)
{
	pp_soft_sums_add(&tally->sums, (uint64_t)tally->node << 8 | cost, address, amount);
}

/* One cycle for each of the first `count` instructions of a block. */
static inline void pp_soft_tally_run(struct pp_soft_tally *tally, uint32_t number, uint16_t count)
{
	pp_soft_sums_add(&tally->runs, tally->node, (uint64_t)number << 16 | count, 1);
}

void pp_soft_tally_push(struct pp_soft_tally *tally, uint64_t resumes_at, uint64_t slot);

/* Ends the calls whose return addresses lie at or below a slot of the same stack. */
void pp_soft_tally_unwind(struct pp_soft_tally *tally, uint64_t slot);

static inline void pp_soft_tally_unwind_all(struct pp_soft_tally *tally)
{
	tally->frames.count = tally->node = 0;
}

/* Sends the sums, and keeps the frames. */
void pp_soft_tally_send(struct pp_soft_tally *tally, const struct pp_soft_code *code,
			struct pp_soft_output *output, const struct pp_soft_task *task);
