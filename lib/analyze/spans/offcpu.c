/* Off-CPU time, from the scheduler's tracepoints and from context-switch records, whichever tell
 * first. */
#include "analyze/spans/rules.h"

/* Bits of sched_switch's prev_state. With none of the low ones the thread was preempted. */
enum {
	STATES_OF_SLEEP = 0xff,
	STATES_OF_DEATH = 0x30,
};

static struct pp_span_key key_of(uint64_t tid)
{
	return pp_span_key(PP_FAMILY_OFFCPU, (uint32_t)tid, 0);
}

static void emit(struct pp_pairer *pairer, const struct pp_open_span *span, bool runnable,
		 uint64_t start, uint64_t end, bool open)
{
	if (start == end)
		return;

	struct pp_batch *batch = pp_pairer_load(pairer, span, false);

	pp_pairer_keep_user_part(pairer);
	pairer->stackless += !batch->col[PP_COL_IP];
	pp_span_set_state(batch, pairer->defs, runnable);
	if (open)
		pp_span_set(batch, PP_SPAN_OPEN,
			    pp_add_string(pairer->defs, pp_open_name(PP_OPEN_END)));
	pp_pairer_emit(pairer, PP_EVENT_OFFCPU, start, end);
}

static void end_wait(struct pp_pairer *pairer, struct pp_span_key key, uint64_t time, bool open)
{
	const struct pp_open_span *span = pp_pending_top(&pairer->pending, key);

	if (!span)
		return;

	const uint64_t woken = span->woken ? span->woken : time;

	emit(pairer, span, false, span->start, woken, open && !span->woken);
	emit(pairer, span, true, woken, time, open);
	pp_pending_pop(&pairer->pending, key);
	pairer->sees_arrivals = true;
}

static void switch_in(struct pp_pairer *pairer, uint64_t tid, uint64_t time)
{
	end_wait(pairer, key_of(tid), time, false);
}

/* Its return to a CPU was not seen. */
static void drop_wait(struct pp_pairer *pairer, uint64_t tid)
{
	pairer->unmatched_begins += pp_pending_top(&pairer->pending, key_of(tid)) != NULL;
	pp_pending_pop(&pairer->pending, key_of(tid));
}

/* Where no thread was ever seen to return, one that has left may well be running. */
void pp_offcpu_finish(struct pp_pairer *pairer)
{
	for (size_t i = 0; pairer->sees_arrivals && i < pairer->pending.tops.entries.count; i++) {
		const struct pp_map_entry entry = pairer->pending.tops.entries.items[i];

		if (entry.key >> 32 == PP_FAMILY_OFFCPU)
			end_wait(pairer, (struct pp_span_key){ entry.key, entry.subkey },
				 pairer->end, true);
	}
}

static void on_switch(struct pp_pairer *pairer, const struct pp_occurrence *at, int unused)
{
	const uint64_t leaving = pp_occurrence_field(at, "trace.prev_pid"),
		       state = pp_occurrence_field(at, "trace.prev_state");

	(void)unused;
	switch_in(pairer, pp_occurrence_field(at, "trace.next_pid"), at->time);
	if (state & STATES_OF_DEATH)
		drop_wait(pairer, leaving);
	else if (leaving)
		pp_pairer_begin(pairer, key_of(leaving), at)->woken =
			state & STATES_OF_SLEEP ? 0 : at->time;
}

static void on_wakeup(struct pp_pairer *pairer, const struct pp_occurrence *at, int unused)
{
	struct pp_open_span *span =
		pp_pending_top(&pairer->pending, key_of(pp_occurrence_field(at, "trace.pid")));

	(void)unused;
	if (span && !span->woken)
		span->woken = at->time;
}

void pp_offcpu_apply_switch(struct pp_pairer *pairer, const struct pp_change *change)
{
	const int32_t tid = pp_thread(pairer->defs, change->thread).tid;
	struct pp_batch *row = &pairer->span;

	if (change->type == PP_CHANGE_SWITCH_IN) {
		switch_in(pairer, (uint32_t)tid, change->time);
	} else if (change->type == PP_CHANGE_EXIT) {
		drop_wait(pairer, (uint32_t)tid);
	} else if (tid > 0 && !pairer->has_scheduler_events) {
		pp_batch_clear(row);
		pp_batch_add_row(row);
		pp_batch_set(row, PP_COL_THREAD, change->thread);
		if (change->cpu != PP_NO_CPU)
			pp_batch_set(row, PP_COL_CPU, change->cpu);
		pp_pairer_begin(pairer, key_of((uint32_t)tid),
				&(struct pp_occurrence){ row, 0, change->time })
			->woken = change->type == PP_CHANGE_PREEMPT ? change->time : 0;
	}
}

const struct pp_span_rule pp_offcpu_rules[] = {
	{ "sched:sched_switch", on_switch },
	{ "sched:sched_waking", on_wakeup },
	{ "sched:sched_wakeup", on_wakeup },
	{ 0 },
};
