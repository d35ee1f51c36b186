#include "pt/merge.h"

#include "pt/clock.h"
#include "pt/dump.h"

/* Whether an event is next, rather than a row. Every trail that has rows ends with an event. */
static bool at_event(const struct pp_pt_buffer *buffer, const struct pp_pt_trail *trail)
{
	return trail->events.items[buffer->event].row == buffer->rest.first;
}

static uint64_t next_tsc(const struct pp_pt_buffer *buffer)
{
	const struct pp_pt_trail *trail = buffer->lane.first->trail;

	if (!buffer->entered)
		return buffer->lane.first->start_tsc;
	return at_event(buffer, trail) ? trail->events.items[buffer->event].tsc
				       : buffer->rest.tick->tsc;
}

void pp_pt_merge_offer(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer)
{
	if (buffer->queued || !buffer->lane.first)
		return;
	buffer->queued = true;
	pp_pt_heap_push(&merge->queue, (struct pp_pt_entry){ merge->by_time ? next_tsc(buffer) : 0,
							     buffer->lane.first->number, buffer });
}

/* Where the rows before `row` led. */
static struct pp_pt_sequel sequel_at(const struct pp_defs *defs, const struct pp_pt_trail *trail,
				     size_t event, size_t row)
{
	struct pp_pt_sequel sequel = { 0 };

	for (;
	     !sequel.breaks && event < trail->events.count && trail->events.items[event].row == row;
	     event++) {
		const struct pp_pt_event *next = &trail->events.items[event];

		if (!sequel.to && next->type != PP_PT_ON_BEGIN)
			sequel.to = next->at;
		sequel.ends = next->type == PP_PT_ON_END;
		sequel.breaks = next->type <= PP_PT_ON_CUT || next->type == PP_PT_ON_BEGIN;
		sequel.toggles |=
			next->type == PP_PT_ON_IFLAG && next->flags & PP_BRANCH_INTR_TOGGLE;
	}
	if (!sequel.to && !sequel.breaks && row < trail->rows.count)
		sequel.to = pp_path(defs, trail->rows.items[row]).insns[0].location;
	return sequel;
}

/* Where the rows before `tsc` end; it takes at least one. */
static size_t end_before(struct pp_pt_span span, uint64_t tsc)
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
		      const struct pp_pt_trail *trail, uint64_t limit)
{
	const struct pp_pt_mill *mill = merge->mill;
	struct pp_pt_span span = buffer->rest;
	const bool early = span.tick->tsc < mill->first_tsc, late = span.tick->tsc >= mill->end_tsc;
	const uint64_t edge = early ? mill->first_tsc : late ? UINT64_MAX : mill->end_tsc;

	span.end = trail->events.items[buffer->event].row;
	span.end = end_before(span, PP_MIN(limit, edge));
	pp_pt_span_advance(&buffer->rest, span.end - span.first - 1);
	if (!early && !late)
		pp_pt_output_rows(
			merge->output, &buffer->track, span,
			sequel_at(merge->output->host->defs, trail, buffer->event, span.end));
	else
		buffer->track.tsc = buffer->rest.tick->tsc;
	pp_pt_span_advance(&buffer->rest, 1);
}

static void take_event(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer,
		       const struct pp_pt_event *event)
{
	if (event->tsc < merge->mill->first_tsc || event->tsc >= merge->mill->end_tsc) {
		pp_pt_output_pass(merge->output, &buffer->track, event);
		return;
	}
	if (event->type == PP_PT_ON_ERROR && merge->output->itrace->log_at_errors)
		pp_pt_dump_error(merge->output->host, &buffer->lane.first->stretch, event);
	pp_pt_output_event(merge->output, &buffer->track, event);
}

/* The TSC of a segment's PSB may be a little behind what cycles had made of the time before it. */
static void enter(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer)
{
	pp_pt_mill_decode(merge->mill, buffer->lane.first);

	struct pp_pt_trail *trail = buffer->lane.first->trail;
	const uint64_t reached = buffer->track.tsc;

	for (size_t i = 0;
	     i < trail->ticks.count && reached - trail->ticks.items[i].tsc <= PP_PT_SLIP_MAX; i++)
		trail->ticks.items[i].tsc = reached;
	for (size_t i = 0;
	     i < trail->events.count && reached - trail->events.items[i].tsc <= PP_PT_SLIP_MAX; i++)
		trail->events.items[i].tsc = reached;
	buffer->entered = true;
	buffer->rest =
		(struct pp_pt_span){ trail->rows.items, 0, trail->rows.count, trail->ticks.items };
	if (trail->rows.count)
		pp_pt_span_advance(&buffer->rest, 0);
	buffer->event = 0;
	buffer->track.low_cycles = 0;
}

static void leave(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer)
{
	const struct pp_trace_host *host = merge->output->host;

	merge->cancelled = !host->progress(host->context, buffer->lane.first->stretch.size);
	pp_pt_mill_recycle(merge->mill, buffer->lane.first->trail);
	pp_pt_lane_pop(&buffer->lane);
	buffer->entered = false;
}

/* Outputs from the buffer's first segment what is earlier than `limit`. */
static void take(struct pp_pt_merge *merge, struct pp_pt_buffer *buffer, uint64_t limit)
{
	if (!buffer->entered)
		enter(merge, buffer);

	const struct pp_pt_trail *trail = buffer->lane.first->trail;

	/* Records take the time of the last packet used, which another buffer may have passed. */
	if (merge->by_time && merge->latest && merge->latest != buffer)
		buffer->track.tsc = PP_MAX(buffer->track.tsc, merge->latest->track.tsc);
	merge->latest = buffer;
	while (buffer->event < trail->events.count) {
		if (limit != UINT64_MAX && next_tsc(buffer) >= limit)
			return;
		if (at_event(buffer, trail))
			take_event(merge, buffer, &trail->events.items[buffer->event++]);
		else
			take_rows(merge, buffer, trail, limit);
	}
	leave(merge, buffer);
}

/* The time at which the next buffer in the queue comes before this one. */
static uint64_t turn_ends(const struct pp_pt_merge *merge, const struct pp_pt_buffer *buffer)
{
	if (!merge->by_time || !merge->queue.entries.count)
		return UINT64_MAX;

	const struct pp_pt_entry rival = merge->queue.entries.items[0];

	return rival.tsc + (rival.tsc != UINT64_MAX && buffer->lane.first->number < rival.number);
}

void pp_pt_merge_until(struct pp_pt_merge *merge, uint64_t tsc)
{
	while (!merge->cancelled && merge->queue.entries.count &&
	       (tsc == UINT64_MAX || merge->queue.entries.items[0].tsc < tsc)) {
		struct pp_pt_buffer *buffer = pp_pt_heap_pop(&merge->queue);
		const uint64_t limit = turn_ends(merge, buffer);

		buffer->queued = false;
		take(merge, buffer, PP_MIN(limit, tsc));
		pp_pt_merge_offer(merge, buffer);
	}
}
