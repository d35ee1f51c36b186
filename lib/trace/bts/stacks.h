/* Call stacks and calls from BTS, whose code between two branches ran straight through. */
#pragma once

#include "code/x86/insn.h"
#include "trace/context.h"
#include "trace/entries.h"

/* The instruction at a location; its size is 0 if it cannot be read. */
struct pp_x86_insn pp_bts_read_insn(struct pp_image *image, struct pp_location location);

struct pp_bts_branch {
	pp_id thread, from, to;
	uint32_t cpu;
	uint32_t flags;          /* PP_BRANCH_* */
	struct pp_x86_insn insn; /* at `from` */
};

struct pp_bts_stacks {
	struct pp_entry_decoder *entries;
	struct pp_image *image;
	struct pp_thread_contexts contexts;
	struct pp_map targets; /* tid, cpu -> the location that its last branch led to */
	struct pp_map runs;    /* first location, last location -> what measure_run() said */
};

/* `stacks` must not move afterwards. It borrows the other two. */
void pp_bts_stacks_init(struct pp_bts_stacks *stacks, struct pp_entry_decoder *entries,
			struct pp_image *image);
void pp_bts_stacks_deinit(struct pp_bts_stacks *stacks);
void pp_bts_stacks_carry(struct pp_bts_stacks *stacks, struct pp_importer *carry);

/* Takes the thread's next branch. With `has_row`, gives the last row the stack that led to it. */
void pp_bts_stacks_follow(struct pp_bts_stacks *stacks, const struct pp_bts_branch *branch,
			  bool has_row);
