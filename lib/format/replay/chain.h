/* A sample's call chain, as the kernel writes it. */
#pragma once

#include "format/replay/digests.h"
#include "stream/history/locator.h"

struct pp_raw_chain {
	struct pp_bytes entries;
	bool big_endian;
	bool cut;
	struct pp_place place;
	uint64_t ip; /* and the cpumode: the sample's own */
	uint32_t cpumode;
};

enum {
	PP_CHAIN_BLOCK = 128
};

/* Random numbers: two for a chain's context, and one for each entry in a block of it. */
struct pp_chain_keys {
	uint64_t words[2 + PP_CHAIN_BLOCK];
};

void pp_chain_keys_init(struct pp_chain_keys *keys);

/* Whether it has just as many frames as the kernel was allowed to give. */
bool pp_chain_is_full(struct pp_bytes entries, bool big_endian, size_t limit);

/* Equal only for chains with the same callers. */
struct pp_digest pp_chain_digest(const struct pp_raw_chain *chain,
				 const struct pp_chain_keys *keys);

/* Starts to fetch what pp_chain_callers() needs for the frames in the sample's own mode. */
void pp_chain_prefetch(const struct pp_raw_chain *chain, const struct pp_locator *locator);

/* Gives the callers, root first, and returns how many: fewer than there are entries. */
size_t pp_chain_callers(const struct pp_raw_chain *chain, struct pp_locator *locator,
			pp_id *callers);
