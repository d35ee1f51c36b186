/*
 * Changes how records' stacks read: hides frames, folds recursion and limits depth, in that order.
 * A record's own frame is one of them. If it goes, the innermost that is left takes its place, so
 * no cost is lost.
 */
#pragma once

#include "base/error.h"
#include "stream/reset.h"

/* Each is a glob; one for functions is as pp_name_matches() takes it. */
struct pp_frame_patterns {
	PP_VEC(char *) modules, functions;
};

/* All zero changes nothing. */
struct pp_stack_shape {
	struct pp_frame_patterns only, hidden;
	bool fold_recursion;
	uint64_t outermost, innermost; /* how many frames are kept; 0 for all */
};

void pp_stack_shape_free(struct pp_stack_shape *shape);

struct pp_reshaper;

/* NULL if the shape changes nothing. Borrows both. */
struct pp_reshaper *pp_reshaper_create(struct pp_defs *defs, const struct pp_stack_shape *shape);
void pp_reshaper_destroy(struct pp_reshaper *reshaper);

struct pp_id_holder pp_reshaper_holder(struct pp_reshaper *reshaper);

/* Changes a batch of records in place. */
void pp_reshape(struct pp_reshaper *reshaper, struct pp_batch *batch);

/* At the end: fails if it lacked the names that it needed, and notes what it left as it was. */
PP_CHECKED int pp_reshaper_verify(struct pp_reshaper *reshaper, struct pp_notes *notes,
				  struct pp_error *error);
