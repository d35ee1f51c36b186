/* The state of pp_pt_follow(), and the moves that packets make it take through the code. */
#pragma once

#include "trace/pt/clock.h"
#include "trace/pt/flow.h"
#include "trace/pt/return_stack.h"
#include "trace/pt/running.h"

enum {
	PP_PT_FAST_ROWS = 1024,    /* that the fast path adds before it looks up */
	PP_PT_FAST_STEPS_MAX = 64, /* for one packet */
};

#define PP_PT_NO_FIT "the packets do not fit the code; is this the binary that was traced?"

struct pp_pt_walker {
	struct pp_pt_cache *cache;
	struct pp_pt_code *code;
	const struct pp_pt_params *params;
	const struct pp_pt_input *input;
	struct pp_pt_result *result;

	struct pp_pt_reader reader;
	const uint8_t *packet; /* the one being handled */
	uint64_t last_ip;
	struct pp_pt_clock clock;
	uint32_t flags; /* PP_BRANCH_IN_TX and PP_BRANCH_INTR_DISABLE */

	struct pp_pt_running running;
	struct pp_pt_view view;
	uint64_t view_until; /* a TSC */
	struct pp_pt_mode mode;
	uint32_t context; /* the view and the mode, for the cache */

	uint32_t position; /* 0 while it is not known */
	bool awaiting_tip; /* a branch has left; a TIP tells where to */
	uint64_t deferred; /* TNT bits that come after that TIP */
	struct pp_pt_return_stack returns;
	/* PIP packets, each of a load of CR3 that the flow has yet to pass, while it has this many
	 * rows. */
	size_t pips, pip_rows;
};

/* Adds an event at the present place and time. It lasts until the next one. */
struct pp_pt_event *pp_pt_add_event(struct pp_pt_walker *walker, enum pp_pt_event_type type);

uint32_t pp_pt_find_position(struct pp_pt_walker *walker, uint64_t address);

/* The position that the same address has in the present view; 0 for 0. */
uint32_t pp_pt_find_anew(struct pp_pt_walker *walker, uint32_t position);

static inline uint32_t pp_pt_position_of(struct pp_pt_walker *walker, uint64_t address)
{
	const struct pp_pt_target *slot =
		pp_pt_target_slot(walker->cache, address, walker->context);

	return PP_LIKELY(slot->address == address && slot->context == walker->context)
		       ? slot->position
		       : pp_pt_find_position(walker, address);
}

static inline pp_id pp_pt_location_of(struct pp_pt_walker *walker, uint64_t address)
{
	return pp_pt_at(walker->code, pp_pt_position_of(walker, address))->location;
}

/* Puts the clock in the last tick or, if that has rows, in the next. Returns which. */
static inline struct pp_pt_tick *pp_pt_set_tick(struct pp_pt_tick *last, uint32_t row,
						const struct pp_pt_clock *clock)
{
	last += last->row != row;
	*last = (struct pp_pt_tick){ row, (uint32_t)clock->cycles, clock->tsc };
	return last;
}

/* Gives the rows from here on the present time. */
void pp_pt_read_clock(struct pp_pt_walker *walker);

/* Call it after changing the view or the mode: the same addresses may now mean other code. */
void pp_pt_relocate(struct pp_pt_walker *walker);

void pp_pt_forget_flow(struct pp_pt_walker *walker);

/* Reports an error, unless nothing has been decoded since the same one, and forgets the flow. */
void pp_pt_lose_flow(struct pp_pt_walker *walker, enum pp_pt_error error, const char *reason);

/* The rest need a position. */

/* Runs until the bits are used, or a branch needs a TIP. */
void pp_pt_run_bits(struct pp_pt_walker *walker, uint64_t bits);

/*
 * With up to six bits, runs until they are used; without, until a branch needs a TIP. The packet
 * found the result with `rows` rows, and the flow at `start`.
 */
void pp_pt_run_on(struct pp_pt_walker *walker, unsigned int bits, size_t rows, uint32_t start);

/* Runs to the next branch that needs a TIP. */
void pp_pt_run_to_branch(struct pp_pt_walker *walker);

/* Runs to a stop that no packet precedes. If there is none, false, and no row is added. */
PP_CHECKED bool pp_pt_run_to(struct pp_pt_walker *walker, enum pp_pt_stop stop, uint64_t address);

/* Runs through the instruction that turned tracing off; `target` is NULL if it is not known. */
void pp_pt_run_out(struct pp_pt_walker *walker, const uint64_t *target);

/* Takes the commonest packets for as long as nothing unusual happens, and begins none at `end`. */
void pp_pt_run_fast(struct pp_pt_walker *walker, const uint8_t *end);
