/* The steps and positions that one thread has met. */
#pragma once

#include "trace/pt/step.h"

enum {
	PP_PT_TARGET_SLOTS = 1 << 13
};

struct pp_pt_target {
	uint64_t address;
	uint32_t position;
	uint32_t context; /* the view's space and the mode; 0 in an empty slot */
};

struct pp_pt_cache {
	struct pp_pt_code *code;
	struct pp_pt_step *steps;
	size_t step_mask, step_count;
	struct pp_pt_target targets[PP_PT_TARGET_SLOTS];
};

struct pp_pt_cache *pp_pt_cache_create(struct pp_pt_code *code);
void pp_pt_cache_destroy(struct pp_pt_cache *cache);

const struct pp_pt_step *pp_pt_learn_step(struct pp_pt_cache *cache, uint32_t key);

/* Each look-up waits for the position from the one before, so that is not multiplied. */
static inline size_t pp_pt_step_slot(uint32_t position, uint32_t input, size_t mask)
{
	return (position + (input * UINT64_C(0x9e3779b97f4a7c15) >> 32)) & mask;
}

/* The step lasts until the next call. */
static inline const struct pp_pt_step *pp_pt_step(struct pp_pt_cache *cache, uint32_t position,
						  unsigned int bits, bool tip_follows)
{
	const uint32_t key = pp_pt_step_key(position, bits, tip_follows);
	const struct pp_pt_step *step = &cache->steps[pp_pt_step_slot(
		position, pp_pt_step_key(0, bits, tip_follows), cache->step_mask)];

	return PP_LIKELY(step->key == key) ? step : pp_pt_learn_step(cache, key);
}

static inline struct pp_pt_target *pp_pt_target_slot(struct pp_pt_cache *cache, uint64_t address,
						     uint32_t context)
{
	return &cache->targets[(address ^ address >> 13 ^ context) % PP_PT_TARGET_SLOTS];
}
