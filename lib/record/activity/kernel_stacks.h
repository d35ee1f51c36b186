/* Turns the kernel's frames into a stack, and reads from their names what a thread was doing. */
#pragma once

#include "analyze/spans/span.h"
#include "base/map.h"
#include "code/symbols/table.h"

enum pp_kernel_trait {
	PP_TRAIT_FUTEX = 1,
	PP_TRAIT_AWAITS_WORK = 2, /* it waits for any event, or for a connection */
	PP_TRAIT_INTERRUPT = 4,   /* the thread was merely interrupted; its own frames are cut */
	PP_TRAIT_TIMER = 8,
	PP_TRAIT_SIGNAL = 16,
	PP_TRAIT_KERNEL_THREAD = 32,
	PP_TRAIT_LOADING = 64,  /* a new program: the thread's registers are still the old one's */
	PP_TRAIT_TRACING = 128, /* only of a frame: it is left out */
};

struct pp_kernel_stack {
	pp_id stack;  /* with the innermost frame */
	uint8_t kind; /* enum pp_wait_kind: what the code has to do with */
	uint8_t traits;
};

/* Set the first two members, and leave the rest zero. */
struct pp_kernel_stacks {
	struct pp_defs *defs;
	struct pp_history *history;

	struct pp_symbol_table symbols;
	struct pp_map addresses; /* of symbols: by the hash of the name, and the size or 0 */
	struct pp_map meanings;  /* of frames, by address */
	struct pp_map known;     /* stacks, by the hash of their frames */
	struct pp_map joined;
};

/* Without the kernel's symbols, every wait is of the kind "other". */
PP_CHECKED int pp_kernel_stacks_load(struct pp_kernel_stacks *stacks, struct pp_error *error);
void pp_kernel_stacks_deinit(struct pp_kernel_stacks *stacks);

/* Call when the definitions are dropped. */
void pp_kernel_stacks_forget(struct pp_kernel_stacks *stacks);

/* `frames` are 64-bit addresses, the innermost first. */
struct pp_kernel_stack pp_kernel_stacks_resolve(struct pp_kernel_stacks *stacks,
						struct pp_bytes frames);

/* How many of the innermost frames are the tracer's own. It varies with the kernel's build. */
size_t pp_kernel_stacks_tracing_depth(struct pp_kernel_stacks *stacks, const uint64_t *frames,
				      size_t count);

/* The one stack of a thread that went from `user` into `kernel`. Either may be 0. */
pp_id pp_kernel_stacks_join(struct pp_kernel_stacks *stacks, pp_id user, pp_id kernel);

/* Appends the frames that the text of /proc/PID/stack names. It is overwritten. */
void pp_kernel_stacks_parse(struct pp_kernel_stacks *stacks, char *text, struct pp_buf *frames);
