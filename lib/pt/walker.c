#include "pt/walker.h"

enum {
	/* Steps without using a packet, after which the code must be looping for ever. */
	IDLE_STEPS_MAX = 1 << 12,
};

struct pp_pt_event *pp_pt_add_event(struct pp_pt_walker *walker, enum pp_pt_event_type type)
{
	struct pp_pt_trail *trail = walker->trail;

	PP_VEC_PUSH(&trail->events,
		    (struct pp_pt_event){
			    .row = trail->rows.count,
			    .type = type,
			    .flags = walker->flags,
			    .cycles = (uint32_t)walker->clock.cycles,
			    .at = walker->awaiting_tip
					  ? 0
					  : pp_pt_at(walker->code, walker->position)->location,
			    .thread = walker->view.thread,
			    .tsc = walker->clock.tsc,
			    .offset = walker->stretch->offset +
				      (uint64_t)(walker->packet - walker->stretch->bytes.data),
		    });
	return &trail->events.items[trail->events.count - 1];
}

PP_COLD uint32_t pp_pt_find_position(struct pp_pt_walker *walker, uint64_t address)
{
	struct pp_pt_target *slot = pp_pt_target_slot(walker->cache, address, walker->context);

	*slot = (struct pp_pt_target){
		address, pp_pt_code_position(walker->code, &walker->view, walker->mode, address),
		walker->context
	};
	return slot->position;
}

static uint32_t find_anew(struct pp_pt_walker *walker, uint32_t position)
{
	return position ? pp_pt_position_of(walker, pp_pt_at(walker->code, position)->address) : 0;
}

static void trim_returns(struct pp_pt_walker *walker)
{
	if (walker->return_top < 2 * PP_PT_RETURN_DEPTH)
		return;
	memmove(walker->returns + 1, walker->returns + 1 + walker->return_top - PP_PT_RETURN_DEPTH,
		PP_PT_RETURN_DEPTH * sizeof(*walker->returns));
	walker->return_top = PP_PT_RETURN_DEPTH;
}

/* All of them are copied, since that costs less than a branch. Returns the new top. */
static inline uint32_t push_returns(struct pp_pt_walker *walker, uint32_t top,
				    const struct pp_pt_step *step)
{
	memcpy(walker->returns + top + 1, step->returns, sizeof(step->returns));
	return top + step->call_count;
}

void pp_pt_relocate(struct pp_pt_walker *walker)
{
	const uint32_t context = walker->view.space << 3 | (uint32_t)walker->mode.bits / 32 << 1 |
				 walker->mode.guest;

	if (context == walker->context)
		return;
	walker->context = context;
	walker->position = find_anew(walker, walker->position);
	for (size_t i = 1; i <= walker->return_top; i++)
		walker->returns[i] = find_anew(walker, walker->returns[i]);
}

void pp_pt_forget_flow(struct pp_pt_walker *walker)
{
	walker->position = 0;
	walker->awaiting_tip = false;
	walker->return_top = 0;
}

PP_COLD void pp_pt_lose_flow(struct pp_pt_walker *walker, enum pp_pt_error error,
			     const char *reason)
{
	struct pp_pt_trail *trail = walker->trail;
	struct pp_pt_event *event = pp_pt_add_event(walker, PP_PT_ON_ERROR);

	event->payload = error;
	event->reason = reason;
	/* In code that is missing, every TIP finds the flow and the next packet loses it. */
	if (trail->events.count > 2 && error == PP_PT_UNDECODABLE &&
	    event[-1].type == PP_PT_ON_BEGIN && event[-2].reason == reason &&
	    event[-2].row == event->row)
		trail->events.count -= 2;
	pp_pt_forget_flow(walker);
}

static struct pp_pt_row row_of(const struct pp_pt_walker *walker, pp_id path)
{
	return (struct pp_pt_row){ path, (uint32_t)walker->clock.cycles, walker->clock.tsc };
}

static uint32_t pop_return(struct pp_pt_walker *walker)
{
	return walker->return_top ? walker->returns[walker->return_top--] : 0;
}

