#include "trace/pt/cache.h"

#include "base/huge.h"
#include "base/thread_pool.h"

enum {
	FIRST_SLOTS = 1 << 16,
	/* A step costs as much as this many misses to add and to send down the pipeline, */
	MISSES_PER_STEP = 24,
	/* and one more for each so many that crowd the caches already. */
	STEPS_PER_MISS = 768,
};

static struct pp_pt_step *find_slot(const struct pp_pt_steps *steps, uint32_t key)
{
	for (ptrdiff_t at = pp_pt_step_slots(steps->table, key) - steps->table.slots;; at++) {
		struct pp_pt_step *slot = &steps->table.slots[(size_t)at & steps->table.mask];
		const uint32_t found = pp_pt_slot_key(slot);

		if (!found || found == key)
			return slot;
	}
}

static void rebuild(struct pp_pt_steps *steps, size_t size)
{
	struct pp_pt_step *old = steps->table.slots;
	const size_t old_size = old ? steps->table.mask + 1 : 0;

	steps->table.slots = pp_alloc_huge(size * sizeof(*old));
	steps->table.mask = size - 1;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].key)
			*find_slot(steps, old[i].key) = old[i];
	pp_free_huge(old, old_size * sizeof(*old));
}

void pp_pt_steps_make_room(struct pp_pt_steps *steps)
{
	if (!steps->table.slots || steps->count > steps->table.mask / 2)
		rebuild(steps, steps->table.slots ? 2 * (steps->table.mask + 1) : FIRST_SLOTS);
}

void pp_pt_steps_free(struct pp_pt_steps *steps)
{
	pp_free_huge(steps->table.slots, (steps->table.mask + 1) * sizeof(*steps->table.slots));
	*steps = (struct pp_pt_steps){ 0 };
}

void pp_pt_steps_drop(struct pp_pt_steps *steps, const struct pp_pt_code *code,
		      struct pp_bytes marked)
{
	const size_t before = steps->count;

	for (size_t i = 0; before && i <= steps->table.mask; i++) {
		struct pp_pt_step *step = &steps->table.slots[i];

		if (step->key && marked.data[pp_pt_at(code, step->key >> 8)->mapping]) {
			step->key = 0;
			steps->count--;
		}
	}
	if (steps->count < before)
		rebuild(steps, steps->table.mask + 1);
}

PP_COLD static const struct pp_pt_step *add_step(struct pp_pt_cache *cache, uint32_t key)
{
	struct pp_pt_steps *steps = cache->steps;

	cache->scratch = pp_pt_long_step(cache->code, key);
	pp_lock_briefly(&cache->code->lock);

	struct pp_pt_step *slot = find_slot(steps, key);

	if (!slot->key && steps->count < steps->table.mask / 4 * 3) {
		memcpy(&slot->path, &cache->scratch.path,
		       sizeof(*slot) - offsetof(struct pp_pt_step, path));
		__atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
		steps->count++;
	}
	cache->misses_left = MISSES_PER_STEP + (uint32_t)(steps->count / STEPS_PER_MISS);
	pthread_mutex_unlock(&cache->code->lock);
	return &cache->scratch;
}

const struct pp_pt_step *pp_pt_find_step(struct pp_pt_cache *cache, uint32_t key)
{
	const struct pp_pt_step *slot = find_slot(cache->steps, key);

	if (pp_pt_slot_key(slot) == key)
		return slot;
	return cache->misses_left-- ? NULL : add_step(cache, key);
}

const struct pp_pt_step *pp_pt_rare_step(struct pp_pt_cache *cache, uint32_t key)
{
	struct pp_pt_step *step = &cache->scratch;

	if (key != cache->next_key) {
		__builtin_prefetch(pp_pt_at(cache->code, key >> 8));
		const struct pp_pt_step *found = pp_pt_find_step(cache, key);

		if (found)
			return found;
	}
	pp_pt_block_step(cache->code, key >> 8, key >> 1 & 127, step);
	cache->next_key = pp_pt_step_key(step->next, step->bits, key & 1);
	__builtin_prefetch(pp_pt_at(cache->code, step->next));
	return step;
}
