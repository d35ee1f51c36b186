#include "replay/locator.h"

#include <linux/perf_event.h>

enum {
	IN_FLIGHT = 16,
	PREFIX_SLOTS = 1 << 17,
	FIRST_CHAIN_SLOTS = 1 << 10,
};

/* A chain is known by 96 bits of hash, of its entries and its context. */
struct digest {
	uint64_t low, high;
};

struct known_chain {
	uint64_t low;
	uint32_t high;
	pp_id stack; /* 0 in an empty slot */
};

struct frame {
	uint64_t address;
	uint32_t cpumode;
	enum pp_role role;
	struct digest digest; /* of the chain from the root to here */
};

struct sample {
	struct pp_address_context context;
	size_t row;
	uint64_t ip;
	uint32_t cpumode;
	bool has_ip, has_chain;
	struct pp_buf chain;
	struct digest digest;
};

struct pp_sample_locator {
	struct pp_defs *defs;
	struct pp_history *history;
	struct pp_batch *records;
	struct sample samples[IN_FLIGHT];
	size_t begun, finished;
	PP_VEC(struct frame) frames; /* the callers in the chain being built, root first */

	struct known_chain *chains; /* every whole one */
	size_t chain_mask, chain_count;
	struct known_chain *prefixes; /* some that chains have begun with */
	struct pp_locator addresses;
};

static void allocate(struct pp_sample_locator *locator)
{
	locator->chain_mask = FIRST_CHAIN_SLOTS - 1;
	locator->chain_count = 0;
	locator->chains = pp_alloc(FIRST_CHAIN_SLOTS, sizeof(*locator->chains));
	locator->prefixes = pp_alloc(PREFIX_SLOTS, sizeof(*locator->prefixes));
	pp_locator_init(&locator->addresses, locator->history, locator->defs, PP_SAMPLED);
}

static void release(struct pp_sample_locator *locator)
{
	free(locator->chains);
	free(locator->prefixes);
	pp_locator_deinit(&locator->addresses);
}

struct pp_sample_locator *pp_sample_locator_create(struct pp_defs *defs, struct pp_history *history,
						   struct pp_batch *records)
{
	struct pp_sample_locator *locator = pp_alloc(1, sizeof(*locator));

	*locator = (struct pp_sample_locator){ defs, history, records };
	allocate(locator);
	return locator;
}

