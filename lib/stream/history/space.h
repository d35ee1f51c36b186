/* One process's address space over time. All zero is empty. */
#pragma once

#include "stream/history/range.h"
#include "stream/import.h"

/* The part of a mapping that no later one covers. */
struct pp_region {
	uint64_t start, end;
	uint64_t since;
	pp_id mapping;
};

struct pp_space {
	/*
	 * The live regions are in two trees, whose nodes are shared with other spaces. So a child
	 * that adds a mapping copies nothing of its parent's.
	 */
	struct pp_region_tree *inherited, *own;
	uint64_t began;                        /* no live region is older here */
	PP_VEC(struct pp_former_regions) past; /* in the order of their ends */
};

void pp_space_free(struct pp_space *space);

/* From region.since on, the range holds region.mapping; nothing, if that is 0. */
void pp_space_replace(struct pp_space *space, struct pp_region region, bool keep_past);

/* Gives an empty space the present mappings of another, from `time` on. That costs nothing. */
void pp_space_inherit(struct pp_space *space, const struct pp_space *parent, uint64_t time);

pp_id pp_space_find(const struct pp_space *space, uint64_t address, uint64_t time);

/* Also narrows `same` to addresses that would all give this answer. */
pp_id pp_space_find_around(const struct pp_space *space, uint64_t address, uint64_t time,
			   struct pp_range *same);

/* The first live region that ends after an address, or NULL. */
const struct pp_region *pp_space_next(const struct pp_space *space, uint64_t address);

void pp_space_forget(struct pp_space *space, uint64_t time);

/* `round` is the same for all the spaces at one reset, and grows from 1. */
void pp_space_carry(struct pp_space *space, struct pp_importer *carry, uint32_t round);

static inline bool pp_space_is_empty(const struct pp_space *space)
{
	return !space->inherited && !space->own;
}
