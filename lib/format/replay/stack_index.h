/*
 * Interns whole stacks. A new one is defined frame by frame, so each frame lies right after its
 * caller, but for the first: its fork from what was there before. Only forks are indexed, by a
 * digest of all their frames, so the deepest on a stack's way is found without a walk from the
 * root.
 */
#pragma once

#include "format/replay/digests.h"

enum {
	PP_STACK_INDEX_GROUP = 128 /* the most stacks that are interned at once */
};

struct pp_stack_index {
	struct pp_digests index;
	uint64_t *filter; /* bits that spare most look-ups of what is not in the index */
};

void pp_stack_index_init(struct pp_stack_index *stacks);
void pp_stack_index_deinit(struct pp_stack_index *stacks);

struct pp_wanted_stack {
	const pp_id *callers;      /* root first */
	struct pp_digest *digests; /* room for as many */
	size_t count;
	pp_id stack; /* the result */
};

void pp_stack_index_intern(struct pp_stack_index *stacks, struct pp_defs *defs,
			   struct pp_wanted_stack *wanted, size_t count);
