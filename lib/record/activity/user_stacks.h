/*
 * Unwinds user stacks while they are recorded, so that a recording holds an id in place of each
 * copy of a stack. Each stack is unwound once: a thread that is at the same place again, with the
 * same return addresses in the same slots, has the same callers.
 */
#pragma once

#include "record/ebpf/user_dump.h"
#include "stream/reset.h"

#include "record/activity/shared.h"

struct pp_stacks;

struct pp_user_stack {
	pp_id stack;        /* with the thread's own location innermost; 0 if there is none */
	uint32_t operation; /* the second argument of its system call, which futex(2) needs */
	uint64_t layout;    /* of the mappings that its locations lie in */
};

struct pp_user_stacks_config {
	struct pp_defs *defs;
	bool (*is_alive)(void *owner, int32_t pid);
	void *owner;
	/* Optional: hears what is known of a place, or with NULL that it is forgotten. */
	void (*publish)(void *listener, const struct pp_place_key *place,
			const struct pp_place_stacks *stacks);
	void *listener;
	struct pp_stacks *walks; /* optional: its stacks are preferred */
};

struct pp_user_stacks;

struct pp_user_stacks *pp_user_stacks_create(const struct pp_user_stacks_config *config);
void pp_user_stacks_destroy(struct pp_user_stacks *stacks);

/* Show it the header, the history and the watermarks. */
void pp_user_stacks_feed(struct pp_user_stacks *stacks, const struct pp_item *item);
void pp_user_stacks_carry(struct pp_user_stacks *stacks, struct pp_importer *carry);

/* The number of a stack that has been unwound before, or 0. This needs no history. */
uint32_t pp_user_stacks_recognise(const struct pp_user_stacks *stacks, int32_t pid,
				  const struct pp_user_dump *dump);

/* An activity's stack, given by its number, its token or `dump`. Ask in time order. */
struct pp_user_stack pp_user_stacks_resolve(struct pp_user_stacks *stacks,
					    const struct pp_activity *activity,
					    const struct pp_user_dump *dump, pp_id thread);

/* Whether the innermost functions of a stack are those that take a lock. */
bool pp_user_stacks_takes_lock(struct pp_user_stacks *stacks, pp_id stack);

/* At the end: says which stacks ended early or were lost. */
void pp_user_stacks_report(const struct pp_user_stacks *stacks, struct pp_notes *notes);
