#include "format/replay/locator.h"

#include "format/replay/assistant.h"
#include "format/replay/chain.h"
#include "format/replay/stack_index.h"

enum {
	GROUPS = 32,
	FETCHED_BYTES = 256,
	CHAINS_ALONE = 1 << 15, /* a second thread pays only in a large recording */
};

struct sample {
	size_t row;
	bool has_ip, has_chain;
	struct pp_raw_chain chain; /* its entries lie in the group's, from `first_entry` */
	size_t first_entry;
	struct pp_digest digest;
};

struct group {
	struct sample samples[PP_STACK_INDEX_GROUP];
	size_t count;
	struct pp_buf entries;
	struct pp_column *ips, *stacks;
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
	struct pp_digests chains;
	struct pp_stack_index stacks;
	pp_id truncated; /* the root of the chains that were cut */
	PP_VEC(pp_id) callers;
	PP_VEC(struct pp_digest) digests;

	/* All above is the assistant's while it has groups to finish. */
	struct group groups[GROUPS];
	struct pp_chain_keys keys;
	struct known_owner owners[256];
	uint64_t generation; /* changes whenever the history or the definitions may have */
	struct group *open;
	uint64_t chains_seen;
	bool may_assist, assisted; /* the latter until it has been waited for */
	struct pp_assistant assistant;
};

static void finish_group(void *context, size_t job);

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
						   struct pp_batch *records, bool may_assist)
{
	struct pp_sample_locator *locator = pp_alloc(1, sizeof(*locator));

	locator->defs = defs;
	locator->history = history;
	locator->records = records;
	locator->open = locator->groups;
	locator->may_assist = may_assist;
	locator->assistant = (struct pp_assistant){ finish_group, locator };
	pp_chain_keys_init(&locator->keys);
	allocate(locator);
	return locator;
}

