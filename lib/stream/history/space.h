/* One process's address space over time. All zero is empty. */
#pragma once

#include "stream/history/range.h"
#include "stream/import.h"

/* The part of a mapping that no later one covers. */
struct pp_region {
	uint64_t start, end;
	uint64_t since, until;
	pp_id mapping;
};

struct pp_space {
	PP_VEC(struct pp_region) live; /* sorted and disjoint */
	PP_VEC(struct pp_region) past; /* in the order of `until` */
};

void pp_space_free(struct pp_space *space);

/* From region.since on, the range holds region.mapping; nothing, if that is 0. */
void pp_space_replace(struct pp_space *space, struct pp_region region, bool keep_past);

pp_id pp_space_find(const struct pp_space *space, uint64_t address, uint64_t time);

/* Also narrows `same` to addresses that would all give this answer. */
pp_id pp_space_find_around(const struct pp_space *space, uint64_t address, uint64_t time,
			   struct pp_range *same);

void pp_space_forget(struct pp_space *space, uint64_t time);
void pp_space_carry(struct pp_space *space, struct pp_importer *carry);
