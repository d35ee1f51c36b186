/*
 * A thread's call stack, kept up from its branches.
 *
 * Calls and returns do not always pair up, so a return goes to whichever frame has its target, and
 * a jump into the middle of a caller unwinds to that caller. Where the flow is lost the frames are
 * hidden, not dropped: a later return to one of them shows that the rest are still good.
 */
#pragma once

#include "trace/functions.h"

enum pp_frame_type {
	PP_FRAME_CALLED,
	PP_FRAME_JUMPED_TO,   /* a tail call: it has the stack of the frame below */
	PP_FRAME_INTERRUPTED, /* a system call, an interrupt or a signal */
	PP_FRAME_GAP,
};

struct pp_shadow_frame {
	uint64_t resumes_at;
	uint64_t time, instructions; /* the thread's, when it began */
	pp_id stack;                 /* while it is on top */
	pp_id entry;                 /* where its code began; 0 if none is known to have run */
	uint8_t type;
	uint8_t binding; /* how far a PLT stub has got with finding its function */
};

/* All zero is empty. */
struct pp_shadow {
	PP_VEC(struct pp_shadow_frame) frames;
	uint64_t time, instructions; /* the caller keeps the time */
	size_t gaps;
	pp_id thread;
};

enum {
	PP_SHADOW_MEMO_SLOTS = 1 << 14
};

/* The frame that a call made on a stack before. */
struct pp_shadow_memo {
	pp_id below, call, stack;
	uint64_t resumes_at;
};

/* What the threads share. */
struct pp_shadow_context {
	struct pp_defs *defs;
	struct pp_functions *functions;
	PP_VEC(struct pp_shadow_memo) memos; /* empty it when the definitions are dropped */
	/* Told of each frame that ends, unless it is NULL. `whole` is false if its end was not
	 * seen. */
	void (*ended)(void *context, const struct pp_shadow *shadow,
		      const struct pp_shadow_frame *frame, bool whole);
	void *context;
};

static inline pp_id pp_shadow_stack(const struct pp_shadow *shadow)
{
	return shadow->frames.count ? shadow->frames.items[shadow->frames.count - 1].stack : 0;
}

/* A path ran, in which only the last instruction may call, and led to `to`, if that is not 0. */
void pp_shadow_run(struct pp_shadow_context *context, struct pp_shadow *shadow, struct pp_path path,
		   pp_id to);

/* Unless frames' ends are wanted, a path that ends with any other kind need only be counted. */
static inline bool pp_shadow_follows(enum pp_insn_kind kind)
{
	return kind > PP_INSN_JUMP;
}

/* An interrupt came before the instruction at `location`. */
void pp_shadow_interrupt(struct pp_shadow_context *context, struct pp_shadow *shadow,
			 pp_id location);

/* The flow comes back from code that was not traced. */
void pp_shadow_resume(struct pp_shadow_context *context, struct pp_shadow *shadow, pp_id location);

/* Some of the flow is unknown. */
void pp_shadow_gap(struct pp_shadow_context *context, struct pp_shadow *shadow);

/* Ends all but the first `depth` frames. */
void pp_shadow_unwind(struct pp_shadow_context *context, struct pp_shadow *shadow, size_t depth,
		      bool whole);

void pp_shadow_carry(struct pp_shadow *shadow, struct pp_importer *carry);
