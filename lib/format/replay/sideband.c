/* Records other than samples, to changes of the history and to notes. */
#include "format/replay/translator.h"

/* LOST_SAMPLES that a BPF filter dropped on purpose. */
enum {
	MISC_LOST_BY_FILTER = 1 << 15
};

/* Newer than the oldest kernel headers that we build with. */
enum {
	RECORD_AUX_OUTPUT_HW_ID = 21
};

static pp_id current_thread(struct pp_translator *translator, int32_t pid, int32_t tid)
{
	return pp_history_thread(translator->history, pid, tid, PP_NOW);
}

static pp_id take_thread(struct pp_translator *translator, struct pp_cursor *in)
{
	const int32_t pid = (int32_t)pp_cursor_u32(in);

	return current_thread(translator, pid, (int32_t)pp_cursor_u32(in));
}

static void take_comm(struct pp_defs *defs, struct pp_record *record, struct pp_change *change)
{
	struct pp_thread thread;

	thread.pid = (int32_t)pp_cursor_u32(&record->body);
	thread.tid = (int32_t)pp_cursor_u32(&record->body);
	thread.comm = pp_add_blob(
		defs, pp_cursor_padded_text(&record->body, pp_cursor_left(&record->body)));
	change->type = record->misc & PERF_RECORD_MISC_COMM_EXEC ? PP_CHANGE_EXEC : PP_CHANGE_COMM;
	change->thread = pp_add_thread(defs, thread);
}

static void take_task(struct pp_translator *translator, struct pp_record *record,
		      struct pp_change *change)
{
	struct pp_defs *defs = translator->config.defs;
	const int32_t pid = (int32_t)pp_cursor_u32(&record->body),
		      parent_pid = (int32_t)pp_cursor_u32(&record->body);
	const int32_t tid = (int32_t)pp_cursor_u32(&record->body),
		      parent_tid = (int32_t)pp_cursor_u32(&record->body);

	if (record->type == PERF_RECORD_EXIT) {
		change->type = PP_CHANGE_EXIT;
		change->thread = current_thread(translator, pid, tid);
		return;
	}
	change->type = record->misc & PERF_RECORD_MISC_FORK_EXEC ? PP_CHANGE_FOUND : PP_CHANGE_FORK;
	change->other = current_thread(translator, parent_pid, parent_tid);
	change->thread = pp_add_thread(
		defs, (struct pp_thread){ pid, tid, pp_thread(defs, change->other).comm });
}

static void take_switch(struct pp_translator *translator, struct pp_record *record,
			struct pp_change *change)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		change->type = PP_CHANGE_SWITCH_IN;
	else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		change->type = PP_CHANGE_PREEMPT;
	else
		change->type = PP_CHANGE_SWITCH_OUT;
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		change->other = take_thread(translator, &record->body);
}

static void take_aux(struct pp_translator *translator, struct pp_cursor *in,
		     struct pp_change *change)
{
	const uint64_t offset = pp_cursor_u64(in), size = pp_cursor_u64(in),
		       flags = pp_cursor_u64(in);

	if (flags & PERF_AUX_FLAG_COLLISION)
		pp_notes_addf(&translator->notes, PP_LEVEL_WARNING, "trace-collisions", 1,
			      "stretches of trace had samples collide; use a longer period");
	if (!(flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)))
		return;
	pp_notes_addf(&translator->notes, PP_LEVEL_LOSS, "lost-trace", 1,
		      "times trace was lost while recording; use a larger trace buffer");
	change->type = PP_CHANGE_TRACE_LOST;
	change->offset = offset + size;
}

static void take_text_poke(struct pp_translator *translator, struct pp_cursor *in,
			   struct pp_change *change)
{
	const struct pp_location location = { .address = pp_cursor_u64(in),
					      .cpumode = PP_CPUMODE_KERNEL };
	const uint16_t old_size = pp_cursor_u16(in), new_size = pp_cursor_u16(in);

