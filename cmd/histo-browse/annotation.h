/* The listing of one function, from annot's profiler and lister, for the samples in a scope. */
#pragma once

#include "browser.h"

struct annotation {
	uint32_t function;
	uint64_t samples, period; /* of the function, when it was listed */
	struct pp_code_profile profile;
	struct pp_lister *lister;
	struct pp_listing listing;
	struct pp_error failure; /* if there is no listing */
	struct pp_sources sources;
	struct pp_notes notes;
	PP_VEC(uint64_t) jumps; /* the rows from which jumps were followed */
};

/* That of the browser's subject: the last one, if it still holds. */
struct annotation *annotate(struct browser *browser);
void annotation_destroy(struct annotation *annotation);
