/* Inside the tracker: its threads, and what its parts share. */
#pragma once

#include "record/activity/kernel_stacks.h"
#include "record/activity/rows.h"
#include "record/activity/syscall_table.h"
#include "record/activity/throttling.h"
#include "record/activity/tracker.h"

enum pp_task_state {
	PP_TASK_UNKNOWN, /* nothing has been heard since the recording began */
	PP_TASK_RUNNING,
	PP_TASK_BLOCKED, /* and runnable from its wake on, if there was one */
	PP_TASK_RUNNABLE,
	PP_TASK_BEFORE_EXEC,
	PP_TASK_ENDED,
};

struct pp_wake {
	uint64_t time; /* 0 if there is none */
	int32_t tid;
	pp_id thread, user;
	struct pp_kernel_stack kernel;
};

struct pp_call {
	uint64_t start; /* 0 if there is none */
	int32_t number;
	uint32_t cpu;
	pp_id thread, stack, file;
	bool began_earlier, has_arguments;
	uint64_t arguments[PP_SYSCALL_ARGUMENTS];
};

struct pp_task {
	int32_t pid, tid, host_tid;
	pp_id thread;
	enum pp_task_state state;
	uint64_t born, since; /* the second: in this state */
	uint64_t running;     /* in all, before `since` */
	uint32_t cpu;
	bool began_earlier; /* than the recording: the present wait */
	bool frozen;        /* by the signal that ended the recording */

	/* Of the present wait. */
	struct pp_user_stack user;
	struct pp_kernel_stack kernel;
	uint64_t runtime; /* the scheduler's count at its start, or 0 */
	struct pp_wake wake;

	uint32_t cpu_group;
	uint64_t cpu_group_read;

	struct pp_call call;
	bool has_called, last_call_is_32_bit;
};

struct pp_file_token {
	uint64_t token;
	char *name;
	pp_id id; /* 0 until it is needed */
};

struct pp_tracker {
	struct pp_tracker_config config;
	struct pp_order *queue;
	struct pp_buf packed;
	size_t queued; /* bytes, since the last advance */
	struct pp_error failure;
	uint64_t start, now, advanced;
	uint64_t signals_from; /* waits that a signal breaks from here on stay open */

	PP_VEC(struct pp_task *) tasks;
	struct pp_map by_tid, by_host_tid; /* -> 1 + index */
	struct pp_map living, sampled;     /* pid -> threads; tid -> nanoseconds */
	size_t kept;
	struct pp_task *recent;
	bool in_namespace;
	struct pp_outsider {
		int32_t tid;
		uint64_t until;
		char name[16];
	} * outsiders;

	struct pp_user_stacks *user_stacks;
	struct pp_kernel_stacks kernel_stacks;
	struct pp_throttling throttling;
	struct pp_syscall_table syscalls;
	struct pp_file_token *files;
	struct pp_span_rows rows;
	struct pp_notes notes;
	char *clock; /* the event whose samples stand for running time */
	uint64_t unseen_arrivals;
};

/* tasks.c */

/* These give NULL if there is none, or if it has ended. */
struct pp_task *pp_task_find(struct pp_tracker *tracker, int32_t tid);
struct pp_task *pp_task_find_by_host(struct pp_tracker *tracker, int32_t host_tid);
void pp_task_set_host_tid(struct pp_tracker *tracker, struct pp_task *task, int32_t host_tid);

/* The place for a thread. A new one has the state ENDED. */
struct pp_task *pp_task_slot(struct pp_tracker *tracker, int32_t tid);

pp_id pp_task_define(struct pp_defs *defs, const struct pp_activity *who, struct pp_bytes name);

/* The definition of a thread that is not tracked. */
pp_id pp_task_outsider(struct pp_tracker *tracker, const struct pp_activity_parts *activity);

/* The start of the oldest wait or call that may still be open, or UINT64_MAX. */
uint64_t pp_tasks_earliest(const struct pp_tracker *tracker);

void pp_tasks_carry(struct pp_tracker *tracker, struct pp_importer *carry);
void pp_tasks_free(struct pp_tracker *tracker);

static inline struct pp_user_stack pp_task_user_stack(struct pp_tracker *tracker,
						      const struct pp_task *task,
						      const struct pp_activity_parts *activity)
{
	return pp_user_stacks_resolve(tracker->user_stacks, &activity->head, activity->dump,
				      task->thread);
}

/* lifetime.c */

/* The thread of a source's activity, if it is tracked. */
struct pp_task *pp_task_heard(struct pp_tracker *tracker, const struct pp_activity *activity);

/* Takes the activities from FOUND to EXIT, but for ASLEEP. */
void pp_tasks_apply(struct pp_tracker *tracker, const struct pp_activity_parts *activity);
struct pp_task *pp_task_add(struct pp_tracker *tracker, const struct pp_activity_parts *activity,
			    enum pp_task_state state);
void pp_tasks_finish(struct pp_tracker *tracker, uint64_t time);

/* waiting.c */

void pp_waiting_apply(struct pp_tracker *tracker, struct pp_task *task,
		      const struct pp_activity_parts *activity);
void pp_waiting_wake(struct pp_tracker *tracker, const struct pp_activity_parts *activity);

/* Accounts for the rest of a thread's time: it has ended, or else the recording has. */
void pp_waiting_finish(struct pp_tracker *tracker, struct pp_task *task, uint64_t time, bool ended);

/* calls.c */

void pp_calls_apply(struct pp_tracker *tracker, struct pp_task *task,
		    const struct pp_activity_parts *activity);

/* The recording has ended. */
void pp_calls_finish(struct pp_tracker *tracker, struct pp_task *task, uint64_t time);
void pp_calls_forget_ids(struct pp_tracker *tracker);
void pp_calls_free(struct pp_tracker *tracker);
