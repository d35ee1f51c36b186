#include "trace/shadow.h"

enum {
	DEPTH_MAX = PP_STACK_DEPTH_MAX / 2,
	GAPS_MAX = 8,
	SYSCALL_SIZE = 2, /* one that is restarted resumes this much earlier */
	MEMO_BITS = 16,
};

void pp_shadow_context_forget(struct pp_shadow_context *context)
{
	free(context->memos);
	context->memos = NULL;
	pp_map_free(&context->sites);
}

pp_id pp_shadow_site(struct pp_shadow_context *context, pp_id near, uint64_t address)
{
	const struct pp_location at = pp_location(context->defs, near);
	uint64_t *site =
		pp_map_at(&context->sites, address, (uint64_t)at.cpumode << 32 | at.mapping);

	if (!*site)
		*site = pp_append_location(
			context->defs,
			(struct pp_location){ address, at.mapping, at.cpumode, PP_ROLE_RETURN });
	return (pp_id)*site;
}

/* No mapping has the id that it is kept under. */
static pp_id truncation(struct pp_shadow_context *context)
{
	uint64_t *site = pp_map_at(&context->sites, 0, UINT64_MAX);

	if (!*site)
		*site = pp_append_location(context->defs,
					   (struct pp_location){ .role = PP_ROLE_TRUNCATED });
	return (pp_id)*site;
}

static pp_id stack_on(struct pp_shadow_context *context, pp_id below, pp_id site)
{
	if (!context->memos)
		context->memos = pp_alloc(1 << MEMO_BITS, sizeof(*context->memos));

	struct pp_shadow_memo *memo =
		&context->memos[(below * 0x85ebca6bu + site) * 0x9e3779b1u >> (32 - MEMO_BITS)];

	if (memo->below != below || memo->site != site)
		*memo = (struct pp_shadow_memo){
			below, site, pp_add_stack(context->defs, (struct pp_stack){ below, site })
		};
	return memo->stack;
}

static inline void push(struct pp_shadow_context *context, struct pp_shadow *shadow,
			enum pp_frame_type type, pp_id site, pp_id entry, uint64_t resumes_at)
{
	struct pp_shadow_frame frame = { resumes_at, shadow->time,   shadow->instructions,
					 site,       .entry = entry, .type = (uint8_t)type };

	if (context->stacks == PP_SHADOW_CALLERS && pp_frame_is_jump(&frame))
		frame.stack = pp_shadow_stack(shadow);
	else if (context->stacks)
		frame.stack = stack_on(context,
				       pp_frame_is_gap(&frame) ? 0 : pp_shadow_stack(shadow), site);
	PP_VEC_PUSH(&shadow->frames, frame);
}

void pp_shadow_push(struct pp_shadow_context *context, struct pp_shadow *shadow,
		    enum pp_frame_type type, pp_id site, pp_id entry, uint64_t resumes_at)
{
	if (PP_UNLIKELY(shadow->frames.count >= DEPTH_MAX)) {
		pp_shadow_clear(context, shadow);
		pp_shadow_gap(context, shadow, PP_FRAME_GAP);
	}
	push(context, shadow, type, site, entry, resumes_at);
}

void pp_shadow_unwind(struct pp_shadow_context *context, struct pp_shadow *shadow, size_t depth,
		      bool whole)
{
	while (shadow->frames.count > depth) {
		const struct pp_shadow_frame *frame = &shadow->frames.items[--shadow->frames.count];

		if (pp_frame_is_gap(frame)) {
			if (!--shadow->gaps)
				context->cut += shadow->instructions - shadow->cut_at;
			whole = false;
		} else if (context->ended && frame->entry) {
			context->ended(context->context, shadow, frame, whole);
		}
		pp_shadow_keep(shadow, shadow->frames.count + 1);
	}
}

void pp_shadow_clear(struct pp_shadow_context *context, struct pp_shadow *shadow)
{
	pp_shadow_unwind(context, shadow, 0, false);
	pp_shadow_keep(shadow, 0);
}

void pp_shadow_gap(struct pp_shadow_context *context, struct pp_shadow *shadow,
		   enum pp_frame_type type)
{
	const struct pp_shadow_frame *top = pp_shadow_top(shadow);

