#include "trace/pt/cache.h"

enum {
	FIRST_STEP_SLOTS = 1 << 11
};

static void allocate_steps(struct pp_pt_cache *cache, size_t count)
{
	cache->steps = aligned_alloc(64, count * sizeof(*cache->steps));
	if (!cache->steps)
		pp_out_of_memory();
	memset(cache->steps, 0, count * sizeof(*cache->steps));
	cache->step_mask = count - 1;
}

struct pp_pt_cache *pp_pt_cache_create(struct pp_pt_code *code)
{
	struct pp_pt_cache *cache = pp_alloc(1, sizeof(*cache));

	cache->code = code;
	allocate_steps(cache, FIRST_STEP_SLOTS);
	return cache;
}

void pp_pt_cache_destroy(struct pp_pt_cache *cache)
{
	if (cache)
		free(cache->steps);
	free(cache);
}

static size_t home_of(const struct pp_pt_cache *cache, uint32_t key)
{
	return pp_pt_step_slot(key >> 8, key & 0xff, cache->step_mask);
}

static struct pp_pt_step *find_slot(const struct pp_pt_cache *cache, uint32_t key)
{
	size_t slot = home_of(cache, key);

	while (cache->steps[slot].key && cache->steps[slot].key != key)
		slot = (slot + 1) & cache->step_mask;
	return &cache->steps[slot];
}

static void grow_steps(struct pp_pt_cache *cache)
{
	struct pp_pt_step *old = cache->steps;
	const size_t count = cache->step_mask + 1;

	allocate_steps(cache, 4 * count);
	for (size_t i = 0; i < count; i++)
		if (old[i].key)
			*find_slot(cache, old[i].key) = old[i];
	free(old);
}

/* The step takes its first slot from any other, so that the busy ones are found at once. */
const struct pp_pt_step *pp_pt_learn_step(struct pp_pt_cache *cache, uint32_t key)
{
	struct pp_pt_step *slot = find_slot(cache, key);

	if (!slot->key && ++cache->step_count > cache->step_mask / 2) {
		grow_steps(cache);
		slot = find_slot(cache, key);
	}

	const struct pp_pt_step step =
		slot->key ? *slot : pp_pt_walk(cache->code, key, PP_PT_NO_STOP, 0);
	struct pp_pt_step *home = &cache->steps[home_of(cache, key)];

	*slot = *home;
	*home = step;
	return home;
}