void pp_sample_locator_destroy(struct pp_sample_locator *locator)
{
	pp_assistant_stop(&locator->assistant);
	for (size_t i = 0; i < GROUPS; i++)
		pp_buf_free(&locator->groups[i].entries);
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

static void define_stacks(struct pp_sample_locator *locator, struct group *group,
			  struct sample *const *samples, size_t count)
{
	struct pp_wanted_stack wanted[PP_STACK_INDEX_GROUP];
	const uint8_t *entries = pp_buf_view(&group->entries).data;
	pp_id *callers = PP_VEC_RESERVE(&locator->callers, group->entries.size / 8);
	struct pp_digest *digests = PP_VEC_RESERVE(&locator->digests, group->entries.size / 8);

	for (size_t i = 0; i < count; i++) {
		samples[i]->chain.entries.data = entries + 8 * samples[i]->first_entry;
		for (size_t at = 0; at < PP_MIN(samples[i]->chain.entries.size, FETCHED_BYTES);
		     at += 64)
			__builtin_prefetch(samples[i]->chain.entries.data + at);
	}
	for (size_t i = 0, used = 0; i < count; used += wanted[i++].count) {
		if (i + 1 < count)
			pp_chain_prefetch(&samples[i + 1]->chain, &locator->addresses);
		wanted[i] = (struct pp_wanted_stack){ callers + used, digests + used,
						      list_callers(locator, &samples[i]->chain,
								   callers + used) };
	}
	pp_stack_index_intern(&locator->stacks, locator->defs, wanted, count);
	for (size_t i = 0; i < count; i++) {
		pp_set(group->stacks, samples[i]->row, wanted[i].stack);
		pp_digests_add(&locator->chains, samples[i]->digest, wanted[i].stack);
	}
}

static void finish_group(void *context, size_t job)
{
	struct pp_sample_locator *locator = context;
	struct group *group = &locator->groups[job % GROUPS];
	struct sample *const end = group->samples + group->count, *unknown[PP_STACK_INDEX_GROUP];
	size_t unknown_count = 0;

	for (const struct sample *sample = group->samples; sample < end; sample++) {
		const struct pp_raw_chain *chain = &sample->chain;

		pp_prefetch_location(
			&locator->addresses.code, chain->ip,
			pp_location_context(&chain->place, chain->cpumode, PP_ROLE_CODE));
		if (sample->has_chain)
			pp_digests_prefetch(&locator->chains, sample->digest);
	}
	for (struct sample *sample = group->samples; sample < end; sample++) {
		if (sample->has_ip)
			pp_set(group->ips, sample->row,
			       pp_locate(&locator->addresses, &sample->chain.place,
					 sample->chain.ip, sample->chain.cpumode, PP_ROLE_CODE));
		if (!sample->has_chain)
			continue;

		const pp_id stack = pp_digests_find(&locator->chains, sample->digest);

		pp_set(group->stacks, sample->row, stack);
		unknown[unknown_count] = sample;
		unknown_count += !stack;
	}
	if (unknown_count)
		define_stacks(locator, group, unknown, unknown_count);
}

/* Without a backlog the same group serves again, and stays in the cache. */
static void post_group(struct pp_sample_locator *locator, size_t backlog)
{
	if (locator->assistant.started) {
		pp_assistant_post(&locator->assistant, backlog);
		locator->open = &locator->groups[locator->assistant.posted % GROUPS];
		locator->assisted = backlog;
	} else {
		finish_group(locator, 0);
	}
	locator->open->count = locator->open->entries.size = 0;
}

void pp_sample_locator_pause(struct pp_sample_locator *locator)
{
	if (locator->assisted)
		pp_assistant_wait(&locator->assistant);
	locator->assisted = false;
}

void pp_sample_locator_finish(struct pp_sample_locator *locator)
{
	if (locator->open->count)
		post_group(locator, 0);
	pp_sample_locator_pause(locator);
}

void pp_sample_locator_flush(struct pp_sample_locator *locator)
{
	pp_sample_locator_finish(locator);
	locator->generation++;
}

const struct pp_sample_owner *pp_sample_owner(struct pp_sample_locator *locator, int32_t pid,
					      int32_t tid)
{
	struct known_owner *known = &locator->owners[(uint32_t)tid % PP_COUNT(locator->owners)];

	if (known->generation == locator->generation && known->tid == tid &&
	    known->owner.place.pid == pid)
		return &known->owner;
	pp_sample_locator_pause(locator);
	*known = (struct known_owner){ locator->generation,
				       tid,
				       { pp_history_thread(locator->history, pid, tid, PP_NOW),
					 pp_locator_place(&locator->addresses, pid, PP_NOW) } };
	return &known->owner;
}

static inline void add_sample(struct pp_sample_locator *locator,
			      const struct pp_address_context *context, const uint64_t *ip,
			      const struct pp_bytes *chain, uint32_t cpumode)
{
	struct group *group = locator->open;
	struct sample *sample = &group->samples[group->count++];

	sample->row = locator->records->rows - 1;
	sample->has_ip = ip;
	sample->has_chain = chain;
	sample->chain.place = *context->place;
	sample->chain.ip = ip ? *ip : 0;
	sample->chain.cpumode = cpumode;
	if (ip)
		group->ips = pp_batch_col(locator->records, PP_COL_IP);
	if (!chain)
		return;
	group->stacks = pp_batch_col(locator->records, PP_COL_STACK);
	sample->chain.entries = *chain;
	sample->chain.big_endian = context->big_endian;
	sample->chain.cut = context->cut_chain;
	sample->digest = pp_chain_digest(&sample->chain, &locator->keys);
	sample->first_entry = group->entries.size / 8;
	pp_buf_bytes(&group->entries, *chain);
}

void pp_locate_sample(struct pp_sample_locator *locator, const struct pp_address_context *context,
		      const uint64_t *ip, const struct pp_bytes *chain, uint32_t cpumode)
{
	if (locator->open->count == PP_STACK_INDEX_GROUP)
		post_group(locator, 0);
	add_sample(locator, context, ip, chain, cpumode);
}

void pp_locate_plain_sample(struct pp_sample_locator *locator,
			    const struct pp_address_context *context, uint64_t ip,
			    const struct pp_bytes *chain, uint32_t cpumode)
{
	if (chain && ++locator->chains_seen == CHAINS_ALONE && locator->may_assist)
		pp_assistant_start(&locator->assistant);
	if (locator->open->count == PP_STACK_INDEX_GROUP)
		post_group(locator, GROUPS - 1);
	add_sample(locator, context, &ip, chain, cpumode);
}
