#include "record/activity/state.h"

#include "base/clock.h"
#include "base/order.h"
#include "base/parse.h"
#include "record/capture/existing.h"

/* How long before the end of a recording the signal that ended it may have come. */
#define SIGNAL_NOTICE_NS (PP_SECOND / 10)

enum {
	QUEUE_MEMORY = 128 << 20,
	QUEUED_WHEN_BEHIND = 2 << 20,
};

static bool is_alive(void *tracker, int32_t pid)
{
	return pp_map_get(&((struct pp_tracker *)tracker)->living, (uint32_t)pid, 0) != 0;
}

struct pp_tracker *pp_tracker_create(const struct pp_tracker_config *config)
{
	struct pp_tracker *tracker = pp_alloc(1, sizeof(*tracker));
	struct pp_error error;

	tracker->config = *config;
	tracker->queue = pp_order_create(QUEUE_MEMORY);
	tracker->start = tracker->signals_from = UINT64_MAX;
	tracker->in_namespace = pp_in_pid_namespace();
	tracker->user_stacks = pp_user_stacks_create(
		&(struct pp_user_stacks_config){ config->defs, is_alive, tracker, config->publish,
						 config->listener, config->walks });
	tracker->kernel_stacks = (struct pp_kernel_stacks){ config->defs, config->history };
	pp_span_rows_init(&tracker->rows, &tracker->config);
	if (config->off_cpu && config->stackless)
		pp_span_note_stackless(&tracker->notes);
	else if (config->off_cpu && pp_kernel_stacks_load(&tracker->kernel_stacks, &error) < 0)
		pp_notes_addf(&tracker->notes, PP_LEVEL_WARNING, "no-wait-kinds", 0,
			      "the kinds of waits are not known: %s", error.text);
	if (config->off_cpu && config->tracked == PP_TRACK_GLIMPSED)
		pp_notes_addf(
			&tracker->notes, PP_LEVEL_WARNING, "some-cpus", 0,
			"only some CPUs are recorded, so a thread's time on the others counts as waiting");
	return tracker;
}

void pp_tracker_destroy(struct pp_tracker *tracker)
{
	if (!tracker)
		return;
	pp_order_destroy(tracker->queue);
	pp_buf_free(&tracker->packed);
	pp_tasks_free(tracker);
	pp_calls_free(tracker);
	pp_user_stacks_destroy(tracker->user_stacks);
	pp_kernel_stacks_deinit(&tracker->kernel_stacks);
	pp_throttling_free(&tracker->throttling);
	pp_span_rows_deinit(&tracker->rows);
	pp_notes_free(&tracker->notes);
	free(tracker->clock);
	free(tracker);
}

void pp_tracker_await_exec(struct pp_tracker *tracker, int32_t pid)
{
	pp_task_add(tracker, &(struct pp_activity_parts){ { .pid = pid, .tid = pid } },
		    PP_TASK_BEFORE_EXEC)
		->cpu_group = pp_throttling_group_of(&tracker->throttling, pid, 0);
}

void pp_tracker_start(struct pp_tracker *tracker, uint64_t time)
{
	tracker->start = time;
}

/* In the queue, the head is followed by the parts, and a dump's bytes by the rest of it. */
void pp_tracker_push(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	struct pp_activity head = activity->head;
	const struct pp_user_dump *dump = activity->dump;
	struct pp_buf *packed = &tracker->packed;

	if (dump && !head.stack_token &&
	    (head.stack = pp_user_stacks_recognise(tracker->user_stacks, head.pid, dump)))
		dump = NULL;
	head.arguments_size = (uint16_t)activity->arguments.size;
	head.frames_size = (uint16_t)activity->frames.size;
	head.text_size = (uint16_t)activity->text.size;
	packed->size = 0;
	pp_buf_add(packed, &head, sizeof(head));
	pp_buf_add(packed, activity->arguments.data, head.arguments_size);
	pp_buf_add(packed, activity->frames.data, head.frames_size);
	pp_buf_add(packed, activity->text.data, head.text_size);
	if (dump) {
		pp_buf_add(packed, dump, sizeof(*dump));
		pp_buf_bytes(packed, dump->bytes);
	}
	tracker->queued += packed->size;
	if (!pp_failed(&tracker->failure) &&
	    pp_order_push(tracker->queue,
			  &(struct pp_order_entry){ head.time, .bytes = pp_buf_view(packed) },
			  &tracker->failure) < 0)
		pp_error_set(&tracker->failure, "cannot queue activities: %s",
			     tracker->failure.text);
}

