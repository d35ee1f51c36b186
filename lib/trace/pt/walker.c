#include "trace/pt/walker.h"

/* Brent's test for a cycle. Without using a packet, to be somewhere twice is to loop for ever. */
struct loop_watch {
	size_t steps;
	uint32_t mark;
};

static bool is_looping(struct loop_watch *watch, uint32_t key)
{
	if (key == watch->mark)
		return true;
	if (!(watch->steps & (watch->steps + 1)))
		watch->mark = key;
	watch->steps++;
	return false;
}

void pp_pt_forget_flow(struct pp_pt_walker *walker)
{
	walker->position = 0;
	walker->awaiting_tip = false;
	walker->returns.top = 0;
}

PP_COLD void pp_pt_lose_flow(struct pp_pt_walker *walker, enum pp_pt_error error,
			     const char *reason)
{
	struct pp_pt_result *result = walker->result;
	struct pp_pt_event *event = pp_pt_add_event(walker, PP_PT_ON_ERROR);

	event->payload = error;
	event->reason = reason;
	/* In code that is missing, every TIP finds the flow and the next packet loses it. */
	if (result->events.count > 2 && error == PP_PT_UNDECODABLE &&
	    event[-1].type == PP_PT_ON_BEGIN && event[-2].reason == reason &&
	    event[-2].row == event->row)
		result->events.count -= 2;
	pp_pt_forget_flow(walker);
}

void pp_pt_read_clock(struct pp_pt_walker *walker)
{
	struct pp_pt_result *result = walker->result;
	const struct pp_pt_tick *last =
		result->ticks.count ? &result->ticks.items[result->ticks.count - 1] : NULL;
	const struct pp_pt_tick now = { (uint32_t)result->rows.count,
					(uint32_t)walker->clock.cycles, walker->clock.tsc };

	if (result->rows.count > INT32_MAX)
		pp_out_of_memory();
	if (!last || last->tsc != now.tsc || last->cycles != now.cycles)
		PP_VEC_PUSH(&result->ticks, now);
}

/* Returns whether execution goes on from walker->position without another packet. */
static bool take_step(struct pp_pt_walker *walker, const struct pp_pt_step *step)
{
	pp_pt_read_clock(walker);
	if (step->path)
		PP_VEC_PUSH(&walker->result->rows, step->path);
	for (size_t i = 0; i < step->call_count; i++)
		pp_pt_returns_push(&walker->returns, step->returns[i]);
	walker->position = step->next;
	switch (step->end) {
	case PP_PT_GO_ON:
		return true;
	case PP_PT_RETURN:
		walker->position = pp_pt_returns_pop(&walker->returns);
		if (!walker->position)
			pp_pt_lose_flow(walker, PP_PT_UNDECODABLE,
					"a return whose call was not traced");
		return walker->position != 0;
	case PP_PT_TIP_RETURN:
		pp_pt_returns_pop(&walker->returns);
		/* fall through */
	case PP_PT_NEED_TIP:
		walker->awaiting_tip = true;
		walker->deferred = step->bits;
		return false;
	case PP_PT_LEAVE:
		walker->position = pp_pt_find_anew(walker, step->next);
		if (pp_pt_at(walker->code, step->next)->address == walker->code->switch_address &&
		    walker->code->switch_address && !walker->mode.guest)
			pp_pt_running_at_switch(walker);
		return true;
	case PP_PT_NO_CODE:
		pp_pt_lose_flow(walker, PP_PT_UNDECODABLE,
				pp_pt_code_problem(walker->code, step->next));
		return false;
	case PP_PT_MISMATCH:
		walker->position = 0;
		/* fall through */
	default:
		pp_pt_lose_flow(walker, PP_PT_UNDECODABLE, PP_PT_NO_FIT);
		return false;
	}
}

/* Drops the rows from `rows` on, which turned out not to have run. */
static void take_back(struct pp_pt_walker *walker, size_t rows)
{
	struct pp_pt_result *result = walker->result;

	result->rows.count = rows;
	for (size_t i = result->events.count; i-- > 0 && result->events.items[i].row > rows;)
		result->events.items[i].row = rows;
}

