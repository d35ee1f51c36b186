#include "format/replay/locator.h"

#include "format/replay/chain.h"
#include "format/replay/stack_index.h"

struct sample {
	size_t row;
	bool has_ip, has_chain;
	struct pp_raw_chain chain; /* its entries lie in the locator's, from `first_entry` */
	size_t first_entry;
	struct pp_digest digest;
};

struct known_owner {
	uint64_t generation;
	int32_t tid;
	struct pp_sample_owner owner;
};

struct pp_sample_locator {
	struct pp_defs *defs;
	struct pp_history *history;
	struct pp_batch *records;
	struct pp_locator addresses;
	struct pp_chain_keys keys;
	struct pp_digests chains;
	struct pp_stack_index stacks;
	struct known_owner owners[256];
	pp_id truncated;     /* the root of the chains that were cut */
	uint64_t generation; /* changes whenever the history or the definitions may have */

	/* The group at hand: */
	struct sample samples[PP_STACK_INDEX_GROUP];
	size_t count;
	struct pp_buf entries;
	PP_VEC(pp_id) callers;
	PP_VEC(struct pp_digest) digests;
};

static void allocate(struct pp_sample_locator *locator)
{
	pp_locator_init(&locator->addresses, locator->history, locator->defs, PP_SAMPLED);
	locator->generation++;
	locator->truncated = 0;
	pp_digests_init(&locator->chains);
	pp_stack_index_init(&locator->stacks);
}

static void release(struct pp_sample_locator *locator)
{
	pp_locator_deinit(&locator->addresses);
	pp_digests_deinit(&locator->chains);
	pp_stack_index_deinit(&locator->stacks);
}

struct pp_sample_locator *pp_sample_locator_create(struct pp_defs *defs, struct pp_history *history,
						   struct pp_batch *records)
{
	struct pp_sample_locator *locator = pp_alloc(1, sizeof(*locator));

	*locator = (struct pp_sample_locator){ defs, history, records };
	pp_chain_keys_init(&locator->keys);
	allocate(locator);
	return locator;
}

void pp_sample_locator_destroy(struct pp_sample_locator *locator)
{
	pp_buf_free(&locator->entries);
	PP_VEC_FREE(&locator->callers);
	PP_VEC_FREE(&locator->digests);
	release(locator);
	free(locator);
}

void pp_sample_locator_forget(struct pp_sample_locator *locator)
{
	release(locator);
	allocate(locator);
}

struct pp_locator *pp_sample_addresses(struct pp_sample_locator *locator)
{
	return &locator->addresses;
}

static void set_ip(struct pp_sample_locator *locator, const struct sample *sample)
{
	pp_set(pp_batch_col(locator->records, PP_COL_IP), sample->row,
	       pp_locate(&locator->addresses, &sample->chain.place, sample->chain.ip,
			 sample->chain.cpumode, PP_ROLE_CODE));
}

static pp_id set_stack(struct pp_sample_locator *locator, const struct sample *sample, pp_id stack)
{
	pp_set(pp_batch_col(locator->records, PP_COL_STACK), sample->row, stack);
	return stack;
}

static size_t list_callers(struct pp_sample_locator *locator, const struct pp_raw_chain *chain,
			   pp_id *callers)
{
	if (chain->cut && !locator->truncated)
		locator->truncated = pp_append_location(
			locator->defs, (struct pp_location){ .role = PP_ROLE_TRUNCATED });
	if (chain->cut)
		*callers++ = locator->truncated;
	return chain->cut + pp_chain_callers(chain, &locator->addresses, callers);
}

static void define_stacks(struct pp_sample_locator *locator, struct sample *const *samples,
			  size_t count)
{
	struct pp_wanted_stack wanted[PP_STACK_INDEX_GROUP];
	const uint8_t *entries = pp_buf_room(&locator->entries, 0) - locator->entries.size;
	pp_id *callers = PP_VEC_RESERVE(&locator->callers, locator->entries.size / 8);
	struct pp_digest *digests = PP_VEC_RESERVE(&locator->digests, locator->entries.size / 8);

	for (size_t i = 0; i < count; i++)
		samples[i]->chain.entries.data = entries + 8 * samples[i]->first_entry;
	for (size_t i = 0, used = 0; i < count; used += wanted[i++].count) {
		if (i + 1 < count)
			pp_chain_prefetch(&samples[i + 1]->chain, &locator->addresses);
		wanted[i] = (struct pp_wanted_stack){ callers + used, digests + used,
						      list_callers(locator, &samples[i]->chain,
								   callers + used) };
	}
	pp_stack_index_intern(&locator->stacks, locator->defs, wanted, count);
	for (size_t i = 0; i < count; i++)
		pp_digests_add(&locator->chains, samples[i]->digest,
			       set_stack(locator, samples[i], wanted[i].stack));
}

static void finish_group(struct pp_sample_locator *locator)
{
	struct sample *const end = locator->samples + locator->count,
			     *unknown[PP_STACK_INDEX_GROUP];
	size_t unknown_count = 0;

	for (struct sample *sample = locator->samples; sample < end; sample++) {
		if (sample->has_ip)
			set_ip(locator, sample);
		unknown[unknown_count] = sample;
		unknown_count += sample->has_chain &&
				 !set_stack(locator, sample,
					    pp_digests_find(&locator->chains, sample->digest));
	}
	if (unknown_count)
		define_stacks(locator, unknown, unknown_count);
	locator->count = locator->entries.size = 0;
}

void pp_sample_locator_flush(struct pp_sample_locator *locator)
{
	finish_group(locator);
	locator->generation++;
}

const struct pp_sample_owner *pp_sample_owner(struct pp_sample_locator *locator, int32_t pid,
					      int32_t tid)
{
	struct known_owner *known = &locator->owners[(uint32_t)tid % PP_COUNT(locator->owners)];

	if (known->generation != locator->generation || known->tid != tid ||
	    known->owner.place.pid != pid)
		*known = (struct known_owner){
			locator->generation,
			tid,
			{ pp_history_thread(locator->history, pid, tid, PP_NOW),
			  pp_locator_place(&locator->addresses, pid, PP_NOW) }
		};
	return &known->owner;
}

void pp_locate_sample(struct pp_sample_locator *locator, const struct pp_address_context *context,
		      const uint64_t *ip, const struct pp_bytes *chain, uint32_t cpumode)
{
	if (locator->count == PP_STACK_INDEX_GROUP)
		finish_group(locator);

	struct sample *sample = &locator->samples[locator->count++];

	sample->row = locator->records->rows - 1;
	sample->has_ip = ip;
	sample->has_chain = chain;
	sample->chain.place = *context->place;
	sample->chain.ip = ip ? *ip : 0;
	sample->chain.cpumode = cpumode;
	pp_prefetch_location(&locator->addresses.code, sample->chain.ip,
			     pp_location_context(context->place, cpumode, PP_ROLE_CODE));
	if (!chain)
		return;
	sample->chain.entries = *chain;
	sample->chain.big_endian = context->big_endian;
	sample->chain.cut = context->cut_chain;
	sample->digest = pp_chain_digest(&sample->chain, &locator->keys);
	pp_digests_prefetch(&locator->chains, sample->digest);
	sample->first_entry = locator->entries.size / 8;
	pp_buf_bytes(&locator->entries, *chain);
}