static void unpack(struct pp_bytes bytes, struct pp_activity_parts *activity,
		   struct pp_user_dump *dump)
{
	const struct pp_activity *head = memcpy(&activity->head, bytes.data, sizeof(*head));
	const uint8_t *at = bytes.data + sizeof(*head);

	activity->arguments = (struct pp_bytes){ at, head->arguments_size };
	activity->frames = (struct pp_bytes){ at += head->arguments_size, head->frames_size };
	activity->text = (struct pp_bytes){ at += head->frames_size, head->text_size };
	activity->dump = dump;
	at += head->text_size;
	dump->abi = 0;
	if (at == bytes.data + bytes.size)
		return;
	memcpy(dump, at, sizeof(*dump));
	dump->bytes.data = at + sizeof(*dump);
}

bool pp_tracker_is_behind(const struct pp_tracker *tracker)
{
	return tracker->queued >= QUEUED_WHEN_BEHIND;
}

void pp_tracker_poll(struct pp_tracker *tracker)
{
	pp_throttling_poll(&tracker->throttling);
}

void pp_tracker_observe(struct pp_tracker *tracker, const struct pp_change *change)
{
	const struct pp_defs *defs = tracker->config.defs;
	const struct pp_thread thread = pp_thread(defs, change->thread);
	struct pp_activity_parts activity = {
		{ change->time, .pid = thread.pid, .tid = thread.tid,
		  .subject = pp_thread(defs, change->other).tid, .cpu = (uint16_t)change->cpu },
		.text = pp_blob(defs, thread.comm),
	};

	if (change->type == PP_CHANGE_FORK)
		activity.head.type = PP_ACTIVITY_FORK;
	else if (change->type == PP_CHANGE_EXEC)
		activity.head.type = PP_ACTIVITY_EXEC;
	else if (change->type == PP_CHANGE_COMM)
		activity.head.type = PP_ACTIVITY_RENAME;
	else if (change->type == PP_CHANGE_EXIT)
		activity.head.type = PP_ACTIVITY_EXIT;
	else
		return;
	pp_tracker_push(tracker, &activity);
}

/* Of two clocks, only the first counts, as in histo --wall. */
static bool is_the_clock(struct pp_tracker *tracker, pp_id event)
{
	const char *name =
		pp_string(tracker->config.defs, pp_event(tracker->config.defs, event).name);

	if (!tracker->clock && pp_event_is_cpu_clock(name))
		tracker->clock = pp_strdup(name);
	return tracker->clock && !strcmp(name, tracker->clock);
}

static void count_samples(struct pp_tracker *tracker, struct pp_batch *batch)
{
	struct pp_defs *defs = tracker->config.defs;
	struct pp_column *states = pp_batch_column(batch, &pp_span_specs[PP_SPAN_STATE]);
	const pp_id running = pp_add_string(defs, PP_STATE_RUNNING);

	for (size_t row = 0; row < batch->rows; row++) {
		const int32_t tid = pp_thread(defs, pp_get_id(batch->col[PP_COL_THREAD], row)).tid;

		if (!is_the_clock(tracker, pp_get_id(batch->col[PP_COL_EVENT], row)) || !tid)
			continue;
		*pp_map_at(&tracker->sampled, (uint32_t)tid, 0) += pp_row_period(batch, row);
		if (states)
			pp_set(states, row, running);
	}
}

static void carry_ids(struct pp_tracker *tracker, struct pp_importer *carry)
{
	pp_span_rows_release_ids(&tracker->rows);
	pp_tasks_carry(tracker, carry);
	pp_user_stacks_carry(tracker->user_stacks, carry);
	pp_kernel_stacks_forget(&tracker->kernel_stacks);
	pp_calls_forget_ids(tracker);
}

