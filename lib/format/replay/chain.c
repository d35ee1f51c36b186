#include "format/replay/chain.h"

#include <linux/perf_event.h>

static inline bool is_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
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

static inline uint64_t entry_at(const struct pp_raw_chain *chain, size_t index)
{
	const uint64_t entry = pp_load_le64(chain->entries.data + 8 * index);

	return chain->big_endian ? __builtin_bswap64(entry) : entry;
}

bool pp_chain_is_full(struct pp_bytes entries, bool big_endian, size_t limit)
{
	const struct pp_raw_chain chain = { entries, big_endian };
	size_t frames = 0;

	for (size_t i = 0; i < entries.size / 8; i++)
		frames += !is_marker(entry_at(&chain, i));
	return frames && frames == limit;
}

/* The interrupt for a precise sample can come after the thread has entered the kernel. */
static struct pp_raw_chain without_later_frames(struct pp_raw_chain chain)
{
	size_t skipped = 0;

	if (chain.cpumode != PP_CPUMODE_USER || !chain.entries.size ||
	    entry_at(&chain, 0) != (uint64_t)PERF_CONTEXT_KERNEL)
		return chain;
	while (skipped < chain.entries.size / 8 &&
	       entry_at(&chain, skipped) != (uint64_t)PERF_CONTEXT_USER)
		skipped++;
	chain.entries.data += 8 * skipped;
	chain.entries.size -= 8 * skipped;
	return chain;
}

/*
 * A chain is a list of sections, innermost first: a marker, the place that was interrupted, then
 * return addresses. The first place is the sample's own frame, which a stack leaves out.
 */
size_t pp_chain_callers(const struct pp_raw_chain *given, struct pp_locator *locator,
			pp_id *callers)
{
	const struct pp_raw_chain chain = without_later_frames(*given);
	size_t count = 0;

	for (size_t end = chain.entries.size / 8, start; end > 0; end = start ? start - 1 : 0) {
		for (start = end; start > 0 && !is_marker(entry_at(&chain, start - 1));)
			start--;

		const uint32_t cpumode =
			start ? marker_cpumode(entry_at(&chain, start - 1)) : chain.cpumode;
		const bool own_frame = start <= 1 && cpumode == chain.cpumode;

		for (size_t i = end - 1; i > start; i--)
			callers[count++] = pp_locate(locator, &chain.place, entry_at(&chain, i),
						     cpumode, PP_ROLE_RETURN);
		if (start < end && !own_frame)
			callers[count++] = pp_locate(locator, &chain.place, entry_at(&chain, start),
						     cpumode, PP_ROLE_CODE);
	}
	return count;
}

void pp_chain_prefetch(const struct pp_raw_chain *chain, const struct pp_locator *locator)
{
	const uint32_t context = pp_location_context(&chain->place, chain->cpumode, PP_ROLE_RETURN);

	for (size_t i = 2; i < chain->entries.size / 8; i++)
		pp_prefetch_location(&locator->returns, entry_at(chain, i), context);
}

void pp_chain_keys_init(struct pp_chain_keys *keys)
{
	for (size_t i = 0; i < PP_COUNT(keys->words); i++)
		keys->words[i] = pp_hash_mix(pp_hash_mix(0, i + 1), i);
}

/* A sum of 128-bit products, half by half. */
struct sum {
	uint64_t low, high;
};

static inline void add_product(struct sum *sum, uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
	sum->high += (uint64_t)((unsigned __int128)a * b >> 64);
#else
	sum->high += pp_hash_mix(pp_hash_mix(0, a), b);
#endif
	sum->low += a * b;
}

static inline void add_block(struct sum *sum, const uint8_t *entries, size_t count,
			     const uint64_t *keys)
{
	for (size_t i = 0; i + 1 < count; i += 2)
		add_product(sum, pp_load_le64(entries + 8 * i) + keys[i],
			    pp_load_le64(entries + 8 * i + 8) + keys[i + 1]);
	if (count % 2)
		add_product(sum, pp_load_le64(entries + 8 * (count - 1)) + keys[count - 1],
			    keys[count]);
}

/* Whether its first two entries say no more than the sample does. */
static inline bool begins_with_own_frame(const struct pp_raw_chain *chain)
{
	return is_marker(entry_at(chain, 0)) &&
	       marker_cpumode(entry_at(chain, 0)) == chain->cpumode &&
	       entry_at(chain, 1) == chain->ip && !is_marker(chain->ip);
}

/* Every sample needs this. It is UMAC's NH: one product for two entries, and none waits for
 * another. */
struct pp_digest pp_chain_digest(const struct pp_raw_chain *chain, const struct pp_chain_keys *keys)
{
	const size_t count = chain->entries.size / 8;
	const bool own_frame = count >= 2 && begins_with_own_frame(chain);
	struct sum sum = { 0 };

	add_product(&sum, chain->place.view + keys->words[0],
		    ((uint64_t)count << 4 | chain->cpumode << 1 | own_frame) + keys->words[1]);
	for (size_t first = own_frame ? 2 : 0; first < count; first += PP_CHAIN_BLOCK) {
		add_block(&sum, chain->entries.data + 8 * first,
			  PP_MIN(count - first, PP_CHAIN_BLOCK), keys->words + 2);
		if (first + PP_CHAIN_BLOCK < count) /* the next has the same keys */
			sum = (struct sum){ pp_hash_mix(sum.high, sum.low),
					    pp_hash_mix(1, sum.high) };
	}
	return (struct pp_digest){ pp_hash_mix(sum.high, sum.low), (uint32_t)(sum.high >> 16) };
}
