/* Stacks by 96 bits of hash, which are taken for the thing that was hashed. */
#pragma once

#include "stream/defs.h"

struct pp_digest {
	uint64_t low;
	uint32_t high;
};

struct pp_digests {
	struct pp_digest_slot {
		uint64_t low;
		uint32_t high;
		pp_id stack; /* 0 in an empty slot */
	} * slots;
	size_t mask, count;
};

void pp_digests_init(struct pp_digests *digests);
void pp_digests_deinit(struct pp_digests *digests);

/* Does nothing if the digest is there already, or the stack is 0. */
void pp_digests_add(struct pp_digests *digests, struct pp_digest digest, pp_id stack);

static inline __attribute__((always_inline)) void
pp_digests_prefetch(const struct pp_digests *digests, struct pp_digest digest)
{
	__builtin_prefetch(&digests->slots[digest.low & digests->mask]);
}

/* Its own, or the empty one where it would go. */
static inline struct pp_digest_slot *pp_digests_slot(const struct pp_digests *digests,
						     struct pp_digest digest)
{
	for (size_t at = digest.low;; at++) {
		struct pp_digest_slot *slot = &digests->slots[at & digests->mask];

		if ((slot->low == digest.low && slot->high == digest.high) || !slot->stack)
			return slot;
	}
}

/* The stack, or 0. */
static inline pp_id pp_digests_find(const struct pp_digests *digests, struct pp_digest digest)
{
	return pp_digests_slot(digests, digest)->stack;
}