/* A span is written at its end, with the time of its start. */
static uint64_t hold_back(const struct pp_tracker *tracker, uint64_t time)
{
	const uint64_t open = pp_tasks_earliest(tracker),
		       summed = pp_span_rows_earliest(&tracker->rows);

	return PP_MIN(PP_MIN(time, tracker->advanced), PP_MIN(open, summed));
}

void pp_tracker_feed(struct pp_tracker *tracker, struct pp_item *item)
{
	if (item->type == PP_ITEM_WATERMARK)
		item->time = hold_back(tracker, item->time);
	else if (item->type == PP_ITEM_RESET)
		carry_ids(tracker, item->carry);
	else if (item->type == PP_ITEM_HEADER || pp_item_has_rows(item, PP_TABLE_HISTORY))
		pp_user_stacks_feed(tracker->user_stacks, item);
	else if (pp_item_has_rows(item, PP_TABLE_RECORDS) && tracker->config.remainder)
		count_samples(tracker, item->batch);
	if (item->type == PP_ITEM_HEADER)
		pp_span_rows_define_events(&tracker->rows);
}

static void dispatch(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	const enum pp_activity_type type = activity->head.type;
	const bool is_call = type == PP_ACTIVITY_CALL || type == PP_ACTIVITY_RETURN;

	if (type >= PP_ACTIVITY_FOUND && type != PP_ACTIVITY_ASLEEP) {
		pp_tasks_apply(tracker, activity);
		return;
	}
	if (type == PP_ACTIVITY_WAKE) {
		pp_waiting_wake(tracker, activity);
		return;
	}

	struct pp_task *task = pp_task_heard(tracker, &activity->head);

	if (!task || task->frozen)
		return;
	if (tracker->config.off_cpu && !is_call)
		pp_waiting_apply(tracker, task, activity);
	if (tracker->config.syscalls && (is_call || type == PP_ACTIVITY_ASLEEP))
		pp_calls_apply(tracker, task, activity);
}

static int handle_until(struct pp_tracker *tracker, uint64_t time, struct pp_error *error)
{
	struct pp_activity_parts activity;
	struct pp_user_dump dump;

	for (struct pp_order_entry entry;
	     !pp_failed(&tracker->failure) && pp_order_peek(tracker->queue, time, &entry);) {
		unpack(entry.bytes, &activity, &dump);
		tracker->now = PP_MAX(tracker->now, entry.time);
		dispatch(tracker, &activity);
		if (pp_order_pop(tracker->queue, &tracker->failure) < 0)
			break;
	}
	tracker->queued = 0;
	return pp_failed(&tracker->failure) ? pp_fail(error, "%s", tracker->failure.text) : 0;
}

int pp_tracker_advance(struct pp_tracker *tracker, uint64_t time, struct pp_error *error)
{
	if (handle_until(tracker, time, error) < 0)
		return -1;
	pp_user_stacks_feed(tracker->user_stacks,
			    &(struct pp_item){ .type = PP_ITEM_WATERMARK, .time = time });
	pp_span_rows_flush(&tracker->rows, time);
	tracker->advanced = time;
	return 0;
}

int pp_tracker_finish(struct pp_tracker *tracker, uint64_t time, bool by_signal,
		      struct pp_notes *notes, struct pp_error *error)
{
	if (by_signal)
		tracker->signals_from = time - SIGNAL_NOTICE_NS;
	if (handle_until(tracker, time, error) < 0)
		return -1;
	pp_tasks_finish(tracker, PP_MAX(time, tracker->now));
	pp_span_rows_flush(&tracker->rows, UINT64_MAX);
	pp_notes_add_all(notes, &tracker->notes);
	pp_user_stacks_report(tracker->user_stacks, notes);
	if (tracker->unseen_arrivals)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "unseen-arrivals", tracker->unseen_arrivals,
			"times a thread's return to a CPU was not seen; from its waking on, it counts as running");
	return 0;
}

uint64_t pp_tracker_spans(const struct pp_tracker *tracker)
{
	return tracker->rows.spans;
}
