/* Looks for the function that --inside names, and keeps the near misses for a message. */
#pragma once

#include "base/error.h"
#include "code/symbols/table.h"
#include "stream/notes.h"

enum {
	PP_NEAR_NAMES = 3
};

/* Set the pattern, and leave the rest zero. */
struct pp_finder {
	const char *pattern; /* see pp_name_matches() */
	bool found;
	char *indirect; /* the name of an IFUNC that fits */
	struct pp_near_name {
		char *name;
		size_t distance;
	} near[PP_NEAR_NAMES];
};

void pp_finder_free(struct pp_finder *finder);

/* Whether calls that arrive at this symbol are calls of the function. */
bool pp_finder_offer(struct pp_finder *finder, const struct pp_table_symbol *symbol);

/* At the end: fails, with the near names, if nothing was found. */
PP_CHECKED int pp_finder_check(const struct pp_finder *finder, struct pp_notes *notes,
			       struct pp_error *error);
