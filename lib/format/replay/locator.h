/*
 * Inside the replay: addresses to locations, and call chains to stacks.
 *
 * In a large profile this is all cache misses. So a sample's look-ups are only begun when its row
 * is made, and finished for a group of samples, when their memory has arrived. For plain samples
 * with call chains, a second thread may finish the groups while this one reads on.
 */
#pragma once

#include "stream/history/locator.h"

/* Whose addresses these are. */
struct pp_address_context {
	const struct pp_place *place;
	bool big_endian;
	bool cut_chain; /* the kernel stopped it at its limit */
};

struct pp_sample_locator;

/* Borrows the first three. */
struct pp_sample_locator *pp_sample_locator_create(struct pp_defs *defs, struct pp_history *history,
						   struct pp_batch *records, bool may_assist);
void pp_sample_locator_destroy(struct pp_sample_locator *locator);

/* Call when the definitions are dropped. */
void pp_sample_locator_forget(struct pp_sample_locator *locator);

struct pp_sample_owner {
	pp_id thread;
	struct pp_place place;
};

/* As the history has it now. It lasts until the next call. */
const struct pp_sample_owner *pp_sample_owner(struct pp_sample_locator *locator, int32_t pid,
					      int32_t tid);

/* For the other addresses in a sample. */
struct pp_locator *pp_sample_addresses(struct pp_sample_locator *locator);

/* Sees to the last row's ip and stack. Either may be NULL. */
void pp_locate_sample(struct pp_sample_locator *locator, const struct pp_address_context *context,
		      const uint64_t *ip, const struct pp_bytes *chain, uint32_t cpumode);

/*
 * The same, but from here on the definitions, the history and the addresses are not to be touched,
 * except by pp_sample_owner(), until one of the three functions below has been called.
 */
void pp_locate_plain_sample(struct pp_sample_locator *locator,
			    const struct pp_address_context *context, uint64_t ip,
			    const struct pp_bytes *chain, uint32_t cpumode);
void pp_sample_locator_pause(struct pp_sample_locator *locator);

/* Finishes those rows. Call before the batch is read. */
void pp_sample_locator_finish(struct pp_sample_locator *locator);

/* The same, before the history changes. */
void pp_sample_locator_flush(struct pp_sample_locator *locator);
