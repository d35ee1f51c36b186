/* How runs were recorded, as far as that decides whether their costs can be compared. */
#pragma once

#include "analyze/compare/builds.h"
#include "stream/meta.h"

/* All zero is empty. */
struct pp_setups {
	struct pp_pool texts;
	struct pp_map seen; /* aspect, text -> a bit for each side that has it */
	bool partial;       /* some run may be a stretch of time, not a whole command */
	bool lacks_repeats; /* some run does not say that it counted the iterations of REP */
	bool not_counted;   /* some run is not from pcap-stat */
};

void pp_setups_free(struct pp_setups *setups);

/* Call for each header of each run. */
void pp_setups_add(struct pp_setups *setups, const struct pp_meta *meta, enum pp_side side);

/* Fails if the sides differ in architecture, engine or CPU. What a side does not tell is taken to
 * agree. */
PP_CHECKED int pp_setups_check(const struct pp_setups *setups, struct pp_error *error);