/* Returns whether execution goes on from walker->position without another packet. */
static bool take_step(struct pp_pt_walker *walker, const struct pp_pt_step *step)
{
	if (step->path)
		PP_VEC_PUSH(&walker->trail->rows, row_of(walker, step->path));
	trim_returns(walker);
	walker->return_top = push_returns(walker, walker->return_top, step);
	walker->position = step->next;
	switch (step->end) {
	case PP_PT_GO_ON:
		return true;
	case PP_PT_RETURN:
		walker->position = pop_return(walker);
		if (!walker->position)
			pp_pt_lose_flow(walker, PP_PT_UNDECODABLE,
					"a return whose call was not traced");
		return walker->position != 0;
	case PP_PT_TIP_RETURN:
		pop_return(walker);
		/* fall through */
	case PP_PT_NEED_TIP:
		walker->awaiting_tip = true;
		walker->deferred = step->bits;
		return false;
	case PP_PT_LEAVE:
		walker->position = find_anew(walker, step->next);
		return true;
	case PP_PT_NO_CODE:
		pp_pt_lose_flow(walker, PP_PT_UNDECODABLE,
				pp_pt_code_problem(walker->code, step->next));
		return false;
	case PP_PT_MISMATCH:
		walker->position = 0;
		/* fall through */
	default:
		pp_pt_lose_flow(walker, PP_PT_UNDECODABLE, PP_PT_MISFIT);
		return false;
	}
}

/* Nothing tells how often such a loop ran, so none of it is kept. */
PP_COLD static void leave_loop(struct pp_pt_walker *walker, size_t rows, uint32_t position)
{
	walker->trail->rows.count = rows;
	walker->position = position;
	pp_pt_lose_flow(walker, PP_PT_UNDECODABLE, "a loop that never ends");
}

/*
 * With up to six bits, runs until they are used; without, until a branch needs a TIP. The packet
 * found the trail with `rows` rows, and the flow at `start`.
 */
static void run_on(struct pp_pt_walker *walker, unsigned int bits, size_t rows, uint32_t start)
{
	const bool to_branch = bits == PP_PT_NO_BITS;

	for (size_t steps = 0; steps < IDLE_STEPS_MAX; steps++) {
		const struct pp_pt_step *step = pp_pt_step(walker->cache, walker->position, bits);

		bits = step->bits;
		if (!take_step(walker, step) || (bits == PP_PT_NO_BITS && !to_branch))
			return;
	}
	leave_loop(walker, rows, start);
}

static void run(struct pp_pt_walker *walker, unsigned int bits)
{
	run_on(walker, bits, walker->trail->rows.count, walker->position);
}

void pp_pt_run_to_branch(struct pp_pt_walker *walker)
{
	run(walker, PP_PT_NO_BITS);
}

void pp_pt_run_bits(struct pp_pt_walker *walker, uint64_t bits)
{
	for (unsigned int left = 63 - (unsigned int)__builtin_clzll(bits | 1);
	     left && walker->position;) {
		const unsigned int count = PP_MIN(left, 6);

		left -= count;
		run(walker, (unsigned int)(bits >> left & ((1u << count) - 1)) | 1u << count);
		if (walker->awaiting_tip) {
			walker->deferred =
				walker->deferred << left | (bits & ((UINT64_C(1) << left) - 1));
			return;
		}
	}
}

bool pp_pt_run_to(struct pp_pt_walker *walker, enum pp_pt_stop stop, uint64_t address)
{
	const size_t rows = walker->trail->rows.count;
	const uint32_t start = walker->position, top = walker->return_top;

	for (size_t steps = 0; steps < IDLE_STEPS_MAX; steps++) {
		const struct pp_pt_step step = pp_pt_code_step(walker->code, walker->position,
							       PP_PT_NO_BITS, stop, address);

		if (step.end != PP_PT_GO_ON && step.end != PP_PT_LEAVE && step.end != PP_PT_NO_CODE)
			break;
		if (!take_step(walker, &step) || step.stopped)
			return true;
	}
	walker->trail->rows.count = rows;
	walker->position = start;
	walker->return_top = PP_MIN(walker->return_top, top);
	return false;
}

void pp_pt_run_out(struct pp_pt_walker *walker, const uint64_t *target)
{
	/* Erratum SKL014: a direct branch out of the address filters may give no target. */
	const enum pp_pt_stop stop = target                         ? PP_PT_STOP_TO
				     : walker->params->filter_count ? PP_PT_STOP_FILTER
								    : PP_PT_NO_STOP;
	const size_t rows = walker->trail->rows.count;
	const uint32_t start = walker->position;

	for (size_t steps = 0; steps < IDLE_STEPS_MAX; steps++) {
		struct pp_pt_step step = pp_pt_code_step(walker->code, walker->position,
							 PP_PT_NO_BITS, stop, target ? *target : 0);

		if (step.end == PP_PT_NEED_BIT) {
			const bool taken =
				!target || *target == pp_pt_at(walker->code, step.next)->target;

			step = pp_pt_code_step(walker->code, walker->position, 2 | taken,
					       PP_PT_NO_STOP, 0);
			step.stopped = true;
		}
		if (!take_step(walker, &step) || step.stopped)
			return;
	}
	leave_loop(walker, rows, start);
}

