/*
 * The steps that are worth remembering. With one of those, a packet costs a single look-up.
 *
 * A large program has far more combinations of a position and six bits than it has code, and most
 * come only a few times. So a step that is not here is run block by block, and only every so many
 * of those are added: what is frequent is soon in the table, and what is rare seldom.
 */
#pragma once

#include "trace/pt/step.h"

enum {
	PP_PT_TARGET_SLOTS = 1 << 14
};

struct pp_pt_step_table {
	struct pp_pt_step *slots;
	size_t mask;
};

/* All threads share it. They add under the code's lock, and read without it. All zero is empty. */
struct pp_pt_steps {
	struct pp_pt_step_table table;
	size_t count;
};

/* These need the other threads to be idle. Make room before each round. */
void pp_pt_steps_make_room(struct pp_pt_steps *steps);
void pp_pt_steps_free(struct pp_pt_steps *steps);

/* Drops those that begin in a mapping that is marked. */
void pp_pt_steps_drop(struct pp_pt_steps *steps, const struct pp_pt_code *code,
		      struct pp_bytes marked);

struct pp_pt_target {
	uint64_t address;
	uint32_t position;
	uint32_t context; /* the view's space and the mode; 0 in an empty slot */
};

/* One thread's part. Set the first two members, and leave the rest zero. */
struct pp_pt_cache {
	struct pp_pt_code *code;
	struct pp_pt_steps *steps;
	uint32_t misses_left; /* before the next one is added */
	uint32_t next_key;    /* where the last block led, which is not worth a look-up */
	struct pp_pt_step scratch;
	struct pp_pt_target targets[PP_PT_TARGET_SLOTS];
};

/* NULL if it is to be run block by block. The step lasts until the next call. */
const struct pp_pt_step *pp_pt_find_step(struct pp_pt_cache *cache, uint32_t key);

/* For a key that is not in its two slots: its step, or else one block. It lasts likewise. */
const struct pp_pt_step *pp_pt_rare_step(struct pp_pt_cache *cache, uint32_t key);

/* The two slots, in one cache line, where a step goes if there is room. */
static inline struct pp_pt_step *pp_pt_step_slots(struct pp_pt_step_table table, uint32_t key)
{
	return &table.slots[key * UINT64_C(0x9e3779b97f4a7c15) >> 32 & table.mask & ~(size_t)1];
}

static inline uint32_t pp_pt_slot_key(const struct pp_pt_step *slot)
{
	return __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE);
}

static inline struct pp_pt_target *pp_pt_target_slot(struct pp_pt_cache *cache, uint64_t address,
						     uint32_t context)
{
	return &cache->targets[(address ^ address >> 13 ^ context) % PP_PT_TARGET_SLOTS];
}
