#include "trace/shadow.h"

#include <assert.h>

enum {
	DEPTH_MAX = PP_STACK_DEPTH_MAX / 2,
	GAPS_MAX = 8,
	TAIL_CALLS_MAX = 16, /* in a row; an interpreter may make nothing else */
	SYSCALL_SIZE = 2,    /* one that is restarted resumes this much earlier */
	ENDBR_SIZE = 4,
	THUNK_LENGTH_MAX = 3,
	LAZY_STUB_LENGTH_MAX = 6,
};

enum binding {
	BOUND,
	IN_LAZY_STUB,
	IN_RESOLVER,
};

static struct pp_shadow_frame *top_of(struct pp_shadow *shadow)
{
	assert(shadow->frames.items || !shadow->frames.count);
	return shadow->frames.count ? &shadow->frames.items[shadow->frames.count - 1] : NULL;
}

static bool is_call(const struct pp_shadow_frame *frame)
{
	return frame && frame->type <= PP_FRAME_JUMPED_TO;
}

void pp_shadow_unwind(struct pp_shadow_context *context, struct pp_shadow *shadow, size_t depth,
		      bool whole)
{
	while (shadow->frames.count > depth) {
		const struct pp_shadow_frame *frame = &shadow->frames.items[--shadow->frames.count];

		if (frame->type == PP_FRAME_GAP) {
			shadow->gaps--;
			whole = false;
		} else if (context->ended && frame->entry) {
			context->ended(context->context, shadow, frame, whole);
		}
	}
}

static void push(struct pp_shadow *shadow, enum pp_frame_type type, pp_id stack,
		 uint64_t resumes_at, pp_id entry)
{
	PP_VEC_PUSH(&shadow->frames,
		    (struct pp_shadow_frame){ resumes_at, shadow->time, shadow->instructions, stack,
					      entry, (uint8_t)type });
}

void pp_shadow_gap(struct pp_shadow_context *context, struct pp_shadow *shadow)
{
	const struct pp_shadow_frame *top = top_of(shadow);
	const pp_id root =
		pp_add_location(context->defs, (struct pp_location){ .role = PP_ROLE_TRUNCATED });

	if (top && top->type == PP_FRAME_GAP)
		return;
	while (shadow->gaps == GAPS_MAX)
		pp_shadow_unwind(context, shadow, shadow->frames.count - 1, false);
	push(shadow, PP_FRAME_GAP, pp_add_stack(context->defs, (struct pp_stack){ 0, root }), 0, 0);
	shadow->gaps++;
}

static void limit_depth(struct pp_shadow_context *context, struct pp_shadow *shadow)
{
	if (shadow->frames.count < DEPTH_MAX)
		return;
	pp_shadow_unwind(context, shadow, 0, false);
	pp_shadow_gap(context, shadow);
}

static const struct pp_shadow_memo *find_memo(struct pp_shadow_context *context, pp_id below,
					      struct pp_insn call)
{
	if (!context->memos.count)
		PP_VEC_EXTEND(&context->memos, PP_SHADOW_MEMO_SLOTS);

	struct pp_shadow_memo *memo =
		&context->memos.items[((below * 31 + call.location) * 0x9e3779b1u >> 16) %
				      PP_SHADOW_MEMO_SLOTS];

	if (memo->below != below || memo->call != call.location) {
		const struct pp_location at = pp_location(context->defs, call.location);
		const struct pp_location after = { at.address + call.size, at.mapping, at.cpumode,
						   PP_ROLE_RETURN };

		*memo = (struct pp_shadow_memo){
			below, call.location,
			pp_add_stack(
				context->defs,
				(struct pp_stack){ below, pp_add_location(context->defs, after) }),
			after.address
		};
	}
	return memo;
}

static void enter(struct pp_shadow_context *context, struct pp_shadow *shadow,
		  enum pp_frame_type type, struct pp_insn call, pp_id entry)
{
	limit_depth(context, shadow);

	const struct pp_shadow_memo *memo = find_memo(context, pp_shadow_stack(shadow), call);

