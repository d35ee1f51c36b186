#include "base/heap.h"

static bool precedes(struct pp_heap_entry a, struct pp_heap_entry b)
{
	return a.time != b.time ? a.time < b.time : a.number < b.number;
}

void pp_heap_push(struct pp_heap *heap, struct pp_heap_entry entry)
{
	struct pp_heap_entry *entries = PP_VEC_RESERVE(&heap->entries, heap->entries.count + 1);
	size_t at = heap->entries.count++;

	for (; at && precedes(entry, entries[(at - 1) / 2]); at = (at - 1) / 2)
		entries[at] = entries[(at - 1) / 2];
	entries[at] = entry;
}

void pp_heap_replace_first(struct pp_heap *heap, struct pp_heap_entry entry)
{
	struct pp_heap_entry *entries = heap->entries.items;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->entries.count; at = child) {
		child += child + 1 < heap->entries.count &&
			 precedes(entries[child + 1], entries[child]);
		if (!precedes(entries[child], entry))
			break;
		entries[at] = entries[child];
	}
	entries[at] = entry;
}

void *pp_heap_pop(struct pp_heap *heap)
{
	void *item = heap->entries.items[0].item;

	pp_heap_replace_first(heap, heap->entries.items[--heap->entries.count]);
	return item;
}
