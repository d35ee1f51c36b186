/* The part of the output that handles the events of a result. */
#include "trace/pt/pebs.h"
#include "trace/pt/stacks.h"
#include "trace/pt/synth.h"

static const struct pp_column_spec reason_column = { "reason", PP_TYPE_ID, PP_STRING };
static const struct pp_column_spec payload_column = { "payload", PP_TYPE_HEX };

static enum pp_pt_record_type record_type(enum pp_pt_event_type type)
{
	return (enum pp_pt_record_type)(PP_PT_EVENTS + type);
}

void pp_pt_output_pass(struct pp_pt_output *output, struct pp_pt_state *state,
		       const struct pp_pt_event *event)
{
	if (!state->context || event->thread != state->thread) {
		state->thread = event->thread;
		state->context = pp_thread_context_of(
			&output->contexts,
			event->thread ? pp_thread(output->host->defs, event->thread).tid : -1,
			state->cpu);
	}
	state->flags = event->flags & (PP_BRANCH_IN_TX | PP_BRANCH_INTR_DISABLE);
	state->tsc = event->tsc;
	pp_pt_count_cycles(state, event->cycles);
	if (event->type <= PP_PT_ON_CUT &&
	    (event->type != PP_PT_ON_ASYNC || event->flags & PP_BRANCH_TRACE_END))
		state->enabled = false;
	else if (event->type == PP_PT_ON_BEGIN || event->type == PP_PT_ON_RESUME)
		state->enabled = true;
}

static void add_error(struct pp_pt_output *output, struct pp_pt_state *state,
		      const struct pp_pt_event *event)
{
	const struct pp_itrace *itrace = output->itrace;
	const bool hidden = (event->payload == PP_PT_OVERFLOW && itrace->hide_overflows) ||
			    (event->payload == PP_PT_LOST && itrace->hide_lost);

	if (output->untimely)
		return;
	pp_notes_addf(output->host->notes, PP_LEVEL_LOSS, "decode-errors", 1,
		      "gaps in the decoded trace: %s", event->reason);
	if (hidden || (itrace->selects && !itrace->errors))
		return;
	pp_batch_set(pp_pt_add_record(output, state, record_type(PP_PT_ON_ERROR),
				      event->at ? event->at : pp_pt_nowhere(output)),
		     PP_COL_OFFSET, event->offset);
	pp_pt_record_set(&output->records, &reason_column,
			 pp_add_string(output->host->defs, event->reason));
}

static void add_address(struct pp_pt_output *output, struct pp_pt_state *state, pp_id ip)
{
	if ((!output->flow && !output->itrace->instructions) || pp_pt_skips(output))
		return;
	if (output->host->options->counts)
		pp_path_sums_add_ids(&output->sums, pp_pt_sums_context(state->thread, state->cpu),
				     &ip, 1);
	else
		pp_pt_add_record(output, state,
				 output->flow ? record_type(PP_PT_ON_ADDRESS) : PP_PT_INSTRUCTIONS,
				 ip);
}

static void add_transaction(struct pp_pt_output *output, struct pp_pt_state *state, pp_id ip,
			    pp_id to, uint32_t flags)
{
	if (!output->itrace->transactions || pp_pt_skips(output))
		return;

	struct pp_batch *batch =
		pp_pt_add_record(output, state, record_type(PP_PT_ON_TRANSACTION), ip);

	if (to)
		pp_batch_set(batch, PP_COL_ADDR, to);
	pp_batch_set(batch, PP_COL_FLAGS, flags);
	pp_pt_synth_context(output, state, true);
}

static uint32_t async_flags(const struct pp_pt_event *event)
{
	/* A branch tells how the interrupt flag was before it. */
	const uint32_t flags =
		event->flags ^ (event->flags & PP_BRANCH_INTR_TOGGLE ? PP_BRANCH_INTR_DISABLE : 0);

	if (flags & PP_BRANCH_TX_ABORT || !event->ip)
		return flags | PP_BRANCH | (flags & PP_BRANCH_TX_ABORT ? 0 : PP_BRANCH_ASYNC);
	return flags | PP_BRANCH | PP_BRANCH_CALL | PP_BRANCH_ASYNC |
	       (flags & PP_BRANCH_VMEXIT ? 0 : PP_BRANCH_INTERRUPT);
}

static void on_async(struct pp_pt_output *output, struct pp_pt_state *state,
		     const struct pp_pt_event *event)
{
	const bool aborts = event->flags & PP_BRANCH_TX_ABORT;
	struct pp_thread_context *context = state->context;

	if (aborts)
		add_transaction(output, state, event->at, event->ip, async_flags(event));
	pp_pt_synth_branch(output, state, event->at, event->ip, async_flags(event));
	if (output->stacks && aborts)
		pp_shadow_unwind(&output->contexts.shadows, &context->shadow,
				 context->depth_before_transaction, false);
	else if (output->stacks)
		pp_shadow_interrupt(&output->contexts.shadows, &context->shadow, event->at,
				    event->ip);
}

