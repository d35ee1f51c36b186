#include "format/replay/digests.h"

enum {
	FIRST_SLOTS = 1 << 11
};

static struct pp_digests empty(size_t slots)
{
	return (struct pp_digests){ pp_alloc(slots, sizeof(struct pp_digest_slot)), slots - 1 };
}

void pp_digests_init(struct pp_digests *digests)
{
	*digests = empty(FIRST_SLOTS);
}

void pp_digests_deinit(struct pp_digests *digests)
{
	free(digests->slots);
}

static inline void place(struct pp_digests *digests, struct pp_digest digest, pp_id stack)
{
	struct pp_digest_slot *slot = pp_digests_slot(digests, digest);

	if (slot->stack)
		return;
	*slot = (struct pp_digest_slot){ digest.low, digest.high, stack };
	digests->count++;
}

static void grow(struct pp_digests *digests)
{
	struct pp_digests old = *digests;

	*digests = empty(4 * (old.mask + 1));
	for (size_t i = 0; i <= old.mask; i++)
		if (old.slots[i].stack)
			place(digests, (struct pp_digest){ old.slots[i].low, old.slots[i].high },
			      old.slots[i].stack);
	pp_digests_deinit(&old);
}

void pp_digests_add(struct pp_digests *digests, struct pp_digest digest, pp_id stack)
{
	if (digests->count > digests->mask / 8 * 5)
		grow(digests);
	if (stack)
		place(digests, digest, stack);
}
