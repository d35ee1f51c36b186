/* Pairs begin and end records into spans. Records of other events pass through. */
#pragma once

#include "base/error.h"
#include "stream/reset.h"

/* A pair of the user's own, beside the scheduler, lock, futex and kernel-work events. */
struct pp_pairing {
	const char *begin, *end; /* event names; NULL for none */
	const char *keys;        /* fields, such as "tid"; "begin=end" where the two events name one
				    differently */
	const char *name;        /* of the spans' event */
};

struct pp_pairer;

/* `meta` is the input's header. `send` writes a batch and clears it. */
struct pp_pairer *pp_pairer_create(struct pp_defs *defs, const struct pp_pairing *pairing,
				   const struct pp_meta *meta,
				   void (*send)(void *context, struct pp_batch *batch),
				   void *context);
void pp_pairer_destroy(struct pp_pairer *pairer);
struct pp_id_holder pp_pairer_holder(struct pp_pairer *pairer);

/* Takes a batch's records, and sends spans and other records. Fails if a key is missing. */
PP_CHECKED int pp_pairer_add_records(struct pp_pairer *pairer, const struct pp_batch *batch,
				     struct pp_error *error);
void pp_pairer_add_history(struct pp_pairer *pairer, const struct pp_batch *batch);

/* Sends all that is complete. Returns the time before which no further span can begin, at most
 * `time`. */
uint64_t pp_pairer_flush(struct pp_pairer *pairer, uint64_t time);

/* At the end: ends the time off the CPU that is still open, and says what was not matched. */
void pp_pairer_finish(struct pp_pairer *pairer, struct pp_notes *notes);
