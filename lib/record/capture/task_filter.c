#include "record/capture/task_filter.h"

/* What `tasks` holds about a number. */
enum {
	THREAD_IS_IN,
	PROCESS_IS_IN,
	BIRTHS,
	ENDED, /* when */
};

enum {
	TASKS_BEFORE_SWEEP = 1024
};

void pp_task_filter_free(struct pp_task_filter *task_filter)
{
	pp_map_free(&task_filter->tasks);
	pp_map_free(&task_filter->sources);
}

static uint64_t fact(const struct pp_task_filter *task_filter, int32_t number, unsigned int which)
{
	return pp_map_get(&task_filter->tasks, (uint32_t)number, which);
}

static void set_fact(struct pp_task_filter *task_filter, int32_t number, unsigned int which,
		     uint64_t value)
{
	if (value != fact(task_filter, number, which))
		*pp_map_at(&task_filter->tasks, (uint32_t)number, which) = value;
}

void pp_task_filter_admit(struct pp_task_filter *task_filter, int tid)
{
	set_fact(task_filter, tid, THREAD_IS_IN, true);
}

void pp_task_filter_admit_at_exec(struct pp_task_filter *task_filter, int pid)
{
	set_fact(task_filter, pid, PROCESS_IS_IN, true);
}

/* Both maps have the number in the low half of their keys. */
static bool may_run(const void *context, const struct pp_map_entry *entry)
{
	const struct pp_task_filter *task_filter = context;
	const uint64_t ended = fact(task_filter, (int32_t)entry->key, ENDED);

	return !ended || ended + PP_LINGER_NS > task_filter->now;
}

static void drop_the_dead(struct pp_task_filter *task_filter, const struct pp_change *change,
			  int32_t tid)
{
	if (change->type == PP_CHANGE_FORK || change->type == PP_CHANGE_EXEC)
		set_fact(task_filter, tid, ENDED, 0);
	if (change->type != PP_CHANGE_EXIT)
		return;
	task_filter->now = change->time;
	set_fact(task_filter, tid, ENDED, change->time);
	if (task_filter->tasks.entries.count < 2 * task_filter->kept + TASKS_BEFORE_SWEEP)
		return;
	pp_map_keep(&task_filter->sources, may_run, task_filter);
	pp_map_keep(&task_filter->tasks, may_run, task_filter);
	task_filter->kept = task_filter->tasks.entries.count;
}

void pp_task_filter_observe(void *context, const struct pp_change *change)
{
	struct pp_task_filter *task_filter = context;
	const struct pp_thread thread = pp_thread(task_filter->defs, change->thread);

	if (task_filter->duplicates || task_filter->by_tree)
		drop_the_dead(task_filter, change, thread.tid);
	if (task_filter->duplicates && change->type == PP_CHANGE_FORK)
		set_fact(task_filter, thread.tid, BIRTHS,
			 fact(task_filter, thread.tid, BIRTHS) + 1);
	if (!task_filter->by_tree)
		return;
	if (change->type == PP_CHANGE_FORK) {
		const bool in = task_filter->inherits &&
				fact(task_filter, pp_thread(task_filter->defs, change->other).tid,
				     THREAD_IS_IN);

		set_fact(task_filter, thread.tid, THREAD_IS_IN, in);
		if (thread.tid == thread.pid)
			set_fact(task_filter, thread.pid, PROCESS_IS_IN, in);
	} else if (change->type == PP_CHANGE_EXIT) {
		set_fact(task_filter, thread.tid, THREAD_IS_IN, false);
	} else if (change->type == PP_CHANGE_EXEC && fact(task_filter, thread.pid, PROCESS_IS_IN)) {
		pp_task_filter_admit(
			task_filter,
			thread.tid); /* whichever thread it was, it now has the process's number */
	}
}

/* Of the copies of an event that a thread has on a CPU, the first to be heard from is the one. */
static bool is_first_source(struct pp_task_filter *task_filter, const struct pp_perf_event *event,
			    const struct pp_sample_id *who)
{
	uint64_t *source = pp_map_at(&task_filter->sources,
				     fact(task_filter, who->tid, BIRTHS) << 32 | (uint32_t)who->tid,
				     (uint64_t)event->index << 32 | who->cpu);

	if (!*source)
		*source = who->id;
	return *source == who->id;
}

bool pp_task_filter_accept(void *context, const struct pp_perf_event *event,
			   struct pp_sample *sample)
{
	struct pp_task_filter *task_filter = context;
	const struct pp_request *request = task_filter->requests->list.items[event->index];

	if (request->scope == PP_SCOPE_SCREENED && task_filter->by_tree &&
	    !fact(task_filter, sample->who.tid, THREAD_IS_IN))
		return false;
	if (request->scope == PP_SCOPE_TARGET && task_filter->duplicates &&
	    !is_first_source(task_filter, event, &sample->who))
		return false;
	if (request->memory_ops && !(sample->data_src >> PERF_MEM_OP_SHIFT & request->memory_ops))
		return false;
	if (sample->data_src >> PERF_MEM_OP_SHIFT & PERF_MEM_OP_LOAD &&
	    (uint32_t)sample->weight < request->least_latency)
		return false;
	if (request->complete)
		request->complete(request->context, sample);
	return true;
}
