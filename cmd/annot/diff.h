/* --diff: two builds' listings of each function, side by side. */
#pragma once

#include "choose.h"

#include "analyze/compare/builds.h"

struct diff_side {
	const struct pp_code_profile *profile;
	struct pp_lister *lister;
	size_t event;
};

/* A line or an instruction in each build, by its index there; or PP_UNMATCHED. */
struct diff_row {
	size_t in[PP_SIDES];
};

struct diff_rows {
	PP_VEC(struct diff_row) list;
};

struct function_diff {
	const struct pp_hot_function *function[PP_SIDES]; /* NULL where it did not run */
	struct pp_listing listing[PP_SIDES];              /* and then empty */
	struct diff_rows lines, insns;
};

struct diff {
	struct diff_side sides[PP_SIDES];
	const struct report *report; /* the new build's */
	PP_VEC(struct function_diff) functions;
};

/* Chooses the event and the functions, and matches their rows. Problems go to `failures`. */
void diff_make(struct diff *diff, const struct choice *choice, struct pp_notes *notes,
	       struct messages *failures);
void diff_free(struct diff *diff);

void diff_write_text(struct pp_buf *out, const struct diff *diff);
void diff_write_ndjson(struct pp_buf *out, const struct diff *diff);

static inline uint64_t diff_function_cost(const struct diff *diff, const struct function_diff *pair,
					  enum pp_side side)
{
	return pair->function[side] ? pair->function[side]->costs[diff->sides[side].event].period
				    : 0;
}

/* NULL if it did not run there. */
static inline const char *diff_function_name(const struct diff *diff,
					     const struct function_diff *pair, enum pp_side side)
{
	return pair->function[side] ? pp_string(&diff->sides[side].profile->defs,
						pair->function[side]->symbol.name)
				    : NULL;
}
