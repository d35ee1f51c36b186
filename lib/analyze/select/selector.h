/* Keeps some of a stream's records. Each instruction of a path is a record. */
#pragma once

#include "analyze/select/matcher.h"

/* They apply in this order, to what the conditions let through. */
struct pp_thinning {
	uint64_t skip;
	uint64_t every; /* the first of every so many; at least 1 */
	uint64_t limit;
};

/* A stretch of a row's instructions that is kept; for a row without a path, [0, 1). */
struct pp_slice {
	uint32_t row, first, end;
};

struct pp_selector {
	const struct pp_defs *defs;
	struct pp_matcher *matcher;
	struct pp_thinning left; /* `every` stays; the others count down */
	uint64_t until_next;
	bool running; /* between a start and a stop */
	PP_VEC(struct pp_slice) slices;
	struct pp_batch out;

	void (*send)(void *context, struct pp_batch *batch); /* and clear */
	void *context;
};

void pp_selector_init(struct pp_selector *selector, const struct pp_defs *defs,
		      const struct pp_conditions *conditions, struct pp_thinning thinning);
void pp_selector_deinit(struct pp_selector *selector);

/* Sends what is kept of a batch of records, which it may change. */
PP_CHECKED int pp_selector_add(struct pp_selector *selector, struct pp_batch *batch,
			       struct pp_error *error);

/* The same for a caller that chooses by itself: keep slices in their order, and then send. */
void pp_selector_keep(struct pp_selector *selector, struct pp_slice slice);
void pp_selector_send(struct pp_selector *selector, struct pp_batch *batch);

static inline bool pp_selector_is_done(const struct pp_selector *selector)
{
	return !selector->left.limit;
}
