#include "trace/follow.h"

enum {
	JUMPS_MAX = 16,         /* frames in a row that tail calls make */
	INDIRECT_JUMPS_MAX = 3, /* more are an interpreter's, from one handler to the next */
	ENDBR_SIZE = 4,
	THUNK_LENGTH_MAX = 3,
	LAZY_STUB_LENGTH_MAX = 6,
	RESTORER_LENGTH_MAX = 3,
};

enum binding {
	BOUND,
	IN_LAZY_STUB,
	IN_RESOLVER,
};

struct branch {
	struct pp_shadow_context *context;
	struct pp_shadow *shadow;
	struct pp_path_ends *path;
	const struct pp_code_point *to;
};

struct pp_code_point pp_code_point_at(struct pp_shadow_context *context, pp_id location)
{
	if (!location)
		return (struct pp_code_point){ 0 };
	return (struct pp_code_point){ pp_location(context->defs, location).address, location,
				       pp_function_at(context->functions, location) };
}

static pp_id site_of(const struct branch *branch)
{
	return pp_path_site(branch->context, branch->path);
}

static bool is_call(const struct pp_shadow_frame *frame)
{
	return frame && frame->type <= PP_FRAME_DISPATCHED && !frame->untraced;
}

/* How many frames there are without the jumps on top. */
static size_t depth_of_last_call(const struct pp_shadow *shadow)
{
	size_t depth = shadow->frames.count;

	while (depth && pp_frame_is_jump(&shadow->frames.items[depth - 1]) &&
	       !shadow->frames.items[depth - 1].untraced)
		depth--;
	return depth;
}

/* To the innermost activation of the branch's target that has at least `floor` frames below it. */
static bool unwind_to_target(const struct branch *branch, size_t floor)
{
	const uint32_t function = branch->to->function.id;

	for (size_t i = branch->shadow->frames.count; function && i-- > floor;) {
		if (pp_function_at(branch->context->functions, branch->shadow->frames.items[i].site)
			    .id == function) {
			pp_shadow_unwind(branch->context, branch->shadow, i, true);
			return true;
		}
	}
	return false;
}

/* Jumps may go on for ever, so a new one takes the place of those that it makes pointless. */
static void push_jump(const struct branch *branch, enum pp_frame_type type, pp_id entry)
{
	struct pp_shadow *shadow = branch->shadow;
	const size_t first = depth_of_last_call(shadow), count = shadow->frames.count;
	size_t depth = count - (count - first == JUMPS_MAX), indirect = 0, first_indirect = count;
	pp_id site = site_of(branch);

	for (size_t i = count; i-- > first;) {
		const struct pp_shadow_frame *frame = &shadow->frames.items[i];

		if (frame->site == site)
			depth = i;
		if (frame->type != PP_FRAME_JUMPED_TO) {
			indirect += frame->type == PP_FRAME_DISPATCHED ? INDIRECT_JUMPS_MAX : 1;
			first_indirect = i;
		}
	}
	if (type == PP_FRAME_JUMPED_INDIRECTLY && indirect >= INDIRECT_JUMPS_MAX) {
		type = PP_FRAME_DISPATCHED;
		depth = first_indirect;
	}
	if (depth < count)
		site = shadow->frames.items[depth].site;
	pp_shadow_unwind(branch->context, shadow, depth, true);
	pp_shadow_push(branch->context, shadow, type, site, entry, 0);
}

static void direct_jump(const struct branch *branch)
{
	const struct pp_function to = branch->to->function;
	const bool calls = to.is_entry || to.is_stub;

	if (calls || !unwind_to_target(branch, depth_of_last_call(branch->shadow)))
		push_jump(branch, PP_FRAME_JUMPED_TO, calls ? branch->to->location : 0);
}

/*
 * longjmp and exceptions land in a function that has a call outstanding: in its middle or, with a
 * stack pointer that was saved, anywhere.
 */
static void indirect_jump(const struct branch *branch)
{
	const struct pp_function to = branch->to->function;

	if (to.id == branch->path->start.function.id)
		return;
	if (to.is_start && to.is_entry && !branch->shadow->frames.count) {
		pp_shadow_keep(branch->shadow, 0); /* the loader is done */
		return;
	}

	const enum pp_x86_stack_load load =
		pp_function_stack_load(branch->context->functions, site_of(branch));
	const bool calls = to.is_entry || to.is_stub || !to.id;
	const bool switches = load == PP_X86_FROM_MEMORY || (load && !calls);
	const bool unwinds = switches || (!calls && !to.is_cold);

	if (unwinds && unwind_to_target(branch, 0))
		return;
	if (switches)
		pp_shadow_gap(branch->context, branch->shadow, PP_FRAME_SWITCH);
	else
		push_jump(branch, PP_FRAME_JUMPED_INDIRECTLY, calls ? branch->to->location : 0);
}

/* The top frame turns out to be a call of the branch's target. */
static void rebind(const struct branch *branch, struct pp_shadow_frame *top)
{
	top->entry = branch->to->location;
	top->counted &= top->binding == IN_LAZY_STUB;
	pp_shadow_keep(branch->shadow, branch->shadow->frames.count);
}

