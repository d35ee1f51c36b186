/* Walks, from when they are read until the history has caught up with their samples. */
#pragma once

#include "base/map.h"
#include "record/ebpf/user_dump.h"

#include "record/stacks/shared.h"

/* The part of a stack that the recorder has to unwind. */
struct pp_stack_copy {
	struct pp_user_dump dump; /* without its bytes */
	struct pp_buf bytes;
	PP_VEC(uint64_t) chain; /* as in struct pp_resumption */
	bool chain_is_cut;
};

struct pp_pending_walk {
	struct pp_pending_walk *next;
	struct pp_stack_copy *copy; /* owned, or NULL */
	uint64_t claimed_at;
	struct pp_walk head;
	struct pp_walk_frame frames[];
};

struct pp_walk_queue {
	struct pp_pending_walk *first, *last;
};

/* All zero is empty. */
struct pp_walks {
	PP_VEC(struct pp_walk_queue) queues;
	struct pp_map places;           /* tid, occasion -> 1 + index */
	uint64_t lost_from, lost_until; /* walks of this time may be missing */
};

void pp_stack_copy_destroy(struct pp_stack_copy *copy);
void pp_walks_free(struct pp_walks *pending);

/* Takes `copy`. Each thread's come in time order. */
void pp_walks_add(struct pp_walks *pending, const struct pp_walk *head,
		  const struct pp_walk_frame *frames, struct pp_stack_copy *copy);

/*
 * The walk that was made for what a thread did at a time, or NULL. Ask in time order. It lasts
 * until the next call.
 */
const struct pp_pending_walk *pp_walks_claim(struct pp_walks *pending, int32_t tid,
					     enum pp_walk_occasion occasion, uint64_t time);

/* Nothing before this time will be asked about. */
void pp_walks_expire(struct pp_walks *pending, uint64_t time);
