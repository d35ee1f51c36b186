/* A priority queue: the lowest time first, and among equals the lowest number. */
#pragma once

#include "base/alloc.h"

struct pp_heap_entry {
	uint64_t time, number;
	void *item;
};

/* All zero is empty. The first entry is the next. */
struct pp_heap {
	PP_VEC(struct pp_heap_entry) entries;
};

void pp_heap_push(struct pp_heap *heap, struct pp_heap_entry entry);
void pp_heap_replace_first(struct pp_heap *heap, struct pp_heap_entry entry);
void *pp_heap_pop(struct pp_heap *heap);

/* Gives the first entry a later time. It is quick while that stays the earliest. */
static inline void pp_heap_postpone_first(struct pp_heap *heap, uint64_t time)
{
	struct pp_heap_entry *entries = heap->entries.items;
	const size_t count = heap->entries.count;

	if ((count < 2 || time < entries[1].time) && (count < 3 || time < entries[2].time))
		entries[0].time = time;
	else
		pp_heap_replace_first(
			heap, (struct pp_heap_entry){ time, entries[0].number, entries[0].item });
}
