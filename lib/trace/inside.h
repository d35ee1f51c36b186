/* --inside and --slowest: which calls of a function are wanted. */
#pragma once

#include "trace/follow.h"

/* A call of the function that no other is around. */
struct pp_outer_call {
	int32_t tid;
	uint64_t before; /* the instructions that its thread had run, which tell it in every pass */
	uint64_t time, duration, instructions;
};

/* Set the first four members, and leave the rest zero. It outlives streams. */
struct pp_inside {
	struct pp_finder finder;
	size_t slowest;               /* 0 for all calls */
	struct pp_time_window window; /* which the slowest must overlap */
	bool ranking; /* this pass over the trace only finds the slowest, and wants nothing */

	uint64_t calls; /* in this pass */
	PP_VEC(struct pp_outer_call) ranked;
	struct pp_map chosen; /* tid, before */
};

/* One thread's part. All zero is outside. */
struct pp_inside_state {
	bool open, wanted;
	struct pp_outer_call call;
};

void pp_inside_free(struct pp_inside *inside);

/* After the stack has changed, and before the code at `point` runs, if that is known. */
void pp_inside_update(struct pp_inside *inside, struct pp_inside_state *state,
		      struct pp_shadow *shadow, int32_t tid, const struct pp_code_point *point);

/* Ends the first pass. `ranked` then has the slowest calls, the slowest first. */
void pp_inside_choose(struct pp_inside *inside);
