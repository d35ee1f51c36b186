#include "capture/screen.h"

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

void pp_screen_free(struct pp_screen *screen)
{
	pp_map_free(&screen->tasks);
	pp_map_free(&screen->sources);
}

static uint64_t fact(const struct pp_screen *screen, int32_t number, unsigned int which)
{
	return pp_map_get(&screen->tasks, (uint32_t)number, which);
}

static void set_fact(struct pp_screen *screen, int32_t number, unsigned int which, uint64_t value)
{
	if (value != fact(screen, number, which))
		*pp_map_at(&screen->tasks, (uint32_t)number, which) = value;
}

void pp_screen_admit(struct pp_screen *screen, int tid)
{
	set_fact(screen, tid, THREAD_IS_IN, true);
}

void pp_screen_admit_at_exec(struct pp_screen *screen, int pid)
{
	set_fact(screen, pid, PROCESS_IS_IN, true);
}

/* Both maps have the number in the low half of their keys. */
static bool may_run(const void *context, const struct pp_map_entry *entry)
{
	const struct pp_screen *screen = context;
	const uint64_t ended = fact(screen, (int32_t)entry->key, ENDED);

	return !ended || ended + PP_LINGER_NS > screen->now;
}

static void drop_the_dead(struct pp_screen *screen, const struct pp_change *change, int32_t tid)
{
	if (change->type == PP_CHANGE_FORK || change->type == PP_CHANGE_EXEC)
		set_fact(screen, tid, ENDED, 0);
	if (change->type != PP_CHANGE_EXIT)
		return;
	screen->now = change->time;
	set_fact(screen, tid, ENDED, change->time);
	if (screen->tasks.entries.count < 2 * screen->kept + TASKS_BEFORE_SWEEP)
		return;
	pp_map_keep(&screen->sources, may_run, screen);
	pp_map_keep(&screen->tasks, may_run, screen);
	screen->kept = screen->tasks.entries.count;
}

void pp_screen_observe(void *context, const struct pp_change *change)
{
	struct pp_screen *screen = context;
	const struct pp_thread thread = pp_thread(screen->defs, change->thread);

	if (screen->duplicates || screen->by_tree)
		drop_the_dead(screen, change, thread.tid);
	if (screen->duplicates && change->type == PP_CHANGE_FORK)
		set_fact(screen, thread.tid, BIRTHS, fact(screen, thread.tid, BIRTHS) + 1);
	if (!screen->by_tree)
		return;
	if (change->type == PP_CHANGE_FORK) {
		const bool in =
			screen->inherits &&
			fact(screen, pp_thread(screen->defs, change->other).tid, THREAD_IS_IN);

		set_fact(screen, thread.tid, THREAD_IS_IN, in);
		if (thread.tid == thread.pid)
			set_fact(screen, thread.pid, PROCESS_IS_IN, in);
	} else if (change->type == PP_CHANGE_EXIT) {
		set_fact(screen, thread.tid, THREAD_IS_IN, false);
	} else if (change->type == PP_CHANGE_EXEC && fact(screen, thread.pid, PROCESS_IS_IN)) {
		pp_screen_admit(
			screen,
			thread.tid); /* whichever thread it was, it now has the process's number */
	}
}

/* Of the copies of an event that a thread has on a CPU, the first to be heard from is the one. */
static bool is_first_source(struct pp_screen *screen, const struct pp_perf_event *event,
			    const struct pp_sample_id *who)
{
	uint64_t *source = pp_map_at(&screen->sources,
				     fact(screen, who->tid, BIRTHS) << 32 | (uint32_t)who->tid,
				     (uint64_t)event->index << 32 | who->cpu);

	if (!*source)
		*source = who->id;
	return *source == who->id;
}

bool pp_screen_accept(void *context, const struct pp_perf_event *event, struct pp_sample *sample)
{
	struct pp_screen *screen = context;
	const struct pp_request *request = screen->requests->list.items[event->index];

	if (request->scope == PP_SCOPE_SCREENED && screen->by_tree &&
	    !fact(screen, sample->who.tid, THREAD_IS_IN))
		return false;
	if (request->scope == PP_SCOPE_TARGET && screen->duplicates &&
	    !is_first_source(screen, event, &sample->who))
		return false;
	if (request->memory_ops && !(sample->data_src >> PERF_MEM_OP_SHIFT & request->memory_ops))
		return false;
	if (request->complete)
		request->complete(request->context, sample);
	return true;
}
