/* A priority queue: the lowest time first, and among equals the lowest number. All zero is empty.
 */
#pragma once

#include "base/alloc.h"

struct pp_pt_entry {
	uint64_t tsc, number;
	void *item;
};

struct pp_pt_heap {
	PP_VEC(struct pp_pt_entry) entries;
};

static inline bool pp_pt_entry_precedes(struct pp_pt_entry a, struct pp_pt_entry b)
{
	return a.tsc != b.tsc ? a.tsc < b.tsc : a.number < b.number;
}

static inline void pp_pt_heap_push(struct pp_pt_heap *heap, struct pp_pt_entry entry)
{
	struct pp_pt_entry *entries = PP_VEC_RESERVE(&heap->entries, heap->entries.count + 1);
	size_t at = heap->entries.count++;

	for (; at && pp_pt_entry_precedes(entry, entries[(at - 1) / 2]); at = (at - 1) / 2)
		entries[at] = entries[(at - 1) / 2];
	entries[at] = entry;
}

static inline void *pp_pt_heap_pop(struct pp_pt_heap *heap)
{
	struct pp_pt_entry *entries = heap->entries.items;
	const size_t count = --heap->entries.count;
	void *item = entries[0].item;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count &&
			 pp_pt_entry_precedes(entries[child + 1], entries[child]);
		if (!pp_pt_entry_precedes(entries[child], entries[count]))
			break;
		entries[at] = entries[child];
	}
	entries[at] = entries[count];
	return item;
}
