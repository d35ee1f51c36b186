/* Looks for a function that a user has named, and keeps the near misses for a message. */
#pragma once

#include "base/buf.h"

enum {
	PP_NEAR_NAMES = 3
};

/* Set the pattern, and leave the rest zero. */
struct pp_finder {
	const char *pattern; /* see pp_name_matches() */
	bool found;
	struct pp_near_name {
		char *name;
		size_t distance;
	} near[PP_NEAR_NAMES];
};

void pp_finder_free(struct pp_finder *finder);

/* Whether this name from a symbol table is wanted. A cold part is not, as it is never called. */
bool pp_finder_offer(struct pp_finder *finder, const char *linkage);

/* Appends "; did you mean a, b?", if any name came near. */
void pp_finder_suggest(const struct pp_finder *finder, struct pp_buf *out);
