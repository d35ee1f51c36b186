/* Unwinds a copy of a stack frame by frame, for a recorder that may have part of it already. */
#pragma once

#include "code/unwind/rules.h"
#include "code/unwind/unwinder.h"

struct pp_resumption {
	int32_t pid;
	uint64_t time;
	struct pp_unwind_state state;
	bool returned_to, guessed; /* how its first frame was reached */
	/* Optional: the return addresses that the kernel found by the frame pointer. They serve
	 * beyond the end of the copy. */
	struct pp_list chain;
	bool chain_is_cut;
};

struct pp_resumed_frame {
	pp_id location;
	uint64_t sp;                /* 0 if it is not known */
	const struct pp_rule *rule; /* NULL unless it has led to the caller, or says that none is */
};

/* All zero is empty. */
struct pp_resumed {
	PP_VEC(struct pp_resumed_frame) frames; /* the innermost first */
	uint64_t guesses;                       /* steps by the frame pointer */
	const char *cut;                        /* why it ends early, or NULL */
};

void pp_unwinder_resume(struct pp_unwinder *unwinder, struct pp_resumption *from,
			struct pp_resumed *resumed);
