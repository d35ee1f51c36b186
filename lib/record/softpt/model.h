/*
 * The caches and the branch predictor of the cost model. Their geometry is fixed, so that figures
 * from any machine compare. Each thread has its own, so that they do not depend on scheduling.
 */
#pragma once

#include "base/alloc.h"

#define PP_SOFT_MODEL_TEXT                                                                         \
	"L1i and L1d of 32 kB and 8 ways, LL of 8 MB and 16 ways, lines of 64 B, LRU; gshare with 16384 counters"

enum {
	PP_SOFT_L1_SETS = 64,
	PP_SOFT_L1_WAYS = 8,
	PP_SOFT_LL_SETS = 8192,
	PP_SOFT_LL_WAYS = 16,
	PP_SOFT_COUNTERS = 1 << 14,
	PP_SOFT_TARGETS = 1 << 12,
};

/* What estimated-cycles adds to one for each instruction. The first three are KCachegrind's. */
enum {
	PP_SOFT_L1_MISS_CYCLES = 10,
	PP_SOFT_LL_MISS_CYCLES = 100,
	PP_SOFT_BRANCH_MISS_CYCLES = 10,
	PP_SOFT_REPEATS_PER_CYCLE = 8,
};

/* All zero is cold. A set holds line numbers, the most recently used first. */
struct pp_soft_model {
	uint64_t l1i[PP_SOFT_L1_SETS][PP_SOFT_L1_WAYS], l1d[PP_SOFT_L1_SETS][PP_SOFT_L1_WAYS];
	uint64_t ll[PP_SOFT_LL_SETS][PP_SOFT_LL_WAYS];
	uint8_t counters[PP_SOFT_COUNTERS]; /* of two bits; the upper says "taken" */
	uint32_t targets[PP_SOFT_TARGETS];
	uint32_t outcomes, path; /* of the last conditional, and the last indirect, branches */
};

/* Returns whether the line was missing. */
static inline bool pp_soft_touch(uint64_t *set, size_t ways, uint64_t line)
{
	uint64_t moved = line;

	for (size_t way = 0; way < ways; way++) {
		const uint64_t held = set[way];

		set[way] = moved;
		if (held == line)
			return false;
		moved = held;
	}
	return true;
}

/* Returns how many levels miss, of `l1` and the last. An access to two lines misses once. */
static inline unsigned int pp_soft_model_access(struct pp_soft_model *model,
						uint64_t (*l1)[PP_SOFT_L1_WAYS], uint64_t first,
						uint64_t last)
{
	bool l1_miss = false, ll_miss = false;

	for (uint64_t line = first; line <= last; line++)
		l1_miss |= pp_soft_touch(l1[line % PP_SOFT_L1_SETS], PP_SOFT_L1_WAYS, line);
	for (uint64_t line = first; l1_miss && line <= last; line++)
		ll_miss |= pp_soft_touch(model->ll[line % PP_SOFT_LL_SETS], PP_SOFT_LL_WAYS, line);
	return (unsigned int)l1_miss + ll_miss;
}

/* These return whether the branch was mispredicted. */

static inline bool pp_soft_model_branch(struct pp_soft_model *model, uint64_t address, bool taken)
{
	uint8_t *counter = &model->counters[(address ^ model->outcomes) % PP_SOFT_COUNTERS];
	const bool missed = (*counter >> 1) != taken;

	*counter = (uint8_t)(*counter + (taken & (*counter < 3)) - (!taken & (*counter > 0)));
	model->outcomes = model->outcomes << 1 | taken;
	return missed;
}

static inline bool pp_soft_model_jump(struct pp_soft_model *model, uint64_t address,
				      uint64_t target)
{
	uint32_t *known = &model->targets[(address ^ model->path) % PP_SOFT_TARGETS];
	const bool missed = *known != (uint32_t)target;

	*known = (uint32_t)target;
	model->path = model->path << 4 ^ (uint32_t)(target ^ target >> 4 ^ target >> 8) % 256;
	return missed;
}
