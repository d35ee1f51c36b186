#include "trace/pt/stack_sums.h"

#include "base/huge.h"

enum {
	SLOT_BITS = 19,
	SLOTS = 1 << SLOT_BITS,
	LOOKAHEAD = 12,
};

struct pp_pt_stack_slot {
	uint64_t key; /* stack << 32 | path; 0 in an empty slot */
	uint32_t context, count;
};

void pp_pt_stack_sums_free(struct pp_pt_stack_sums *sums)
{
	pp_free_huge(sums->slots, SLOTS * sizeof(*sums->slots));
	PP_VEC_FREE(&sums->used);
	pp_map_free(&sums->contexts);
	*sums = (struct pp_pt_stack_sums){ 0 };
}

static inline uint32_t home_of(uint64_t key, uint32_t context)
{
	return (uint32_t)(((key ^ key >> 21) + ((uint64_t)context << 24)) *
				  UINT64_C(0x9e3779b97f4a7c15) >>
			  (64 - SLOT_BITS));
}

void pp_pt_stack_sums_add(struct pp_pt_stack_sums *sums, uint64_t context, const uint64_t *stacks,
			  const pp_id *paths, size_t count)
{
	uint64_t *known = pp_map_at(&sums->contexts, context, 0);

	if (!*known)
		*known = sums->contexts.entries.count;
	if (!sums->slots)
		sums->slots = pp_alloc_huge(SLOTS * sizeof(*sums->slots));

	const uint32_t index = (uint32_t)*known - 1;
	struct pp_pt_stack_slot *slots = sums->slots;
	uint32_t *used = PP_VEC_RESERVE(&sums->used, sums->used.count + count) + sums->used.count;

	for (size_t i = 0; i < count; i++) {
		const size_t ahead = PP_MIN(i + LOOKAHEAD, count - 1);
		const uint64_t key = stacks[i] << 32 | paths[i];
		uint32_t at = home_of(key, index);

		__builtin_prefetch(&slots[home_of(stacks[ahead] << 32 | paths[ahead], index)]);
		while (PP_UNLIKELY(slots[at].key &&
				   (slots[at].key != key || slots[at].context != index ||
				    slots[at].count == UINT32_MAX)))
			at = (at + 1) % SLOTS;
		*used = at;
		used += !slots[at].key;
		slots[at] = (struct pp_pt_stack_slot){ key, index, slots[at].count + 1 };
	}
	sums->used.count = (size_t)(used - sums->used.items);
}

bool pp_pt_stack_sums_are_full(const struct pp_pt_stack_sums *sums)
{
	return sums->used.count > SLOTS / 3;
}

static struct pp_map_entry take(struct pp_pt_stack_sums *sums, size_t i)
{
	const struct pp_pt_stack_slot slot = sums->slots[sums->used.items[i]];

	__builtin_prefetch(
		&sums->slots[sums->used.items[PP_MIN(i + LOOKAHEAD, sums->used.count - 1)]]);
	sums->slots[sums->used.items[i]] = (struct pp_pt_stack_slot){ 0 };
	return (struct pp_map_entry){ sums->contexts.entries.items[slot.context].key, slot.key,
				      slot.count };
}

void pp_pt_stack_sums_send(struct pp_pt_stack_sums *sums, const struct pp_trace_host *host,
			   pp_id event)
{
	struct pp_batch batch;

	pp_batch_init(&batch, PP_TABLE_RECORDS);
	for (size_t i = 0; i < sums->used.count; i++)
		pp_pt_add_sum(&batch, host, event, PP_COL_PATH, take(sums, i));
	if (batch.rows)
		host->send(host->context, &batch);
	pp_batch_deinit(&batch);
	sums->used.count = 0;
	sums->overflowed = true;
}

void pp_pt_stack_sums_move(struct pp_pt_stack_sums *sums, struct pp_path_sums *to)
{
	for (size_t i = 0; i < sums->used.count; i++) {
		const struct pp_map_entry sum = take(sums, i);

		*pp_map_at(&to->counts, sum.key, sum.subkey) += sum.value;
	}
	sums->used.count = 0;
}