	/* A call to the next instruction only reads the IP. */
	if (call.kind != PP_INSN_CALL ||
	    pp_location(context->defs, entry).address != memo->resumes_at)
		push(shadow, type, memo->stack, memo->resumes_at, entry);
}

void pp_shadow_interrupt(struct pp_shadow_context *context, struct pp_shadow *shadow,
			 pp_id location)
{
	limit_depth(context, shadow);
	push(shadow, PP_FRAME_INTERRUPTED,
	     pp_add_stack(context->defs, (struct pp_stack){ pp_shadow_stack(shadow), location }),
	     pp_location(context->defs, location).address, 0);
}

static bool return_to(struct pp_shadow_context *context, struct pp_shadow *shadow, pp_id location,
		      bool may_restart)
{
	const uint64_t address = pp_location(context->defs, location).address;

	for (size_t i = shadow->frames.count; address && i-- > 0;) {
		const struct pp_shadow_frame *frame = &shadow->frames.items[i];

		if (frame->resumes_at == address ||
		    (may_restart && frame->type == PP_FRAME_INTERRUPTED &&
		     frame->resumes_at == address + SYSCALL_SIZE)) {
			pp_shadow_unwind(context, shadow, i, true);
			return true;
		}
	}
	return false;
}

void pp_shadow_resume(struct pp_shadow_context *context, struct pp_shadow *shadow, pp_id location)
{
	const struct pp_location target = pp_location(context->defs, location);

	if (return_to(context, shadow, location, true) || target.cpumode != PP_CPUMODE_USER)
		return;
	/* A signal's handler, which runs on top of the user's code and not the kernel's. */
	while (top_of(shadow) && top_of(shadow)->resumes_at >> 63)
		pp_shadow_unwind(context, shadow, shadow->frames.count - 1, true);
}

/* longjmp and exceptions land in the middle of a function that has a call outstanding. */
static bool unwind_to_function(struct pp_shadow_context *context, struct pp_shadow *shadow,
			       struct pp_function function)
{
	for (size_t i = shadow->frames.count; function.id && !function.is_entry && i-- > 0;) {
		const struct pp_shadow_frame *frame = &shadow->frames.items[i];

		if (frame->resumes_at &&
		    pp_function_at(context->functions,
				   pp_stack(context->defs, frame->stack).location)
				    .id == function.id) {
			pp_shadow_unwind(context, shadow, i, true);
			return true;
		}
	}
	return false;
}

static void tail_call(struct pp_shadow_context *context, struct pp_shadow *shadow, pp_id to)
{
	size_t count = 0;

	while (count < shadow->frames.count &&
	       shadow->frames.items[shadow->frames.count - 1 - count].type == PP_FRAME_JUMPED_TO)
		count++;
	if (count == TAIL_CALLS_MAX)
		pp_shadow_unwind(context, shadow, shadow->frames.count - 1, true);
	push(shadow, PP_FRAME_JUMPED_TO, pp_shadow_stack(shadow), 0, to);
}

static void jump(struct pp_shadow_context *context, struct pp_shadow *shadow, pp_id from, pp_id to,
		 bool indirect)
{
	const struct pp_function function = pp_function_at(context->functions, to);

	if (function.id == pp_function_at(context->functions, from).id)
		return;
	if (function.is_entry && context->ended)
		tail_call(context, shadow, to);
	else if (indirect)
		unwind_to_function(context, shadow, function);
}

/* A call through a PLT stub is one of the function that the stub, or the resolver, jumps to. */
static bool pass_stub(struct pp_shadow_context *context, struct pp_shadow *shadow,
		      struct pp_path path, pp_id to)
{
	struct pp_shadow_frame *top = top_of(shadow);

	if (!context->ended || !is_call(top))
		return false;

	const uint64_t length = shadow->instructions - top->instructions;

