#include "base/hash.h"

#include "base/alloc.h"

static void place(struct pp_index *index, struct pp_index_slot slot)
{
	size_t at = slot.hash & index->mask;

	while (index->slots[at].id)
		at = (at + 1) & index->mask;
	index->slots[at] = slot;
}

static void grow(struct pp_index *index)
{
	struct pp_index_slot *old = index->slots;
	const size_t old_size = old ? index->mask + 1 : 0;

	index->mask = old ? 2 * old_size - 1 : 15;
	index->slots = pp_alloc(index->mask + 1, sizeof(*old));
	for (size_t i = 0; i < old_size; i++)
		if (old[i].id)
			place(index, old[i]);
	free(old);
}

void pp_index_add(struct pp_index *index, uint64_t hash, uint32_t id)
{
	if (!index->slots || index->count > index->mask / 8 * 5)
		grow(index);
	place(index, (struct pp_index_slot){ (uint32_t)hash, id });
	index->count++;
}

void pp_index_free(struct pp_index *index)
{
	free(index->slots);
	*index = (struct pp_index){ 0 };
}
