/* The code objects that the walker has sent, and the locations of interpreted frames. */
#pragma once

#include "base/map.h"
#include "stream/defs.h"

#include <linux/types.h>

#include "record/stacks/shared.h"

/* All zero is empty. */
struct pp_codes {
	struct pp_code_generation {
		struct pp_map tokens;        /* -> an id in `descriptions` */
		struct pp_pool descriptions; /* first line, name, file and table of lines */
	} young, old;
	struct pp_map locations; /* token, offset -> 1 + id */
	struct pp_buf scratch;
};

void pp_codes_free(struct pp_codes *codes);

/* `code` is followed by its lines. */
void pp_codes_add(struct pp_codes *codes, const struct pp_walk_code *code);

/* When they are many, drops the old ones. If it has, the walker must be told to send all anew. */
bool pp_codes_age(struct pp_codes *codes);

/* A location that has its name already; 0 for a frame that is not to be shown. */
pp_id pp_codes_locate(struct pp_codes *codes, struct pp_defs *defs, struct pp_walk_frame frame);

void pp_codes_forget_ids(struct pp_codes *codes);
