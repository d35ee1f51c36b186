/* A thread's way from running to blocked to runnable, and what each wait was for. */
#include "record/activity/state.h"

#include "base/clock.h"

#include <linux/futex.h>

#define MICROSECOND UINT64_C(1000)

/* A thread may be woken on its way off the CPU, this long before it has left. */
#define EARLY_WAKE_NS (100 * MICROSECOND)

/* A shorter wait for a CPU is not laid against a quota. */
#define THROTTLED_MIN_NS (500 * MICROSECOND)
#define CPU_GROUP_LIFE_NS (PP_SECOND / 10)

/* C libraries wait for a mutex with FUTEX_WAIT, and for a condition with FUTEX_WAIT_BITSET. */
static bool waits_as_for_condition(const struct pp_task *task)
{
	return task->kernel.traits & PP_TRAIT_FUTEX &&
	       ((int)task->user.operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

/* What a thread that waited for any of several things was in fact waiting for. */
static enum pp_wait_kind kind_of(const struct pp_task *task)
{
	const struct pp_kernel_stack own = task->kernel, waker = task->wake.kernel;

	if (own.traits & PP_TRAIT_FUTEX)
		return waker.traits & PP_TRAIT_TIMER || waker.kind == PP_WAIT_CHILD ? waker.kind
										    : own.kind;
	if (!(own.traits & PP_TRAIT_AWAITS_WORK) || own.kind == PP_WAIT_NETWORK)
		return own.kind;
	if (waker.kind && waker.kind != PP_WAIT_PAGE_FAULT && waker.kind != PP_WAIT_LOCK)
		return waker.kind;
	return waker.traits & PP_TRAIT_SIGNAL ? PP_WAIT_SIGNAL : own.kind;
}

static bool is_idle(const struct pp_task *task, const struct pp_wait_row *row)
{
	const struct pp_kernel_stack own = task->kernel;

	if (own.traits & PP_TRAIT_FUTEX)
		return waits_as_for_condition(task);
	if (own.traits & PP_TRAIT_AWAITS_WORK) /* PostgreSQL hands a lock over by a signal */
		return own.kind != PP_WAIT_POLL || row->kind != PP_WAIT_SIGNAL;
	if (own.traits & PP_TRAIT_KERNEL_THREAD)
		return own.kind == PP_WAIT_OTHER;
	return row->open == PP_OPEN_BOTH &&
	       (own.kind == PP_WAIT_PIPE || own.kind == PP_WAIT_NETWORK ||
		own.kind == PP_WAIT_TERMINAL);
}

/* The columns that all parts of the present wait share. */
static struct pp_wait_row row_of(const struct pp_task *task)
{
	return (struct pp_wait_row){ .thread = task->thread,
				     .stack = task->user.stack ? task->user.stack
							       : task->kernel.stack,
				     .kernel_stack = task->kernel.stack,
				     .cpu = task->cpu };
}

static uint8_t open_ends(const struct pp_task *task, uint64_t start, bool unfinished)
{
	return (task->began_earlier && start == task->since ? PP_OPEN_START : 0) |
	       (unfinished ? PP_OPEN_END : 0);
}

static void put_blocked(struct pp_tracker *tracker, const struct pp_task *task, uint64_t end,
			bool unfinished)
{
	const struct pp_wake *wake = &task->wake;
	struct pp_wait_row row = row_of(task);
	const bool locks = waits_as_for_condition(task) &&
			   pp_user_stacks_takes_lock(tracker->user_stacks, task->user.stack);

	row.kind = (uint8_t)(locks ? PP_WAIT_LOCK : kind_of(task));
	row.open = open_ends(task, task->since, unfinished);
	row.idle = !locks && is_idle(task, &row);
	if (wake->time && (wake->kernel.traits & PP_TRAIT_INTERRUPT || !wake->thread)) {
		row.waker = pp_span_rows_interrupt(&tracker->rows);
		row.waker_stack = wake->kernel.stack;
	} else if (wake->time) {
		row.waker = wake->thread;
		row.waker_stack = pp_kernel_stacks_join(&tracker->kernel_stacks, wake->user,
							wake->kernel.stack);
	}
	pp_span_rows_put_wait(&tracker->rows, &row, task->since, end);
}

static uint64_t throttled_part(struct pp_tracker *tracker, struct pp_task *task, uint64_t start,
			       uint64_t end)
{
	if (end - start < THROTTLED_MIN_NS)
		return 0;
	if (end - task->cpu_group_read >= CPU_GROUP_LIFE_NS) {
		const uint32_t group = pp_throttling_group_of(
			&tracker->throttling, task->tid, PP_MAX(task->cpu_group_read, task->born));

		task->cpu_group = group ? group : task->cpu_group;
		task->cpu_group_read = end;
	}
	return pp_throttling_within(&tracker->throttling, task->cpu_group, start, end);
}

static void put_runnable(struct pp_tracker *tracker, struct pp_task *task, uint64_t start,
			 uint64_t end, bool unfinished)
{
	const uint64_t released = start + throttled_part(tracker, task, start, end);
	struct pp_wait_row row = row_of(task);

	row.kind = PP_WAIT_THROTTLED;
	row.open = open_ends(task, start, unfinished && released == end);
	pp_span_rows_put_wait(&tracker->rows, &row, start, released);
	row.kind = PP_WAIT_RUN_QUEUE;
	row.open = open_ends(task, released, unfinished);
	pp_span_rows_put_wait(&tracker->rows, &row, released, end);
}

/* Ends the present wait. The thread is running from then on. */
static void end_wait(struct pp_tracker *tracker, struct pp_task *task, uint64_t end,
		     bool unfinished)
{
	uint64_t woken = task->since;

	end = PP_MAX(end, task->since);
	if (task->state == PP_TASK_BLOCKED) {
		/* An early wake that no return to a CPU has followed was one for an earlier wait.
		 */
		if (task->wake.time + EARLY_WAKE_NS < task->since ||
		    (unfinished && task->wake.time < task->since))
			task->wake = (struct pp_wake){ 0 };
		woken = task->wake.time ? PP_MIN(PP_MAX(task->wake.time, woken), end) : end;
		put_blocked(tracker, task, woken, unfinished && !task->wake.time);
	}
	put_runnable(tracker, task, woken, end, unfinished);
	task->state = PP_TASK_RUNNING;
	task->since = end;
	task->began_earlier = false;
	task->wake = (struct pp_wake){ 0 };
}

static bool is_waiting(const struct pp_task *task)
{
	return task->state == PP_TASK_BLOCKED || task->state == PP_TASK_RUNNABLE;
}

/* It turns out to have been running. The scheduler's count, if we have it, says since when. */
static void end_wait_unseen(struct pp_tracker *tracker, struct pp_task *task, uint64_t now,
			    uint64_t runtime)
{
	if (runtime && task->runtime && runtime - task->runtime <= now - task->since) {
		end_wait(tracker, task, now - (runtime - task->runtime), false);
		return;
	}
	tracker->unseen_arrivals++;
	end_wait(tracker, task, task->state == PP_TASK_BLOCKED ? task->wake.time : 0, false);
}

static void take_stacks(struct pp_tracker *tracker, struct pp_task *task,
			const struct pp_activity_parts *activity)
{
	task->kernel = pp_kernel_stacks_resolve(&tracker->kernel_stacks, activity->frames);
	task->user = task->kernel.traits & PP_TRAIT_LOADING
			     ? (struct pp_user_stack){ 0 }
			     : pp_task_user_stack(tracker, task, activity);
}

static void leave(struct pp_tracker *tracker, struct pp_task *task,
		  const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;

	if (is_waiting(task))
		end_wait_unseen(tracker, task, head->time, head->value);
	task->running += head->time - PP_MIN(task->since, head->time);
	task->state = head->type == PP_ACTIVITY_BLOCK ? PP_TASK_BLOCKED : PP_TASK_RUNNABLE;
	task->since = PP_MAX(task->since, head->time);
	task->began_earlier = false;
	task->cpu = head->cpu;
	task->runtime = head->value;
	pp_task_set_host_tid(tracker, task, head->subject);
	take_stacks(tracker, task, activity);
}

void pp_waiting_apply(struct pp_tracker *tracker, struct pp_task *task,
		      const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;

	if (task->state == PP_TASK_BEFORE_EXEC)
		return;
	if (head->type == PP_ACTIVITY_ASLEEP) {
		if (task->state != PP_TASK_UNKNOWN)
			return;
		task->state = PP_TASK_BLOCKED;
		take_stacks(tracker, task, activity);
	} else if (head->type != PP_ACTIVITY_ARRIVE) {
		leave(tracker, task, activity);
	} else if (task->state != PP_TASK_RUNNING) {
		end_wait(tracker, task, head->time, false);
	}
}

/* Tracepoints tell of a wake twice: with the kernel's frames, and with the waker's own stack. */
static bool is_same_wake(const struct pp_wake *wake, const struct pp_activity_parts *activity)
{
	return wake->time && wake->tid == activity->head.tid &&
	       (activity->frames.size ? !wake->kernel.stack : !wake->user) &&
	       activity->head.time - wake->time < EARLY_WAKE_NS;
}

void pp_waiting_wake(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;
	struct pp_task *task = pp_task_find_by_host(tracker, head->subject);
	const struct pp_task *waker = pp_task_find(tracker, head->tid);

	waker = waker && waker->state != PP_TASK_BEFORE_EXEC ? waker : NULL;
	/* A stack that comes with a token is needed for later, even if not for now. */
	const pp_id user = waker && (task || head->stack_token)
				   ? pp_task_user_stack(tracker, waker, activity).stack
				   : 0;

	if (!task || task->state == PP_TASK_BEFORE_EXEC || task->frozen)
		return;

	struct pp_wake *wake = &task->wake;

	if (task->state == PP_TASK_UNKNOWN)
		task->state = PP_TASK_BLOCKED;
	if (!is_same_wake(wake, activity)) {
		if (is_waiting(task) && wake->time > task->since)
			return;
		*wake = (struct pp_wake){ head->time, head->tid };
	}
	if (user)
		wake->user = user;
	if (activity->frames.size)
		wake->kernel = pp_kernel_stacks_resolve(&tracker->kernel_stacks, activity->frames);
	if (waker)
		wake->thread = waker->thread;
	else if (head->tid > 0 && !(wake->kernel.traits & PP_TRAIT_INTERRUPT))
		wake->thread = pp_task_outsider(tracker, activity);
	else if (head->tid > 0 || !tracker->in_namespace)
		wake->thread = 0;
	else
		wake->thread = pp_span_rows_host(&tracker->rows);
	if (wake->kernel.traits & PP_TRAIT_SIGNAL && head->time >= tracker->signals_from &&
	    task->state == PP_TASK_BLOCKED) {
		*wake = (struct pp_wake){ 0 };
		task->frozen = true;
	}
}

void pp_waiting_finish(struct pp_tracker *tracker, struct pp_task *task, uint64_t time, bool ended)
{
	uint64_t *sampled = pp_map_at(&tracker->sampled, (uint32_t)task->tid, 0);

	if (!tracker->config.off_cpu || task->state == PP_TASK_BEFORE_EXEC || time < tracker->start)
		return;
	if (is_waiting(task) && tracker->config.tracked == PP_TRACK_GLIMPSED)
		task->since = time;
	else if (is_waiting(task) && ended)
		end_wait_unseen(tracker, task, time, 0);
	else if (is_waiting(task))
		end_wait(tracker, task, time, true);
	task->running += time - PP_MIN(task->since, time);
	if (tracker->config.remainder && task->running > *sampled)
		pp_span_rows_put_remainder(&tracker->rows, task->thread, time,
					   task->running - *sampled);
	*sampled = 0;
}