void pp_sample_locator_destroy(struct pp_sample_locator *locator)
{
	for (size_t i = 0; i < IN_FLIGHT; i++)
		pp_buf_free(&locator->samples[i].chain);
	PP_VEC_FREE(&locator->frames);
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

static void prefetch_location(const struct pp_sample_locator *locator, const struct pp_place *place,
			      uint64_t address, uint32_t cpumode, enum pp_role role)
{
	__builtin_prefetch(pp_code_slot(&locator->addresses, address,
					pp_location_context(place, cpumode, role)));
}

static uint32_t marker_cpumode(uint64_t marker)
{
	switch (marker) {
	case PERF_CONTEXT_USER:
		return PP_CPUMODE_USER;
	case PERF_CONTEXT_KERNEL:
		return PP_CPUMODE_KERNEL;
	case PERF_CONTEXT_HV:
		return PP_CPUMODE_HYPERVISOR;
	case PERF_CONTEXT_GUEST_KERNEL:
		return PP_CPUMODE_GUEST_KERNEL;
	case PERF_CONTEXT_GUEST_USER:
		return PP_CPUMODE_GUEST_USER;
	default:
		return PP_CPUMODE_UNKNOWN;
	}
}

static uint64_t entry_at(struct pp_bytes chain, size_t index, bool big_endian)
{
	const uint64_t entry = pp_load_le64(chain.data + 8 * index);

	return big_endian ? __builtin_bswap64(entry) : entry;
}

/*
 * A chain is a list of sections, innermost first: a marker, the place that was interrupted, then
 * return addresses. The first place is the sample's own frame, which a stack leaves out.
 */
static size_t read_frames(struct frame *frames, const struct sample *sample)
{
	const struct pp_bytes chain = pp_buf_view(&sample->chain);
	const bool big_endian = sample->context.big_endian;
	struct frame *frame = frames;
	struct digest digest = { pp_hash_mix(sample->context.place.view, 1),
				 sample->context.place.view };

	for (size_t end = chain.size / 8, start; end > 0; end = start ? start - 1 : 0) {
		for (start = end; start > 0 && entry_at(chain, start - 1, big_endian) <
						       (uint64_t)PERF_CONTEXT_MAX;)
			start--;

		const uint32_t cpumode =
			start ? marker_cpumode(entry_at(chain, start - 1, big_endian))
			      : sample->cpumode;
		const bool own_frame = start <= 1 && cpumode == sample->cpumode;

		for (size_t i = end; i-- > start + own_frame; frame++) {
			const uint64_t address = entry_at(chain, i, big_endian);
			const enum pp_role role = i == start ? PP_ROLE_CODE : PP_ROLE_RETURN;

			digest.low = (digest.low ^ address) * 0x9e3779b97f4a7c15;
			digest.low ^= (digest.low >> 29) + (cpumode << 2 | role);
			digest.high = ((digest.high << 23 | digest.high >> 41) + address) *
				      0xff51afd7ed558ccd;
			*frame = (struct frame){ address, cpumode, role, digest };
		}
	}
	return (size_t)(frame - frames);
}

/* Every sample needs this, so the entries are mixed apart from each other, and in parallel. */
static struct digest digest_of(const struct sample *sample, struct pp_bytes chain)
{
	const bool big_endian = sample->context.big_endian;
	const bool own_frame = chain.size >= 16 &&
			       marker_cpumode(entry_at(chain, 0, big_endian)) == sample->cpumode &&
			       entry_at(chain, 1, big_endian) == sample->ip;
	uint64_t low = 0, high = 0,
		 salt = pp_hash_mix(sample->context.place.view, sample->cpumode << 1 | own_frame);

	for (size_t i = own_frame ? 2 : 0; i < chain.size / 8; i++, salt += 0x9e3779b97f4a7c15) {
		uint64_t mixed = (pp_load_le64(chain.data + 8 * i) ^ salt) * 0xd6e8feb86659fd93;

		mixed = (mixed ^ mixed >> 32) * 0xff51afd7ed558ccd;
		low += mixed ^ mixed >> 29;
		high += (mixed ^ mixed >> 35) * (salt | 1);
	}
	return (struct digest){ pp_hash_mix(low, salt), high };
}

static bool is_chain(const struct known_chain *known, struct digest digest)
{
	return known->stack && known->low == digest.low && known->high == digest.high >> 32;
}

static struct known_chain known_as(struct digest digest, pp_id stack)
{
	return (struct known_chain){ digest.low, (uint32_t)(digest.high >> 32), stack };
}

static struct known_chain *chain_slot(const struct pp_sample_locator *locator, struct digest digest)
{
	size_t slot = digest.low & locator->chain_mask;

	while (locator->chains[slot].stack && !is_chain(&locator->chains[slot], digest))
		slot = (slot + 1) & locator->chain_mask;
	return &locator->chains[slot];
}

static void grow_chains(struct pp_sample_locator *locator)
{
	struct known_chain *old = locator->chains;
	const size_t count = locator->chain_mask + 1;

	locator->chains = pp_alloc(4 * count, sizeof(*old));
	locator->chain_mask = 4 * count - 1;
	for (size_t i = 0; i < count; i++)
		if (old[i].stack)
			*chain_slot(locator, (struct digest){ old[i].low, (uint64_t)old[i].high
										  << 32 }) = old[i];
	free(old);
}

static struct known_chain *prefix_slot(const struct pp_sample_locator *locator,
				       const struct frame *frame)
{
	return &locator->prefixes[frame->digest.low % PREFIX_SLOTS];
}

/* Goes on from the longest prefix that is remembered. The tail that is new is not worth
 * remembering. */
static pp_id build_stack(struct pp_sample_locator *locator, const struct sample *sample)
{
	struct frame *frames = PP_VEC_RESERVE(&locator->frames, sample->chain.size / 8);
	const size_t count = read_frames(frames, sample);
	const pp_id first_new = pp_defs_end(locator->defs, PP_STACK);
	size_t known = 0;

	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(prefix_slot(locator, &frames[i]));
		prefetch_location(locator, &sample->context.place, frames[i].address,
				  frames[i].cpumode, frames[i].role);
	}
	for (size_t i = 0; i < count; i++)
		known = is_chain(prefix_slot(locator, &frames[i]), frames[i].digest) ? i + 1
										     : known;

	pp_id stack = known ? prefix_slot(locator, &frames[known - 1])->stack : 0;

	for (const struct frame *frame = frames + known; frame < frames + count; frame++) {
		const pp_id location = pp_locate(&locator->addresses, &sample->context.place,
						 frame->address, frame->cpumode, frame->role);

		stack = pp_add_stack(locator->defs, (struct pp_stack){ stack, location });
		if (stack < first_new)
			*prefix_slot(locator, frame) = known_as(frame->digest, stack);
	}
	return stack;
}

static pp_id find_stack(struct pp_sample_locator *locator, const struct sample *sample)
{
	if (locator->chain_count > locator->chain_mask / 8 * 5)
		grow_chains(locator);

	const struct digest digest = sample->digest;
	struct known_chain *known = chain_slot(locator, digest);

	if (!known->stack) {
		*known = known_as(digest, build_stack(locator, sample));
		locator->chain_count += known->stack != 0;
	}
	return known->stack;
}

static void finish_oldest(struct pp_sample_locator *locator)
{
	const struct sample *sample = &locator->samples[locator->finished++ % IN_FLIGHT];

	if (sample->has_ip)
		pp_set(pp_batch_col(locator->records, PP_COL_IP), sample->row,
		       pp_locate(&locator->addresses, &sample->context.place, sample->ip,
				 sample->cpumode, PP_ROLE_CODE));
	if (sample->has_chain)
		pp_set(pp_batch_col(locator->records, PP_COL_STACK), sample->row,
		       find_stack(locator, sample));
}

void pp_locate_sample(struct pp_sample_locator *locator, const struct pp_address_context *context,
		      const uint64_t *ip, const struct pp_bytes *chain, uint32_t cpumode)
{
	if (locator->begun - locator->finished == IN_FLIGHT)
		finish_oldest(locator);

	struct sample *sample = &locator->samples[locator->begun++ % IN_FLIGHT];

	*sample = (struct sample){ *context,     locator->records->rows - 1,
				   ip ? *ip : 0, cpumode,
				   ip,           chain,
				   sample->chain };
	prefetch_location(locator, &context->place, sample->ip, cpumode, PP_ROLE_CODE);
	if (!chain)
		return;
	sample->digest = digest_of(sample, *chain);
	__builtin_prefetch(&locator->chains[sample->digest.low & locator->chain_mask]);
	sample->chain.size = 0;
	pp_buf_bytes(&sample->chain, *chain);
}

void pp_sample_locator_settle(struct pp_sample_locator *locator)
{
	while (locator->finished < locator->begun)
		finish_oldest(locator);
}