static void on_begin(struct pp_pt_output *output, struct pp_pt_state *state,
		     const struct pp_pt_event *event)
{
	state->period.running = false;
	if (output->itrace->unit != PP_PERIOD_INSTRUCTIONS)
		state->countdown = 0;
	if (output->stacks) {
		pp_shadow_resume(&output->contexts.shadows, &state->context->shadow, event->at);
		pp_pt_update_muting(output, state, event->at);
	}
	pp_pt_synth_branch(output, state, 0, event->at,
			   PP_BRANCH | PP_BRANCH_TRACE_BEGIN |
				   (event->flags & PP_BRANCH_INTR_DISABLE));
}

static bool is_wanted(const struct pp_itrace *itrace, enum pp_pt_event_type type)
{
	if (type >= PP_PT_ON_PSB && type <= PP_PT_ON_PWRX)
		return itrace->power;
	if (type == PP_PT_ON_CFE || type == PP_PT_ON_IFLAG)
		return itrace->interrupts;
	return type == PP_PT_ON_PTWRITE && itrace->ptwrites;
}

void pp_pt_add_event_record(struct pp_pt_output *output, struct pp_pt_state *state,
			    const struct pp_pt_event *event)
{
	if (!is_wanted(output->itrace, event->type) || pp_pt_skips(output))
		return;

	struct pp_batch *batch = pp_pt_add_record(output, state, record_type(event->type),
						  event->ip ? event->ip : pp_pt_nowhere(output));

	if (event->data)
		pp_batch_set(batch, PP_COL_ADDR, event->data);
	if (event->type == PP_PT_ON_PSB)
		pp_batch_set(batch, PP_COL_OFFSET, event->offset);
	else if (event->type != PP_PT_ON_EXSTOP)
		pp_pt_record_set(&output->records, &payload_column, event->payload);
	pp_pt_synth_context(output, state, false);
}

void pp_pt_output_event(struct pp_pt_output *output, struct pp_pt_state *state,
			const struct pp_pt_event *event)
{
	const bool was_enabled = state->enabled,
		   was_in_transaction = state->flags & PP_BRANCH_IN_TX;

	pp_pt_output_pass(output, state, event);

	struct pp_shadow *shadow = &state->context->shadow;

	if (output->stacks) {
		pp_thread_contexts_catch_up(&output->contexts, output->host->sideband,
					    pp_pt_time(output->params, event->tsc));
		shadow->thread = state->thread;
		if (!was_enabled && event->tsc > state->context->idle_ticks + shadow->instructions)
			state->context->idle_ticks = event->tsc - shadow->instructions;
		if (was_enabled || state->enabled)
			pp_pt_set_time(output, state, 0);
		if (event->type == PP_PT_ON_ERROR || (event->type == PP_PT_ON_CUT && was_enabled))
			pp_shadow_gap(&output->contexts.shadows, shadow, PP_FRAME_GAP);
		pp_pt_update_muting(output, state, 0);
	}
	switch (event->type) {
	case PP_PT_ON_END:
		if (output->detail != PP_PT_EVERY_INSTRUCTION && event->at)
			pp_pt_synth_branch(output, state, 0, event->at,
					   PP_BRANCH | PP_BRANCH_TRACE_END);
		break;
	case PP_PT_ON_ASYNC:
		on_async(output, state, event);
		break;
	case PP_PT_ON_ERROR:
		state->context->emulation.next = 0;
		add_error(output, state, event);
		break;
	case PP_PT_ON_BEGIN:
	case PP_PT_ON_RESUME:
		if (!was_enabled || event->type == PP_PT_ON_BEGIN)
			on_begin(output, state, event);
		break;
	case PP_PT_ON_ADDRESS:
		add_address(output, state, event->ip);
		break;
	case PP_PT_ON_TRANSACTION:
		if (!was_in_transaction)
			state->context->depth_before_transaction = shadow->frames.count;
		add_transaction(output, state, event->ip, 0, event->flags);
		break;
	case PP_PT_ON_PEBS:
		if (output->itrace->pebs)
			pp_pt_add_pebs(output, state, event);
		break;
	case PP_PT_ON_CBR:
		if (event->payload != state->ratio)
			pp_pt_add_event_record(output, state, event);
		state->ratio = event->payload;
		break;
	default:
		pp_pt_add_event_record(output, state, event);
	}
}