/* A call through a PLT stub is one of the function that the stub, or the resolver, jumps to. */
static bool pass_stub(const struct branch *branch)
{
	const struct pp_path_ends *path = branch->path;
	const struct pp_function from = path->start.function;
	struct pp_shadow_frame *top = pp_shadow_top(branch->shadow);

	if (!is_call(top))
		return false;

	const uint64_t length = branch->shadow->instructions - top->instructions;

	if (length == path->length &&
	    (from.is_stub || length == 1 ||
	     (length == 2 && path->first_size == ENDBR_SIZE && !from.is_entry))) {
		const struct pp_defs *defs = branch->context->defs;
		const bool lazy = !branch->to->function.is_entry &&
				  pp_location(defs, branch->to->location).mapping ==
					  pp_location(defs, path->start.location).mapping;

		top->binding = lazy ? IN_LAZY_STUB : BOUND;
	} else if (top->binding == IN_LAZY_STUB && length <= LAZY_STUB_LENGTH_MAX) {
		top->binding = IN_RESOLVER;
	} else {
		const bool resolved = top->binding == IN_RESOLVER;

		top->binding = BOUND;
		if (!resolved)
			return false;
	}
	rebind(branch, top);
	return true;
}

/* A retpoline is an indirect jump made of a call and a return. */
static bool pass_retpoline(const struct branch *branch)
{
	struct pp_shadow *shadow = branch->shadow;
	struct pp_shadow_frame *top = pp_shadow_top(shadow);

	if (!is_call(top) || top->type != PP_FRAME_CALLED ||
	    shadow->instructions - top->instructions >= THUNK_LENGTH_MAX)
		return false;
	top->entry = 0;
	pp_shadow_unwind(branch->context, shadow, shadow->frames.count - 1, true);
	top = pp_shadow_top(shadow);
	if (is_call(top) && shadow->instructions - top->instructions <= THUNK_LENGTH_MAX &&
	    (branch->to->function.is_entry || top->type == PP_FRAME_CALLED))
		rebind(branch, top);
	else
		indirect_jump(branch);
	return true;
}

/* A return to somewhere that no frame expects. */
static void unmatched_return(const struct branch *branch)
{
	struct pp_shadow *shadow = branch->shadow;
	const size_t depth = depth_of_last_call(shadow);

	/* Out of a signal's handler or the first known frame; else onto another stack. */
	if (!depth || !is_call(&shadow->frames.items[depth - 1])) {
		pp_shadow_unwind(branch->context, shadow, depth, true);
		pp_shadow_keep(shadow, depth);
		if (depth && !pp_frame_is_gap(&shadow->frames.items[depth - 1]))
			shadow->returned_at = shadow->instructions;
	} else if (branch->to->function.is_entry || !unwind_to_target(branch, 0)) {
		pp_shadow_gap(branch->context, shadow, PP_FRAME_GAP);
	}
}

/* A return to where the trace does not say. A signal may come before the flow is seen there. */
static void leave(const struct branch *branch)
{
	struct pp_shadow *shadow = branch->shadow;
	const size_t depth = depth_of_last_call(shadow);

	if (depth && is_call(&shadow->frames.items[depth - 1])) {
		const struct pp_shadow_frame call = shadow->frames.items[depth - 1];

		pp_shadow_unwind(branch->context, shadow, depth - 1, true);
		pp_shadow_push(branch->context, shadow, PP_FRAME_INTERRUPTED, call.site, 0,
			       call.resumes_at);
	} else {
		pp_shadow_unwind(branch->context, shadow, depth, true);
		pp_shadow_keep(shadow, depth);
	}
}

/* The one that ends a signal's handler never comes back. */
static void system_call(const struct branch *branch)
{
	const bool restores =
		branch->shadow->frames.count && branch->shadow->returned_at &&
		branch->shadow->instructions - branch->shadow->returned_at <= RESTORER_LENGTH_MAX;

	if (!restores || branch->to->location)
		pp_shadow_push(branch->context, branch->shadow, PP_FRAME_INTERRUPTED,
			       site_of(branch), branch->to->location, branch->path->end);
}

void pp_follow_branch(struct pp_shadow_context *context, struct pp_shadow *shadow,
		      struct pp_path_ends *path, const struct pp_code_point *to)
{
	const struct branch branch = { context, shadow, path, to };
	switch (path->last_kind) {
	case PP_INSN_FAR_CALL:
		pp_shadow_push(context, shadow, PP_FRAME_CALLED, site_of(&branch), to->location,
			       path->end);
		break;
	case PP_INSN_SYSCALL:
	case PP_INSN_INTERRUPT:
		system_call(&branch);
		break;
	case PP_INSN_RETURN:
	case PP_INSN_FAR_RETURN:
		if (!to->location)
			leave(&branch);
		else if (!pp_shadow_return(context, shadow, to->address) &&
			 !pass_retpoline(&branch))
			unmatched_return(&branch);
		break;
	case PP_INSN_SYSRET:
	case PP_INSN_IRET:
		pp_shadow_resume(context, shadow, to->location);
		break;
	case PP_INSN_INDIRECT_JUMP:
		if (to->location && !pass_stub(&branch))
			indirect_jump(&branch);
		break;
	case PP_INSN_PLAIN:
	case PP_INSN_CONDITIONAL:
	case PP_INSN_JUMP:
		if (to->location && !(shadow->frames.count && pp_shadow_top(shadow)->binding))
			direct_jump(&branch);
		break;
	default:
		break;
	}
}