/* Nothing tells how often such a loop ran, so none of it is kept. */
PP_COLD static void leave_loop(struct pp_pt_walker *walker, size_t rows, uint32_t position)
{
	take_back(walker, rows);
	walker->position = position;
	pp_pt_lose_flow(walker, PP_PT_UNDECODABLE, "a loop that never ends");
}

void pp_pt_run_on(struct pp_pt_walker *walker, unsigned int bits, size_t rows, uint32_t start)
{
	const bool to_branch = bits == PP_PT_NO_BITS;

	for (struct loop_watch watch = { 0 };
	     !is_looping(&watch, pp_pt_step_key(walker->position, bits, false));) {
		const struct pp_pt_step *step = pp_pt_find_step(
			walker->cache, pp_pt_step_key(walker->position, bits, false));

		if (!step) {
			pp_pt_block_step(walker->code, walker->position, bits,
					 &walker->cache->scratch);
			step = &walker->cache->scratch;
		}
		bits = step->bits;
		if (!take_step(walker, step) || (bits == PP_PT_NO_BITS && !to_branch))
			return;
	}
	leave_loop(walker, rows, start);
}

static void run(struct pp_pt_walker *walker, unsigned int bits)
{
	pp_pt_run_on(walker, bits, walker->result->rows.count, walker->position);
}

void pp_pt_run_to_branch(struct pp_pt_walker *walker)
{
	run(walker, PP_PT_NO_BITS);
}

void pp_pt_run_bits(struct pp_pt_walker *walker, uint64_t bits)
{
	for (unsigned int left = 63 - (unsigned int)__builtin_clzll(bits | 1);
	     left && walker->position;) {
		const unsigned int count = PP_MIN(left, PP_PT_TNT_BITS);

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
	const size_t rows = walker->result->rows.count;
	const uint32_t start = walker->position, top = walker->returns.top;

	for (struct loop_watch watch = { 0 }; !is_looping(&watch, walker->position);) {
		const struct pp_pt_step step =
			pp_pt_step_to(walker->code, walker->position, stop, address);

		if (step.end != PP_PT_GO_ON && step.end != PP_PT_LEAVE && step.end != PP_PT_NO_CODE)
			break;
		if (!take_step(walker, &step) || step.stopped)
			return true;
	}
	take_back(walker, rows);
	walker->position = start;
	walker->returns.top = PP_MIN(walker->returns.top, top);
	return false;
}

void pp_pt_run_out(struct pp_pt_walker *walker, const uint64_t *target)
{
	/* Erratum SKL014: a direct branch out of the address filters may give no target. */
	const enum pp_pt_stop stop = target                         ? PP_PT_STOP_TO
				     : walker->params->filter_count ? PP_PT_STOP_FILTER
								    : PP_PT_NO_STOP;
	const size_t rows = walker->result->rows.count;
	const uint32_t start = walker->position;
	size_t pips = walker->pip_rows == rows ? walker->pips : 0;

	for (struct loop_watch watch = { 0 }; !is_looping(&watch, walker->position);) {
		struct pp_pt_step step =
			pp_pt_step_to(walker->code, walker->position, stop, target ? *target : 0);

		/* A load of CR3 that gives no PIP has left the CR3 filter, which Linux never sets.
		 */
		if (!target && walker->params->bare && step.path &&
		    pp_pt_at(walker->code, walker->position)->loads_cr3)
			step.stopped |= !pips--;

		if (step.end == PP_PT_NEED_BIT) {
			const bool taken =
				!target ||
				*target == pp_pt_at(walker->code, walker->position)->target;

			pp_pt_block_step(walker->code, walker->position, 2 | taken, &step);
			step.stopped = true;
		}
		if (!take_step(walker, &step) || step.stopped)
			return;
	}
	leave_loop(walker, rows, start);
}