/* What the hot loop keeps in registers. */
struct hot {
	struct pp_pt_row *row;
	uint32_t position, top;
};

static inline void take_hot_step(struct pp_pt_walker *walker, struct hot *hot,
				 const struct pp_pt_step *step)
{
	*hot->row++ = row_of(walker, step->path);
	hot->top = push_returns(walker, hot->top, step);
}

/* Returns the bits that it leaves to the general code. */
static inline unsigned int take_hot_bits(struct pp_pt_walker *walker, struct hot *hot,
					 unsigned int bits, const struct pp_pt_row *limit)
{
	do {
		const struct pp_pt_step *step = pp_pt_step(walker->cache, hot->position, bits);

		if (PP_UNLIKELY(hot->row >= limit))
			break;
		if (step->end == PP_PT_GO_ON) {
			take_hot_step(walker, hot, step);
			hot->position = step->next;
		} else if (PP_LIKELY(step->end == PP_PT_RETURN && hot->top + step->call_count)) {
			take_hot_step(walker, hot, step);
			hot->position = walker->returns[hot->top--];
		} else {
			break;
		}
		bits = step->bits;
	} while (bits != PP_PT_NO_BITS);
	return bits;
}

static inline bool take_hot_tip(struct pp_pt_walker *walker, struct hot *hot, const uint8_t *at)
{
	const struct pp_pt_step *step = pp_pt_step(walker->cache, hot->position, PP_PT_NO_BITS);

	if (step->end != PP_PT_NEED_TIP && step->end != PP_PT_TIP_RETURN)
		return false;
	take_hot_step(walker, hot, step);
	hot->top -= (step->end == PP_PT_TIP_RETURN) & (hot->top > 0);
	walker->last_ip = pp_pt_expand_ip(walker->last_ip, *at >> 5, pp_load_le64(at + 1));
	hot->position = pp_pt_position_of(walker, walker->last_ip);
	return true;
}

/* Takes a CYC of one or two bytes, an MTC or a PAD. Returns its size, or 0 for anything else. */
static inline size_t take_hot_timing(struct pp_pt_walker *walker, const uint8_t *at)
{
	if ((at[0] & 3) == 3) {
		const unsigned int longer = at[0] >> 2 & 1, rest = at[1] * longer;

		if (rest & 1 || (rest == 0x02 && at[2] == 0xf3))
			return 0;
		pp_pt_clock_cyc(&walker->clock, at[0] >> 3 | rest << 4);
		return 1 + longer;
	}
	if (at[0] != 0x59)
		return at[0] == 0;
	pp_pt_clock_mtc(&walker->clock, walker->params, at[1]);
	return 2;
}

/* Returns whether it stopped only for want of room. */
static bool run_burst(struct pp_pt_walker *walker, const uint8_t *end)
{
	trim_returns(walker);

	struct pp_pt_trail *trail = walker->trail;
	struct pp_pt_row *rows = PP_VEC_RESERVE(&trail->rows, trail->rows.count + PP_PT_FAST_ROWS +
								      PP_PT_FAST_STEPS_MAX);
	struct hot hot = { rows + trail->rows.count, walker->position, walker->return_top };
	const struct pp_pt_row *first_row = hot.row; /* of the packet being taken */
	uint32_t start = hot.position;
	const struct pp_pt_row *const limit = hot.row + PP_PT_FAST_ROWS;
	const uint8_t *at = walker->reader.at;
	unsigned int bits = PP_PT_NO_BITS;

	while (at < end && hot.row < limit) {
		const unsigned int head = *at;

		if (!(head & 1) && head > 2) {
			at++;
			first_row = hot.row;
			start = hot.position;
			bits = take_hot_bits(walker, &hot, head >> 1, limit + PP_PT_FAST_STEPS_MAX);
			if (bits != PP_PT_NO_BITS)
				break;
		} else if (head == 0x2d || head == 0x4d || head == 0x6d) {
			if (!take_hot_tip(walker, &hot, at))
				break;
			at += 1 + 2 * (head >> 5);
		} else {
			const size_t size = take_hot_timing(walker, at);

			at += size;
			if (!size || walker->clock.tsc >= walker->view_until)
				break;
		}
	}
	trail->rows.count = (size_t)(hot.row - rows);
	walker->position = hot.position;
	walker->return_top = hot.top;
	walker->reader.at = at;
	if (bits != PP_PT_NO_BITS) {
		walker->packet = at - 1;
		run_on(walker, bits, (size_t)(first_row - rows), start);
	}
	return hot.row >= limit && bits == PP_PT_NO_BITS;
}

void pp_pt_run_fast(struct pp_pt_walker *walker, const uint8_t *end)
{
	while (run_burst(walker, end))
		continue;
}
