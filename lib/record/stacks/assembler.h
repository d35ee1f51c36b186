/*
 * Makes a stack of a walk: finds its frames' mappings, unwinds what came as a copy, and puts the
 * interpreted frames among the native ones.
 */
#pragma once

#include "record/stacks/walker.h"
#include "stream/item.h"

struct pp_stack_assembler;

/* Borrows all. `walker` may be NULL; otherwise it is taught what its tables lack. */
struct pp_stack_assembler *pp_stack_assembler_create(struct pp_defs *defs, struct pp_codes *codes,
						     struct pp_bpf_walker *walker);
void pp_stack_assembler_destroy(struct pp_stack_assembler *assembler);

/* Show it the header, the history, the watermarks and the resets. */
void pp_stack_assembler_feed(struct pp_stack_assembler *assembler, const struct pp_item *item);

/* What a stack is made for. */
struct pp_stack_owner {
	int32_t pid;
	uint64_t time;
	pp_id kernel_stack; /* goes inside it */
	bool has_own_frame; /* so the innermost is left out */
};

/* `walk` is NULL if it was lost. Stacks that end early are counted in `notes`. */
pp_id pp_stack_assemble(struct pp_stack_assembler *assembler, const struct pp_pending_walk *walk,
			const struct pp_stack_owner *owner, struct pp_notes *notes);