	if (length == path.length &&
	    (length == 1 || (length == 2 && path.insns[0].size == ENDBR_SIZE &&
			     !pp_function_at(context->functions, top->entry).is_entry))) {
		const bool nearby = pp_location(context->defs, to).mapping ==
				    pp_location(context->defs, top->entry).mapping;

		top->binding = nearby && !pp_function_at(context->functions, to).is_entry
				       ? IN_LAZY_STUB
				       : BOUND;
	} else if (top->binding == IN_LAZY_STUB && length <= LAZY_STUB_LENGTH_MAX) {
		top->binding = IN_RESOLVER;
	} else {
		const bool resolved = top->binding == IN_RESOLVER;

		top->binding = BOUND;
		if (!resolved)
			return false;
	}
	top->entry = to;
	return true;
}

/* A return to somewhere that no frame expects. */
static void unmatched_return(struct pp_shadow_context *context, struct pp_shadow *shadow,
			     pp_id from, pp_id to)
{
	struct pp_shadow_frame *top = top_of(shadow);

	if (is_call(top) && top->type == PP_FRAME_CALLED &&
	    shadow->instructions - top->instructions < THUNK_LENGTH_MAX) {
		/* A retpoline: an indirect jump made of a call and a return. */
		shadow->frames.count--;
		top = top_of(shadow);
		if (is_call(top) && shadow->instructions - top->instructions <= THUNK_LENGTH_MAX)
			top->entry = to;
		else
			jump(context, shadow, from, to, true);
		return;
	}

	size_t depth = shadow->frames.count;

	while (depth && shadow->frames.items[depth - 1].type == PP_FRAME_JUMPED_TO)
		depth--;
	/* Out of a signal's handler or the first known frame; else onto another stack. */
	if (!depth || !is_call(&shadow->frames.items[depth - 1]))
		pp_shadow_unwind(context, shadow, depth, true);
	else if (!unwind_to_function(context, shadow, pp_function_at(context->functions, to)))
		pp_shadow_gap(context, shadow);
}

/* A return to where the trace does not say. */
static void leave(struct pp_shadow_context *context, struct pp_shadow *shadow)
{
	for (bool done = false; !done && is_call(top_of(shadow));) {
		done = top_of(shadow)->type == PP_FRAME_CALLED;
		pp_shadow_unwind(context, shadow, shadow->frames.count - 1, true);
	}
}

void pp_shadow_run(struct pp_shadow_context *context, struct pp_shadow *shadow, struct pp_path path,
		   pp_id to)
{
	const struct pp_insn last = path.insns[path.length - 1];
	struct pp_shadow_frame *top = top_of(shadow);

	if (top && top->type == PP_FRAME_INTERRUPTED && !top->entry)
		top->entry = path.insns[0].location;
	shadow->instructions += path.length;
	switch (last.kind) {
	case PP_INSN_CALL:
	case PP_INSN_INDIRECT_CALL:
	case PP_INSN_FAR_CALL:
		enter(context, shadow, PP_FRAME_CALLED, last, to);
		break;
	case PP_INSN_SYSCALL:
	case PP_INSN_INTERRUPT:
		enter(context, shadow, PP_FRAME_INTERRUPTED, last, 0);
		break;
	case PP_INSN_RETURN:
	case PP_INSN_FAR_RETURN:
		if (!to)
			leave(context, shadow);
		else if (!return_to(context, shadow, to, false))
			unmatched_return(context, shadow, last.location, to);
		break;
	case PP_INSN_SYSRET:
	case PP_INSN_IRET:
		pp_shadow_resume(context, shadow, to);
		break;
	case PP_INSN_INDIRECT_JUMP:
		if (to && !pass_stub(context, shadow, path, to))
			jump(context, shadow, last.location, to, true);
		break;
	case PP_INSN_JUMP:
		if (context->ended && !(top && top->binding))
			jump(context, shadow, last.location, to, false);
		break;
	default:
		break;
	}
}

void pp_shadow_carry(struct pp_shadow *shadow, struct pp_importer *carry)
{
	shadow->thread = pp_import(carry, PP_THREAD, shadow->thread);
	for (size_t i = 0; i < shadow->frames.count; i++) {
		struct pp_shadow_frame *frame = &shadow->frames.items[i];

		frame->stack = pp_import(carry, PP_STACK, frame->stack);
		frame->entry = pp_import(carry, PP_LOCATION, frame->entry);
	}
}