	if (top && pp_frame_is_gap(top))
		return;
	while (shadow->gaps == GAPS_MAX)
		pp_shadow_unwind(context, shadow, shadow->frames.count - 1, false);
	push(context, shadow, type, truncation(context), 0, 0);
	if (!shadow->gaps++)
		shadow->cut_at = shadow->instructions;
}

static bool resumes_at(const struct pp_shadow_frame *frame, uint64_t address, bool may_restart)
{
	return frame->resumes_at == address ||
	       (may_restart && frame->type == PP_FRAME_INTERRUPTED &&
		frame->resumes_at == address + SYSCALL_SIZE);
}

/* After a switch, any frame with that address may be the one. Only the outermost is certain. */
static void return_past_switch(struct pp_shadow_context *context, struct pp_shadow *shadow,
			       size_t innermost)
{
	const uint64_t address = shadow->frames.items[innermost].resumes_at;
	size_t outermost = 0;

	while (shadow->frames.items[outermost].resumes_at != address)
		outermost++;
	pp_shadow_unwind(context, shadow, outermost + (outermost < innermost), false);
	if (outermost < innermost)
		push(context, shadow, PP_FRAME_MISSING, truncation(context), 0, 0);
}

static bool return_to(struct pp_shadow_context *context, struct pp_shadow *shadow, uint64_t address,
		      bool may_restart)
{
	bool switched = false;

	for (size_t i = shadow->frames.count; address && i-- > 0;) {
		const struct pp_shadow_frame *frame = &shadow->frames.items[i];

		switched |= frame->type == PP_FRAME_SWITCH;
		if (!resumes_at(frame, address, may_restart))
			continue;
		if (switched)
			return_past_switch(context, shadow, i);
		else
			pp_shadow_unwind(context, shadow, i, true);
		return true;
	}
	return false;
}

bool pp_shadow_return(struct pp_shadow_context *context, struct pp_shadow *shadow, uint64_t address)
{
	return return_to(context, shadow, address, false);
}

void pp_shadow_interrupt(struct pp_shadow_context *context, struct pp_shadow *shadow,
			 pp_id location, pp_id handler)
{
	pp_shadow_push(context, shadow, PP_FRAME_INTERRUPTED, location, handler,
		       pp_location(context->defs, location).address);
}

void pp_shadow_resume(struct pp_shadow_context *context, struct pp_shadow *shadow, pp_id location)
{
	const struct pp_location target = pp_location(context->defs, location);
	struct pp_shadow_frame *top;

	if (return_to(context, shadow, target.address, true))
		return;
	/* A signal's handler, which runs on top of the user's code and not the kernel's. */
	while (target.cpumode == PP_CPUMODE_USER && (top = pp_shadow_top(shadow)) &&
	       pp_location(context->defs, top->site).address >> 63)
		pp_shadow_unwind(context, shadow, shadow->frames.count - 1, true);
	top = pp_shadow_top(shadow);
	if (top && top->type == PP_FRAME_INTERRUPTED && !top->entry)
		top->entry = location;
	else if (top && top->instructions == shadow->instructions)
		top->untraced = true;
}

void pp_shadow_inherit(struct pp_shadow *child, const struct pp_shadow *parent)
{
	size_t count = parent->frames.count;

	while (count && (parent->frames.items[count - 1].resumes_at >> 63 ||
			 pp_frame_is_jump(&parent->frames.items[count - 1])))
		count--;
	if (!count || parent->frames.items[count - 1].type != PP_FRAME_INTERRUPTED)
		return;
	for (size_t i = 0; i < count; i++) {
		struct pp_shadow_frame frame = parent->frames.items[i];

		frame.entry = 0; /* the call was the parent's */
		child->gaps += pp_frame_is_gap(&frame);
		child->cut_at = child->instructions;
		PP_VEC_PUSH(&child->frames, frame);
	}
}

void pp_shadow_carry(struct pp_shadow *shadow, struct pp_importer *carry)
{
	shadow->thread = pp_import(carry, PP_THREAD, shadow->thread);
	for (size_t i = 0; i < shadow->frames.count; i++) {
		struct pp_shadow_frame *frame = &shadow->frames.items[i];

		frame->site = pp_import(carry, PP_LOCATION, frame->site);
		frame->stack = pp_import(carry, PP_STACK, frame->stack);
		frame->entry = pp_import(carry, PP_LOCATION, frame->entry);
	}
}
