/* What a thread has done lately, for its records: its call stack and its last branches. */
#pragma once

#include "trace/inside.h"

extern const struct pp_column_spec pp_instructions_column;

struct pp_last_branch {
	pp_id from, to;
	uint32_t info; /* PP_BRANCH_INFO_* */
};

/* How far a thread has got through an emulated PTWRITE (pt/emulated.h). */
struct pp_emulated_ptwrite {
	uint64_t start, next; /* addresses; `next` is 0 outside one */
	uint64_t operand;
	unsigned int bit_count;
};

struct pp_thread_context {
	struct pp_shadow shadow; /* first, so that it leads back here */
	int32_t tid;
	struct pp_inside_state inside;
	uint64_t idle_ticks; /* with counted time: all in which it did not run */
	size_t depth_before_transaction;
	struct pp_last_branch *branches; /* a ring */
	uint64_t branch_count, branches_sampled;
	struct pp_emulated_ptwrite emulation;
};

struct pp_thread_contexts {
	struct pp_shadow_context shadows;
	struct pp_inside *inside; /* or NULL */
	size_t births_seen;
	size_t ring_size;     /* a power of 2; 0 if branches are not kept */
	struct pp_map places; /* tid -> 1 + index in `all` */
	PP_VEC(struct pp_thread_context *) all;
	struct pp_map shortened; /* stack, depth -> stack */
};

/* `contexts` arrives zeroed. `ended` and `context` are as in struct pp_shadow_context. */
void pp_thread_contexts_init(struct pp_thread_contexts *contexts, const struct pp_trace_host *host,
			     struct pp_image *image, pp_call_ended *ended, void *context);
void pp_thread_contexts_free(struct pp_thread_contexts *contexts);
void pp_thread_contexts_carry(struct pp_thread_contexts *contexts, struct pp_importer *carry);

/* Up to `time`: a forked process gets its parent's frames, and a new program loses the old one's.
 */
void pp_thread_contexts_catch_up(struct pp_thread_contexts *contexts,
				 const struct pp_sideband *sideband, uint64_t time);

/* Ends the calls that are still open, and says so if many stacks were cut. */
void pp_thread_contexts_finish(struct pp_thread_contexts *contexts, struct pp_notes *notes);

/* The CPU tells apart the idle threads, and those of which nothing is known. */
struct pp_thread_context *pp_thread_context_of(struct pp_thread_contexts *contexts, int32_t tid,
					       uint32_t cpu);

static inline void pp_thread_context_add_branch(const struct pp_thread_contexts *contexts,
						struct pp_thread_context *context,
						struct pp_last_branch branch)
{
	context->branches[context->branch_count++ & (contexts->ring_size - 1)] = branch;
}

/* The PP_BRANCH_* of the record of a call. */
static inline uint32_t pp_call_flags(const struct pp_shadow_frame *frame, bool whole)
{
	return PP_BRANCH | (pp_frame_is_jump(frame) ? 0 : PP_BRANCH_CALL) |
	       (frame->type == PP_FRAME_INTERRUPTED ? PP_BRANCH_INTERRUPT : 0) |
	       (whole ? 0 : PP_BRANCH_TRACE_END);
}

/* These fill in the batch's last row. The depth of a call chain counts the row's own location. */
void pp_attach_stack(struct pp_thread_contexts *contexts, const struct pp_thread_context *context,
		     uint32_t depth, struct pp_batch *batch);
void pp_attach_branches(const struct pp_thread_contexts *contexts,
			const struct pp_thread_context *context, uint64_t limit,
			struct pp_batch *batch);
