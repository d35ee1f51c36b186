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
