/* Other ways to see waits: without the idle ones, or under another of their stacks. */
#pragma once

#include "base/map.h"
#include "stream/batch.h"

enum pp_wait_stack {
	PP_WAIT_STACK_USER,
	PP_WAIT_STACK_KERNEL, /* the kernel's frames, called from the user's */
	PP_WAIT_STACK_WAKER,  /* for a wait that had one */
};

/* Set the first two members, and leave the rest zero. */
struct pp_wait_view {
	bool no_idle;
	enum pp_wait_stack stack;
	struct pp_map joined;
};

/* Changes a batch of records that was built row by row. */
void pp_wait_view_apply(struct pp_wait_view *view, struct pp_defs *defs, struct pp_batch *batch);

/* Call when the definitions are dropped. */
void pp_wait_view_forget(struct pp_wait_view *view);
