/*
 * A thread's call stack, kept up from its branches (follow.h).
 *
 * Calls and returns do not always pair up, so a return goes to whichever frame has its target, and
 * a jump into the middle of a caller unwinds to that caller. Where the flow is lost the frames are
 * hidden, not dropped: a later return to one of them shows that the rest are still good.
 *
 * An activation is one run of a function: one for each frame, and one below them all.
 */
#pragma once

#include "trace/functions.h"

enum pp_frame_type {
	PP_FRAME_CALLED,
	PP_FRAME_JUMPED_TO,         /* a tail call, or a jump to a cold part */
	PP_FRAME_JUMPED_INDIRECTLY, /* likewise */
	PP_FRAME_DISPATCHED,        /* the latest of many of those, as in an interpreter */
	PP_FRAME_INTERRUPTED,       /* a system call, an interrupt or a signal */
	PP_FRAME_MISSING,           /* stands for any number of frames */
	PP_FRAME_GAP,               /* hides those below */
	PP_FRAME_SWITCH,            /* the same, after a jump to an unknown place in the stack */
};

struct pp_shadow_frame {
	uint64_t resumes_at;
	uint64_t time, instructions; /* the thread's, when it began */
	pp_id site;                  /* the location that it adds to the stack */
	pp_id stack;                 /* while it is on top */
	pp_id entry; /* where its code began; 0 if none is known to have been called */
	uint8_t type;
	uint8_t binding; /* how far a PLT stub has got with finding its function */
	bool counted;    /* by the call graph */
	bool untraced;   /* its own code is, so what runs on it was called from there */
};

/* All zero is empty. */
struct pp_shadow {
	PP_VEC(struct pp_shadow_frame) frames;
	uint64_t time, instructions; /* the caller keeps the time */
	uint64_t returned_at;        /* the instructions when a signal's handler last did */
	size_t gaps;
	uint64_t cut_at; /* the instructions when the first of those came */
	/* A reader of the stack sets these to a number of activations. When one of those ends ...
	 */
	size_t kept;    /* ... this falls to the number that remain */
	size_t watched; /* ... and this to 0 */
	pp_id thread;
};

/* The stack that a call made on another before. */
struct pp_shadow_memo {
	pp_id below, site, stack;
};

enum pp_shadow_stacks {
	PP_SHADOW_NO_STACKS,
	PP_SHADOW_CALLERS, /* as perf gives them: a tail call has the stack of the frame below */
	PP_SHADOW_TAIL_CALLERS,
};

/* `whole` is false if the end was not seen. */
typedef void pp_call_ended(void *context, const struct pp_shadow *shadow,
			   const struct pp_shadow_frame *frame, bool whole);

/* What the threads share. */
struct pp_shadow_context {
	struct pp_defs *defs;
	struct pp_functions *functions;
	enum pp_shadow_stacks stacks;
	pp_call_ended *ended; /* or NULL */
	void *context;

	struct pp_shadow_memo *memos;
	uint64_t cut;        /* instructions that ran on top of gaps which have since ended */
	struct pp_map sites; /* address, mapping -> location */
};

/* The definitions are being dropped, or the context is. */
void pp_shadow_context_forget(struct pp_shadow_context *context);

static inline struct pp_shadow_frame *pp_shadow_top(const struct pp_shadow *shadow)
{
	return shadow->frames.count ? &shadow->frames.items[shadow->frames.count - 1] : NULL;
}

static inline pp_id pp_shadow_stack(const struct pp_shadow *shadow)
{
	return shadow->frames.count ? shadow->frames.items[shadow->frames.count - 1].stack : 0;
}

static inline bool pp_frame_is_jump(const struct pp_shadow_frame *frame)
{
	return frame->type >= PP_FRAME_JUMPED_TO && frame->type <= PP_FRAME_DISPATCHED;
}

static inline bool pp_frame_is_gap(const struct pp_shadow_frame *frame)
{
	return frame->type >= PP_FRAME_GAP;
}

/* The site of the branch that ends at `address`, in the mapping of `near`. */
pp_id pp_shadow_site(struct pp_shadow_context *context, pp_id near, uint64_t address);

/* Adds a frame, from its type, site, entry and where it resumes. */
void pp_shadow_push(struct pp_shadow_context *context, struct pp_shadow *shadow,
		    enum pp_frame_type type, pp_id site, pp_id entry, uint64_t resumes_at);

/* Says that all but the first `count` activations have ended, though their frames may stay. */
static inline void pp_shadow_keep(struct pp_shadow *shadow, size_t count)
{
	shadow->kept = PP_MIN(shadow->kept, count);
	if (shadow->watched > count)
		shadow->watched = 0;
}

/* Ends the top frame, if it is that of a call which returns to this address. */
static inline bool pp_shadow_pop(struct pp_shadow_context *context, struct pp_shadow *shadow,
				 uint64_t address)
{
	const struct pp_shadow_frame *top = pp_shadow_top(shadow);

	if (!top || top->resumes_at != address || top->type != PP_FRAME_CALLED)
		return false;
	shadow->frames.count--;
	if (context->ended && top->entry)
		context->ended(context->context, shadow, top, true);
	pp_shadow_keep(shadow, shadow->frames.count + 1);
	return true;
}

/* Ends all but the first `depth` frames. */
void pp_shadow_unwind(struct pp_shadow_context *context, struct pp_shadow *shadow, size_t depth,
		      bool whole);

/* Ends them all, and the activation below them. */
void pp_shadow_clear(struct pp_shadow_context *context, struct pp_shadow *shadow);

/* Some of the flow is unknown. `type` is one of the gaps. */
void pp_shadow_gap(struct pp_shadow_context *context, struct pp_shadow *shadow,
		   enum pp_frame_type type);

/* Unwinds to the frame that resumes at an address, if there is one. */
bool pp_shadow_return(struct pp_shadow_context *context, struct pp_shadow *shadow,
		      uint64_t address);

/* An interrupt came before the instruction at `location`. `handler` is 0 if it is not traced. */
void pp_shadow_interrupt(struct pp_shadow_context *context, struct pp_shadow *shadow,
			 pp_id location, pp_id handler);

/* The flow comes back from code that was not traced. */
void pp_shadow_resume(struct pp_shadow_context *context, struct pp_shadow *shadow, pp_id location);

/* Gives an empty stack the frames of a thread that is in a system call, such as fork. */
void pp_shadow_inherit(struct pp_shadow *child, const struct pp_shadow *parent);

void pp_shadow_carry(struct pp_shadow *shadow, struct pp_importer *carry);
