/* The positions that calls have pushed, for compressed returns. All zero is empty. */
#pragma once

#include "base/compiler.h"

#include <string.h>

enum {
	PP_PT_RETURN_DEPTH = 64,  /* as in the hardware */
	PP_PT_RETURN_ROOM = 4400, /* for the fast path to push without a check, after a trim */
};

struct pp_pt_return_stack {
	uint32_t top;
	uint32_t positions[2 * PP_PT_RETURN_DEPTH + PP_PT_RETURN_ROOM]; /* from index 1 */
};

/* Drops what the hardware has forgotten, to make room. */
static inline void pp_pt_returns_trim(struct pp_pt_return_stack *stack)
{
	if (stack->top < 2 * PP_PT_RETURN_DEPTH)
		return;
	memmove(stack->positions + 1, stack->positions + 1 + stack->top - PP_PT_RETURN_DEPTH,
		PP_PT_RETURN_DEPTH * sizeof(*stack->positions));
	stack->top = PP_PT_RETURN_DEPTH;
}

static inline void pp_pt_returns_push(struct pp_pt_return_stack *stack, uint32_t position)
{
	pp_pt_returns_trim(stack);
	stack->positions[++stack->top] = position;
}

/* 0 if it is empty. */
static inline uint32_t pp_pt_returns_pop(struct pp_pt_return_stack *stack)
{
	return stack->top ? stack->positions[stack->top--] : 0;
}
