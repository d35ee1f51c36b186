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

enum pp_stack_change {
	PP_STACK_SAME,     /* and so is the function */
	PP_STACK_CALLED,   /* it has the frame of a plain call on top */
	PP_STACK_RETURNED, /* it has lost one such frame */
	PP_STACK_CHANGED,  /* in any way */
};

/* Takes all but plain calls and returns. */
void pp_follow_branch(struct pp_shadow_context *context, struct pp_shadow *shadow,
		      struct pp_path_ends *path, const struct pp_code_point *to);

static inline pp_id pp_path_site(struct pp_shadow_context *context, struct pp_path_ends *path)
{
	if (PP_UNLIKELY(!path->site))
		path->site = pp_shadow_site(context, path->start.location, path->end);
	return path->site;
}

/* A path ran, and led to `to`. */
static inline __attribute__((always_inline)) enum pp_stack_change
pp_follow_path(struct pp_shadow_context *context, struct pp_shadow *shadow,
	       struct pp_path_ends *path, const struct pp_code_point *to)
{
	shadow->instructions += path->length;
	if (path->last_kind <= PP_INSN_JUMP && path->start.function.id == to->function.id)
		return PP_STACK_SAME;
	if (path->last_kind == PP_INSN_RETURN && pp_shadow_pop(context, shadow, to->address))
		return PP_STACK_RETURNED;
	/* A call to the next instruction only reads the IP. */
	if (path->last_kind == PP_INSN_CALL ? to->address != path->end
					    : path->last_kind == PP_INSN_INDIRECT_CALL) {
		pp_shadow_push(context, shadow, PP_FRAME_CALLED, pp_path_site(context, path),
			       to->location, path->end);
		return PP_STACK_CALLED;
	}
	pp_follow_branch(context, shadow, path, to);
	return PP_STACK_CHANGED;
}