	change->type = PP_CHANGE_TEXT_POKE;
	change->address = pp_history_locate(translator->history, PP_KERNEL_PID, PP_NOW, location);
	change->old_bytes = pp_cursor_bytes(in, old_size);
	change->new_bytes = pp_cursor_bytes(in, new_size);
}

static void take_cgroup(struct pp_translator *translator, struct pp_cursor *in)
{
	const uint64_t id = pp_cursor_u64(in);

	*pp_map_at(&translator->cgroups, id, 0) = pp_pool_intern(
		&translator->cgroup_paths, pp_cursor_padded_text(in, pp_cursor_left(in)));
}

/*
 * A recorder ends with an untimed LOST_SAMPLES record for each event's own counter of loss. That
 * covers the LOST records too, which only report loss once there is room again.
 */
static void take_lost(struct pp_translator *translator, const struct pp_perf_event *event,
		      struct pp_record *record, uint64_t time)
{
	if (record->type == PERF_RECORD_LOST)
		pp_cursor_u64(&record->body); /* id */

	const uint64_t count = pp_cursor_u64(&record->body);

	if (record->type == PERF_RECORD_LOST)
		translator->totals.lost += count;
	else if (record->misc & MISC_LOST_BY_FILTER)
		return;
	else if (!time && event->attr.read_format & PP_FORMAT_LOST)
		translator->counted_lost += count;
	else if (count)
		pp_notes_addf(&translator->notes, PP_LEVEL_LOSS, "lost-samples", count,
			      "samples were dropped by the hardware; use a longer period");
}

static bool take_body(struct pp_translator *translator, const struct pp_perf_event *event,
		      struct pp_record *record, struct pp_change *change)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_KSYMBOL:
		return pp_translate_mapping(translator, record, change);
	case PERF_RECORD_COMM:
		take_comm(translator->config.defs, record, change);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(translator, record, change);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		take_switch(translator, record, change);
		break;
	case PERF_RECORD_ITRACE_START:
		change->type = PP_CHANGE_TRACE_START;
		change->thread = take_thread(translator, &record->body);
		break;
	case PERF_RECORD_AUX:
		take_aux(translator, &record->body, change);
		break;
	case RECORD_AUX_OUTPUT_HW_ID:
		change->type = PP_CHANGE_TRACE_COUNTER;
		change->event =
			pp_perf_event_define(translator->config.events->list.items[event->index],
					     translator->config.defs);
		change->offset = pp_cursor_u64(&record->body);
		break;
	case PERF_RECORD_TEXT_POKE:
		take_text_poke(translator, &record->body, change);
		break;
	case PERF_RECORD_CGROUP:
		take_cgroup(translator, &record->body);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		take_lost(translator, event, record, change->time);
		break;
	case PERF_RECORD_THROTTLE:
		pp_notes_addf(&translator->notes, PP_LEVEL_WARNING, "throttled", 1,
			      "times the kernel throttled sampling; use a lower frequency");
		break;
	default:
		break;
	}
	return !record->body.overrun;
}

void pp_translate_sideband(struct pp_translator *translator, const struct pp_perf_event *event,
			   struct pp_record record)
{
	const struct pp_sample_id who = pp_record_take_trailer(&record, &event->attr);
	struct pp_change change = { .time = who.time, .cpu = who.cpu };

	pp_sample_locator_flush(translator->locator);
	if (!take_body(translator, event, &record, &change)) {
		translator->totals.malformed++;
		return;
	}
	if (change.type == PP_CHANGE_UNKNOWN)
		return;
	if (!change.thread)
		change.thread = current_thread(translator, who.pid, who.tid);
	pp_history_apply(translator->history, &change);
	if (pp_history_has_grown(translator->history))
		pp_history_forget(translator->history, change.time);
	if (translator->config.observe)
		translator->config.observe(translator->config.task_filter, &change);
	if (translator->share_history)
		pp_change_append(&translator->changes, translator->config.defs, &change);
}
