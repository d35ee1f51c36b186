/*
 * Tells a wait for a lock from a wait for work where futex(2) does not: read-write locks, Rust's
 * mutexes, Java's monitors and Python's GIL all wait as a condition does. It goes by the names of
 * the innermost functions.
 */
#pragma once

#include "base/map.h"
#include "code/elf/binaries.h"
#include "stream/history/range.h"

/* All zero is empty. */
struct pp_lock_functions {
	PP_VEC(struct pp_lock_ranges) binaries; /* by their indices */
	struct pp_map verdicts;                 /* by stack; plus 1 */
};

struct pp_lock_ranges {
	bool read;
	PP_VEC(struct pp_range) list; /* of virtual addresses */
};

void pp_lock_functions_free(struct pp_lock_functions *functions);

/* Call when the definitions are dropped. */
void pp_lock_functions_forget(struct pp_lock_functions *functions);

/* Whether a stack, which has its innermost frame, is that of a thread that takes a lock. */
bool pp_lock_functions_in(struct pp_lock_functions *functions, struct pp_binaries *binaries,
			  const struct pp_defs *defs, pp_id stack);
