/*
 * Call trees in either direction, worked out only as far as they are looked at. A branch is all the
 * nodes of a store that one line of such a tree stands for.
 */
#pragma once

#include "analyze/browse/sums.h"

struct pp_share {
	uint32_t node;
	uint64_t weight;
};

struct pp_branch {
	uint32_t function;
	uint64_t weight, self;
	struct pp_share *shares;
	size_t count;
};

/* The heaviest first, and then by name. They own their shares. */
struct pp_branches {
	PP_VEC(struct pp_branch) list;
	struct pp_share *shares;
};

void pp_branches_free(struct pp_branches *branches);

enum pp_direction {
	PP_TO_CALLEES,
	PP_TO_CALLERS,
};

/* The next level of a tree; below NULL, the outermost functions. */
struct pp_branches pp_branches_from(const struct pp_store *store, const struct pp_sums *sums,
				    const struct pp_branch *branch, enum pp_direction direction);

/* Whether that would give any. */
bool pp_branch_goes_on(const struct pp_store *store, const struct pp_branch *branch,
		       enum pp_direction direction);

/* The one branch of a function, or none: all its cost, or only what it spends itself. */
struct pp_branches pp_branch_of(const struct pp_store *store, const struct pp_sums *sums,
				uint32_t function, bool inclusive);

/* The functions next to one, without shares. As in histo --function, each counts once in a stack.
 */
struct pp_branches pp_neighbours_of(const struct pp_store *store, const struct pp_sums *sums,
				    uint32_t function, enum pp_direction direction);
