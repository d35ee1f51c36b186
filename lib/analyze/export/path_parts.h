/* Cuts paths into the parts that lie in one function, inlined or not. All zero is empty. */
#pragma once

#include "base/map.h"
#include "stream/defs.h"

struct pp_path_part {
	pp_id place;     /* the same for all parts of the function */
	uint32_t length; /* 0 after a path's last part */
};

struct pp_path_parts {
	PP_VEC(uint32_t) by_path; /* 1 + the index of its first part */
	PP_VEC(struct pp_path_part) list;
	struct pp_map places;
};

void pp_path_parts_free(struct pp_path_parts *parts);

/* The result lasts until the next call. */
const struct pp_path_part *pp_path_parts_of(struct pp_path_parts *parts, const struct pp_defs *defs,
					    pp_id path);
