/* Which threads the tracker follows, from their birth to their end. */
#include "record/activity/state.h"

static void end_task(struct pp_tracker *tracker, struct pp_task *task, uint64_t time)
{
	pp_waiting_finish(tracker, task, time, true);
	--*pp_map_at(&tracker->living, (uint32_t)task->pid, 0);
	*task = (struct pp_task){ task->pid, task->tid, .thread = task->thread,
				  .state = PP_TASK_ENDED, .since = time };
}

struct pp_task *pp_task_add(struct pp_tracker *tracker, const struct pp_activity_parts *activity,
			    enum pp_task_state state)
{
	const struct pp_activity *head = &activity->head;
	struct pp_task *task = pp_task_slot(tracker, head->tid);

	if (task->state == PP_TASK_UNKNOWN)
		task->since = head->time; /* it was found because it had just been born */
	if (task->state != PP_TASK_ENDED)
		end_task(tracker, task, head->time);
	*task = (struct pp_task){ head->pid,          head->tid,           .state = state,
				  .born = head->time, .since = head->time, .cpu = PP_NO_CPU };
	if (state != PP_TASK_BEFORE_EXEC)
		task->thread = pp_task_define(tracker->config.defs, head, activity->text);
	++*pp_map_at(&tracker->living, (uint32_t)head->pid, 0);
	return task;
}

struct pp_task *pp_task_heard(struct pp_tracker *tracker, const struct pp_activity *activity)
{
	struct pp_task *task = pp_task_find(tracker, activity->tid);

	if (task || tracker->config.tracked < PP_TRACK_HEARD || activity->tid <= 0 ||
	    pp_map_find(&tracker->by_tid, (uint32_t)activity->tid, 0))
		return task;

	const struct pp_defs *defs = tracker->config.defs;
	const pp_id thread =
		pp_history_thread(tracker->config.history, activity->pid, activity->tid, PP_NOW);

	return pp_task_add(tracker,
			   &(struct pp_activity_parts){
				   *activity, .text = pp_blob(defs, pp_thread(defs, thread).comm) },
			   PP_TASK_RUNNING);
}

static void apply_fork(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	const struct pp_task *parent = pp_task_find(tracker, activity->head.subject);
	const enum pp_tracked tracked = tracker->config.tracked;

	if (!parent || tracked == PP_TRACK_FOUND || tracked == PP_TRACK_GLIMPSED)
		return;

	const struct pp_task inherited = *parent;
	struct pp_task *task = pp_task_add(tracker, activity, PP_TASK_RUNNABLE);

	task->cpu_group = inherited.cpu_group;
	task->cpu_group_read = inherited.cpu_group_read;
	task->has_called = true;
	task->last_call_is_32_bit = inherited.last_call_is_32_bit;
}

/* An exec ends the other threads, and whichever thread made it now has the process's number. */
static void apply_exec(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;
	struct pp_task *task = pp_task_find(tracker, head->tid);
	const uint64_t threads = pp_map_get(&tracker->living, (uint32_t)head->pid, 0);
	struct pp_call call = task ? task->call : (struct pp_call){ 0 };

	if (!threads)
		return;
	for (size_t i = 0; (!task || threads > 1) && i < tracker->tasks.count; i++) {
		struct pp_task *other = tracker->tasks.items[i];

		if (other->state == PP_TASK_ENDED || other == task || other->pid != head->pid)
			continue;
		call = task ? call : other->call;
		end_task(tracker, other, head->time);
	}
	if (!task)
		task = pp_task_add(tracker, activity, PP_TASK_RUNNING);
	task->thread = pp_task_define(tracker->config.defs, head, activity->text);
	if (task->state == PP_TASK_BEFORE_EXEC) {
		task->state = PP_TASK_RUNNING;
		task->born = task->since = head->time;
		call.thread = task->thread;
		call.start = head->time;
		call.number = pp_syscall_execve();
		call.cpu = head->cpu;
	}
	task->call = call;
}

void pp_tasks_apply(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;
	struct pp_task *task = pp_task_find(tracker, head->tid);

	if (head->type == PP_ACTIVITY_FORK) {
		apply_fork(tracker, activity);
	} else if (head->type == PP_ACTIVITY_EXEC) {
		apply_exec(tracker, activity);
	} else if (head->type == PP_ACTIVITY_FOUND) {
		task = task ? task : pp_task_add(tracker, activity, PP_TASK_UNKNOWN);
		task->state = PP_TASK_UNKNOWN;
		task->born = task->since = head->time;
		task->began_earlier = true;
		task->has_called = false;
		task->running = task->call.start = 0;
		task->cpu_group = (uint32_t)head->value;
	} else if (task && head->type == PP_ACTIVITY_EXIT) {
		if (!task->frozen)
			end_task(tracker, task, head->time);
	} else if (task && task->state != PP_TASK_BEFORE_EXEC) {
		task->thread = pp_task_define(tracker->config.defs, head, activity->text);
	}
}

void pp_tasks_finish(struct pp_tracker *tracker, uint64_t time)
{
	for (size_t i = 0; i < tracker->tasks.count; i++) {
		struct pp_task *task = tracker->tasks.items[i];

		if (task->state >= PP_TASK_BEFORE_EXEC)
			continue;
		pp_waiting_finish(tracker, task, time, false);
		pp_calls_finish(tracker, task, time);
	}
}
