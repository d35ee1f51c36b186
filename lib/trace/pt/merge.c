#include "trace/pt/merge.h"

#include "trace/pt/clock.h"
#include "trace/pt/dump.h"

/* Whether an event is next, rather than a row. Every result that has rows ends with an event. */
static bool at_event(const struct pp_pt_buffer *buffer, const struct pp_pt_result *result)
{
	return result->events.items[buffer->event].row == buffer->rest.first;
}

static uint64_t next_tsc(const struct pp_pt_buffer *buffer)
{
	const struct pp_pt_result *result = buffer->queue.first->result;

	if (!buffer->entered)
		return buffer->queue.first->start_tsc;
	return at_event(buffer, result) ? result->events.items[buffer->event].tsc
					: buffer->rest.tick->tsc;
}

void pp_pt_merge_offer(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer)
{
	if (buffer->queued || !buffer->queue.first)
		return;
	buffer->queued = true;
	pp_heap_push(&merge->ready, (struct pp_heap_entry){ merge->by_time ? next_tsc(buffer) : 0,
							    buffer->queue.first->number, buffer });
}

/* Where the rows before `row` led. */
static struct pp_pt_successor successor_at(const struct pp_defs *defs,
					   const struct pp_pt_result *result, size_t event,
					   size_t row)
{
	struct pp_pt_successor successor = { 0 };

	for (; !successor.breaks && event < result->events.count &&
	       result->events.items[event].row == row;
	     event++) {
		const struct pp_pt_event *next = &result->events.items[event];

		if (!successor.to && next->type != PP_PT_ON_BEGIN)
			successor.to = next->at;
		successor.ends = next->type == PP_PT_ON_END;
		successor.breaks = next->type <= PP_PT_ON_CUT || next->type == PP_PT_ON_BEGIN;
		successor.toggles |=
			next->type == PP_PT_ON_IFLAG && next->flags & PP_BRANCH_INTR_TOGGLE;
	}
	if (!successor.to && !successor.breaks && row < result->rows.count)
		successor.to = pp_path(defs, result->rows.items[row]).insns[0].location;
	return successor;
}

/* Where the rows before `tsc` end; it takes at least one. */
static size_t end_before(struct pp_pt_rows span, uint64_t tsc)
{
	const struct pp_pt_tick *tick = span.tick;

	if (tsc == UINT64_MAX)
		return span.end;
	while (tick->row < span.end && tick->tsc < tsc)
		tick++;
	return PP_MAX(PP_MIN(tick->row, span.end), span.first + 1);
}

/* Outputs at least one row, and then those before both `limit` and the next event. */
static void take_rows(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer,
		      const struct pp_pt_result *result, uint64_t limit)
{
	struct pp_pt_rows span = buffer->rest;
	const bool early = span.tick->tsc < merge->first_tsc,
		   late = span.tick->tsc >= merge->end_tsc;
	const uint64_t edge = early ? merge->first_tsc : late ? UINT64_MAX : merge->end_tsc;

	span.end = result->events.items[buffer->event].row;
	/* Sums have no order, and threads change only at events. */
	span.end =
		end_before(span, merge->output->host->options->counts ? edge : PP_MIN(limit, edge));
	pp_pt_rows_advance(&buffer->rest, span.end - span.first - 1);
	merge->output->untimely = early || late;
	if (!merge->output->untimely || merge->output->stacks)
		pp_pt_output_rows(
			merge->output, &buffer->state, span,
			successor_at(merge->output->host->defs, result, buffer->event, span.end));
	else
		buffer->state.tsc = buffer->rest.tick->tsc;
	pp_pt_rows_advance(&buffer->rest, 1);
}

static void take_event(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer,
		       const struct pp_pt_event *event)
{
	const bool untimely = event->tsc < merge->first_tsc || event->tsc >= merge->end_tsc;

	merge->output->untimely = untimely;
	if (untimely && !merge->output->stacks) {
		pp_pt_output_pass(merge->output, &buffer->state, event);
		return;
	}
	if (event->type == PP_PT_ON_ERROR && !untimely && merge->output->itrace->log_at_errors)
		pp_pt_dump_error(merge->output->host, &buffer->queue.first->input, event);
	pp_pt_output_event(merge->output, &buffer->state, event);
}

/* The TSC of a segment's PSB may be a little behind what cycles had made of the time before it. */
static void enter(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer)
{
	pp_pt_scheduler_decode(merge->scheduler, buffer->queue.first);

	struct pp_pt_result *result = buffer->queue.first->result;
	const uint64_t reached = buffer->state.tsc;

	for (size_t i = 0;
	     i < result->ticks.count && reached - result->ticks.items[i].tsc <= PP_PT_SLIP_MAX; i++)
		result->ticks.items[i].tsc = reached;
	for (size_t i = 0;
	     i < result->events.count && reached - result->events.items[i].tsc <= PP_PT_SLIP_MAX;
	     i++)
		result->events.items[i].tsc = reached;
	buffer->entered = true;
	buffer->rest = (struct pp_pt_rows){ result->rows.items, 0, result->rows.count,
					    result->ticks.items };
	if (result->rows.count)
		pp_pt_rows_advance(&buffer->rest, 0);
	buffer->event = 0;
	buffer->state.low_cycles = 0;
}

static void leave(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer)
{
	const struct pp_trace_host *host = merge->output->host;

	merge->cancelled = !host->progress(host->context, buffer->queue.first->input.size);
	pp_pt_scheduler_recycle(merge->scheduler, buffer->queue.first->result);
	pp_pt_queue_pop(&buffer->queue);
	buffer->entered = false;
}

/* Outputs from the buffer's first segment what is earlier than `limit`. */
static void take(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer, uint64_t limit)
{
	if (!buffer->entered)
		enter(merge, buffer);

	const struct pp_pt_result *result = buffer->queue.first->result;

	/* Records take the time of the last packet used, which another buffer may have passed. */
	if (merge->by_time && merge->latest && merge->latest != buffer)
		buffer->state.tsc = PP_MAX(buffer->state.tsc, merge->latest->state.tsc);
	merge->latest = buffer;
	while (buffer->event < result->events.count) {
		if (limit != UINT64_MAX && next_tsc(buffer) >= limit)
			return;
		if (at_event(buffer, result))
			take_event(merge, buffer, &result->events.items[buffer->event++]);
		else
			take_rows(merge, buffer, result, limit);
	}
	leave(merge, buffer);
}

/* The time at which the next ready buffer comes before this one. */
static uint64_t turn_ends(const struct pp_pt_merge *merge, const struct pp_pt_buffer *buffer)
{
	if (!merge->by_time || !merge->ready.entries.count)
		return UINT64_MAX;

	const struct pp_heap_entry rival = merge->ready.entries.items[0];

	return rival.time +
	       (rival.time != UINT64_MAX && buffer->queue.first->number < rival.number);
}

void pp_pt_merge_until(struct pp_pt_merge *merge, uint64_t tsc)
{
	while (!merge->cancelled && merge->ready.entries.count &&
	       (tsc == UINT64_MAX || merge->ready.entries.items[0].time < tsc)) {
		struct pp_pt_buffer *buffer = pp_heap_pop(&merge->ready);
		const uint64_t limit = turn_ends(merge, buffer);

		buffer->queued = false;
		take(merge, buffer, PP_MIN(limit, tsc));
		pp_pt_merge_offer(merge, buffer);
	}
}
