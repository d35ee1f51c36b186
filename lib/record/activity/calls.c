/* System calls, from their entry to their return. */
#include "record/activity/state.h"

#include "record/activity/file_name.h"

static pp_id file_of(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	const uint64_t token = activity->head.file_token;
	struct pp_buf name = { 0 };

	if (activity->text.size)
		pp_file_name(&name, activity->head.text_form, activity->text);
	if (!token) {
		const pp_id id =
			name.size ? pp_add_blob(tracker->config.defs, pp_buf_view(&name)) : 0;

		pp_buf_free(&name);
		return id;
	}
	if (!tracker->files)
		tracker->files = pp_alloc(PP_ACTIVITY_TOKENS, sizeof(*tracker->files));

	struct pp_file_token *file = &tracker->files[token % PP_ACTIVITY_TOKENS];

	if (activity->text.size) {
		free(file->name);
		pp_buf_c_string(&name);
		*file = (struct pp_file_token){ token, (char *)name.data };
	}
	if (file->token != token)
		return 0;
	return file->id ? file->id : (file->id = pp_add_string(tracker->config.defs, file->name));
}

static void put_call(struct pp_tracker *tracker, struct pp_task *task, uint64_t end,
		     const struct pp_activity *returned)
{
	struct pp_call *call = &task->call;
	const struct pp_call_row row = {
		.thread = call->thread,
		.stack = call->stack,
		.file = call->file,
		.cpu = call->cpu,
		.syscall = pp_syscall_table_get(&tracker->syscalls, call->number),
		.arguments = call->has_arguments ? call->arguments : NULL,
		.result = returned ? (int64_t)returned->value : 0,
		.open = (call->began_earlier ? PP_OPEN_START : 0) | (returned ? 0 : PP_OPEN_END),
	};

	/* As in strace -c, exit and exit_group are no calls. */
	if (row.syscall->returns)
		pp_span_rows_put_call(&tracker->rows, &row, call->start, PP_MAX(end, call->start));
	*call = (struct pp_call){ 0 };
}

static void enter(struct pp_tracker *tracker, struct pp_task *task,
		  const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;
	const bool found = head->type == PP_ACTIVITY_ASLEEP;
	struct pp_call *call = &task->call;

	if (found && (task->has_called || head->subject == PP_NO_SYSCALL))
		return;
	*call = (struct pp_call){
		.start = found ? task->born : head->time,
		.number = head->subject,
		.cpu = found ? PP_NO_CPU : head->cpu,
		.thread = task->thread,
		.file = file_of(tracker, activity),
		.began_earlier = found,
		.has_arguments = activity->arguments.size == sizeof(call->arguments),
	};
	task->last_call_is_32_bit = pp_syscall_is_32_bit(call->number);
	if (call->has_arguments)
		memcpy(call->arguments, activity->arguments.data, sizeof(call->arguments));
	if (task->state != PP_TASK_BEFORE_EXEC)
		call->stack = pp_task_user_stack(tracker, task, activity).stack;
}

/* Seccomp runs before the tracepoint of the entry, so a call that it refuses is seen only to fail.
 */
static void enter_refused(const struct pp_tracker *tracker, struct pp_task *task,
			  const struct pp_activity *returned)
{
	int32_t number = returned->subject;

	if (!task->has_called || tracker->config.tracked == PP_TRACK_GLIMPSED || number < 0 ||
	    !pp_is_failure((int64_t)returned->value))
		return;
	if (task->last_call_is_32_bit &&
	    number < PP_SYSCALL_LIMIT) /* that tracepoint does not tell */
		number += PP_SYSCALL_32_BIT;
	task->call = (struct pp_call){ returned->time, number, returned->cpu, task->thread };
}

void pp_calls_apply(struct pp_tracker *tracker, struct pp_task *task,
		    const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;

	if (head->type != PP_ACTIVITY_RETURN) {
		enter(tracker, task, activity);
	} else if (head->time >= tracker->signals_from &&
		   pp_is_interruption((int64_t)head->value)) {
		task->frozen = true;
	} else {
		const pp_id file = file_of(tracker, activity);

		if (!task->call.start)
			enter_refused(tracker, task, head);
		task->call.file = file ? file : task->call.file;
		if (task->call.start && task->state != PP_TASK_BEFORE_EXEC)
			put_call(tracker, task, head->time, head);
	}
	task->has_called = true;
}

void pp_calls_finish(struct pp_tracker *tracker, struct pp_task *task, uint64_t time)
{
	if (tracker->config.syscalls && task->call.start && time >= tracker->start)
		put_call(tracker, task, time, NULL);
}

void pp_calls_forget_ids(struct pp_tracker *tracker)
{
	for (size_t i = 0; tracker->files && i < PP_ACTIVITY_TOKENS; i++)
		tracker->files[i].id = 0;
	for (size_t i = 0; i < tracker->syscalls.calls.count; i++)
		tracker->syscalls.calls.items[i]->id = 0;
}

void pp_calls_free(struct pp_tracker *tracker)
{
	for (size_t i = 0; tracker->files && i < PP_ACTIVITY_TOKENS; i++)
		free(tracker->files[i].name);
	free(tracker->files);
	pp_syscall_table_free(&tracker->syscalls);
}
