/* From call chains to stacks. */
#include "../support/unit.h"

#include "format/replay/chain.h"
#include "format/replay/stack_index.h"

enum {
	DEPTH_MAX = 24,
	ENTRIES_MAX = 3 * PP_CHAIN_BLOCK,
};

static bool has_callers(const struct pp_defs *defs, struct pp_wanted_stack wanted)
{
	pp_id stack = wanted.stack;

	for (size_t i = wanted.count; i-- > 0; stack = pp_stack(defs, stack).caller)
		if (pp_stack(defs, stack).location != wanted.callers[i])
			return false;
	return !stack;
}

/* Interning frame by frame gives the fewest definitions that there can be. */
static void forks_define_each_stack_once(void)
{
	static pp_id callers[PP_STACK_INDEX_GROUP][DEPTH_MAX];
	static struct pp_digest digests[PP_STACK_INDEX_GROUP][DEPTH_MAX];
	struct pp_wanted_stack wanted[PP_STACK_INDEX_GROUP];
	struct pp_defs defs, fewest;
	struct pp_stack_index forks;
	uint64_t seed = 1;
	bool right = true;

	pp_defs_init(&defs);
	pp_defs_init(&fewest);
	pp_stack_index_init(&forks);
	for (int group = 0; group < 500; group++) {
		const size_t count = unit_random(&seed) % (PP_STACK_INDEX_GROUP + 1);

		for (size_t i = 0; i < count; i++) {
			wanted[i] = (struct pp_wanted_stack){ callers[i], digests[i],
							      unit_random(&seed) % DEPTH_MAX };
			for (pp_id depth = 0, stack = 0; depth < wanted[i].count; depth++) {
				callers[i][depth] =
					1 + (pp_id)__builtin_ctzll(unit_random(&seed) | 16);
				stack = pp_add_stack(&fewest,
						     (struct pp_stack){ stack, callers[i][depth] });
			}
		}
		pp_stack_index_intern(&forks, &defs, wanted, count);
		for (size_t i = 0; i < count; i++)
			right &= has_callers(&defs, wanted[i]);
		right &= pp_defs_end(&defs, PP_STACK) == pp_defs_end(&fewest, PP_STACK);
	}
	pp_stack_index_deinit(&forks);
	pp_defs_deinit(&defs);
	pp_defs_deinit(&fewest);
	CHECK(right);
}

/* Zeros of every length, in two views, with one bit set anywhere or with none. */
static void chains_that_differ_a_little_have_other_digests(void)
{
	uint64_t entries[ENTRIES_MAX + 1] = { 0 };
	struct pp_chain_keys keys;
	struct pp_digests seen;
	size_t chains = 0;

	pp_chain_keys_init(&keys);
	pp_digests_init(&seen);
	for (size_t count = 1; count <= ENTRIES_MAX; count++) {
		for (size_t at = 0; at < 2 * (count + 1); at++, chains++) {
			const struct pp_raw_chain chain = { { (const uint8_t *)entries, 8 * count },
							    .place.view = 1 + at % 2 };

			entries[at / 2] = UINT64_C(1) << count % 64;
			pp_digests_add(&seen, pp_chain_digest(&chain, &keys), 1);
			entries[at / 2] = 0;
		}
	}
	pp_digests_deinit(&seen);
	CHECK(seen.count == chains);
}

int main(void)
{
	RUN(forks_define_each_stack_once);
	RUN(chains_that_differ_a_little_have_other_digests);
}
