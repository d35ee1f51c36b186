/*
 * How the ids on the wire correspond to the ids in this process. They are the same until the tool
 * makes a definition of its own; from then on, ids of that kind go through a table.
 */
#pragma once

#include "stream/defs.h"

/* All zero is the state after a header or a reset. */
struct pp_numbering {
	struct pp_kind_numbering {
		pp_id defined; /* the highest id on the wire */
		bool renumbered;
		PP_VEC(pp_id) local; /* by wire id, once renumbered */
	} kinds[PP_KIND_END];
	PP_VEC(uint32_t) frame_depths, stack_depths; /* by wire id */
	uint64_t memory;                             /* that the definitions have taken */
};

static inline void pp_numbering_free(struct pp_numbering *numbering)
{
	for (size_t i = 0; i < PP_COUNT(numbering->kinds); i++)
		PP_VEC_FREE(&numbering->kinds[i].local);
	PP_VEC_FREE(&numbering->frame_depths);
	PP_VEC_FREE(&numbering->stack_depths);
	*numbering = (struct pp_numbering){ 0 };
}

static inline void pp_start_renumbering(struct pp_kind_numbering *kind)
{
	for (size_t wire = 0; !kind->renumbered && wire <= kind->defined; wire++)
		PP_VEC_PUSH(&kind->local, (pp_id)wire);
	kind->renumbered = true;
}

/* `wire` must be at most kind->defined. */
static inline pp_id pp_local_id(const struct pp_kind_numbering *kind, uint64_t wire)
{
	return kind->renumbered ? kind->local.items[wire] : (pp_id)wire;
}
