/* What a branch does to a shadow stack: calls, tail calls, PLT stubs, returns and non-local exits.
 */
#pragma once

#include "trace/shadow.h"

/* All zero is a place that the trace does not tell. */
struct pp_code_point {
	uint64_t address;
	pp_id location;
	struct pp_function function;
};

/* What matters here of a path. It lies in one function, and only its last instruction may call. */
struct pp_path_ends {
	struct pp_code_point start;
	uint64_t end; /* the address after the last instruction */
	pp_id site;   /* for that address; 0 until it is needed */
	uint16_t length;
	uint8_t last_kind, first_size;
};

struct pp_code_point pp_code_point_at(struct pp_shadow_context *context, pp_id location);

void pp_follow_branch(struct pp_shadow_context *context, struct pp_shadow *shadow,
		      struct pp_path_ends *path, const struct pp_code_point *to);

/* A path ran, and led to `to`. False if that has left the stack and the function as they were. */
static inline bool pp_follow_path(struct pp_shadow_context *context, struct pp_shadow *shadow,
				  struct pp_path_ends *path, const struct pp_code_point *to)
{
	shadow->instructions += path->length;
	if (path->last_kind <= PP_INSN_JUMP && path->start.function.id == to->function.id)
		return false;
	pp_follow_branch(context, shadow, path, to);
	return true;
}
