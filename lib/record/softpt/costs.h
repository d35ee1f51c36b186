/* Runs one thread's blocks and accesses through the cost model, into its tally. */
#pragma once

#include "record/softpt/model.h"
#include "record/softpt/tally.h"

/* All zero is a thread that has not run. */
struct pp_soft_costs {
	struct pp_soft_tally tally;

	/* Private. */
	struct pp_soft_model *model;
	struct pp_soft_block block; /* the last one; its exit is PP_SOFT_NOWHERE after a gap */
	uint64_t slot;              /* of the return address that it pushed or popped, or 0 */
	uint64_t fetched;           /* the last line of code */
	uint32_t first_half;        /* of an access, or 0 */
};

void pp_soft_costs_free(struct pp_soft_costs *costs);

/* The last block led to this address. */
void pp_soft_costs_leave(struct pp_soft_costs *costs, uint64_t address);

/* `ran` is the block with this number, or the part of it that completed. */
void pp_soft_costs_enter(struct pp_soft_costs *costs, const struct pp_soft_code *code,
			 uint32_t number, const struct pp_soft_block *ran);

/* Whether a word tells of an access by the last block, as the next function takes it. */
static inline bool pp_soft_costs_takes(const struct pp_soft_costs *costs, uint32_t word)
{
	return costs->first_half || (word & PP_SOFT_TAG) >= PP_SOFT_ACCESS;
}

void pp_soft_costs_access(struct pp_soft_costs *costs, uint32_t word);
