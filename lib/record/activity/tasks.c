/* The tracker's table of threads. */
#include "record/activity/state.h"

#include "base/clock.h"
#include "record/capture/existing.h"

/* How long the name of a thread outside the recording is trusted. */
#define NAME_LIFE_NS (PP_SECOND / 10)

enum {
	TASKS_BEFORE_SWEEP = 1024,
	OUTSIDERS = 4096,
};

static struct pp_task *task_in(const struct pp_tracker *tracker, const struct pp_map *map,
			       int32_t tid)
{
	const uint64_t link = pp_map_get(map, (uint32_t)tid, 0);

	return link ? tracker->tasks.items[link - 1] : NULL;
}

static struct pp_task *unless_ended(struct pp_task *task)
{
	return task && task->state != PP_TASK_ENDED ? task : NULL;
}

struct pp_task *pp_task_find(struct pp_tracker *tracker, int32_t tid)
{
	if (!tracker->recent || tracker->recent->tid != tid)
		tracker->recent = task_in(tracker, &tracker->by_tid, tid);
	return unless_ended(tracker->recent);
}

/* Inside a PID namespace, samples have its ids, and the fields of tracepoints the host's. */
struct pp_task *pp_task_find_by_host(struct pp_tracker *tracker, int32_t host_tid)
{
	struct pp_task *task = tracker->in_namespace
				       ? task_in(tracker, &tracker->by_host_tid, host_tid)
				       : pp_task_find(tracker, host_tid);

	return task && (!tracker->in_namespace || task->host_tid == host_tid) ? unless_ended(task)
									      : NULL;
}

void pp_task_set_host_tid(struct pp_tracker *tracker, struct pp_task *task, int32_t host_tid)
{
	if (!tracker->in_namespace || task->host_tid == host_tid)
		return;
	task->host_tid = host_tid;
	*pp_map_at(&tracker->by_host_tid, (uint32_t)host_tid, 0) =
		pp_map_get(&tracker->by_tid, (uint32_t)task->tid, 0);
}

static bool is_not_zero(const void *unused, const struct pp_map_entry *entry)
{
	(void)unused;
	return entry->value != 0;
}

/* The ended are kept for a while, so that their last activities do not bring them back. */
static void drop_the_dead(struct pp_tracker *tracker)
{
	pp_map_free(&tracker->by_tid);
	pp_map_free(&tracker->by_host_tid);
	pp_map_keep(&tracker->living, is_not_zero, NULL);
	pp_map_keep(&tracker->sampled, is_not_zero, NULL);
	tracker->recent = NULL;
	tracker->kept = 0;
	for (size_t i = 0; i < tracker->tasks.count; i++) {
		struct pp_task *task = tracker->tasks.items[i];

		if (task->state == PP_TASK_ENDED && task->since + PP_LINGER_NS < tracker->now) {
			free(task);
			continue;
		}
		tracker->tasks.items[tracker->kept++] = task;
		*pp_map_at(&tracker->by_tid, (uint32_t)task->tid, 0) = tracker->kept;
		if (task->host_tid)
			*pp_map_at(&tracker->by_host_tid, (uint32_t)task->host_tid, 0) =
				tracker->kept;
	}
	tracker->tasks.count = tracker->kept;
}

struct pp_task *pp_task_slot(struct pp_tracker *tracker, int32_t tid)
{
	if (tracker->tasks.count >= 2 * tracker->kept + TASKS_BEFORE_SWEEP)
		drop_the_dead(tracker);

	struct pp_task *task = task_in(tracker, &tracker->by_tid, tid);

	if (!task) {
		task = pp_alloc(1, sizeof(*task));
		task->state = PP_TASK_ENDED;
		PP_VEC_PUSH(&tracker->tasks, task);
		*pp_map_at(&tracker->by_tid, (uint32_t)tid, 0) = tracker->tasks.count;
	}
	return task;
}

pp_id pp_task_define(struct pp_defs *defs, const struct pp_activity *who, struct pp_bytes name)
{
	name.size = name.size ? strnlen((const char *)name.data, name.size) : 0;
	return pp_add_thread(defs, (struct pp_thread){ who->pid, who->tid,
						       name.size ? pp_add_blob(defs, name) : 0 });
}

static struct pp_outsider *outsider_at(struct pp_tracker *tracker, int32_t tid)
{
	if (!tracker->outsiders)
		tracker->outsiders = pp_alloc(OUTSIDERS, sizeof(*tracker->outsiders));
	return &tracker->outsiders[(uint32_t)tid % OUTSIDERS];
}

void pp_tracker_name_ended(struct pp_tracker *tracker, int32_t tid, struct pp_bytes name)
{
	struct pp_outsider *known = outsider_at(tracker, tid);

	*known = (struct pp_outsider){ tid, UINT64_MAX };
	memcpy(known->name, name.data, PP_MIN(name.size, sizeof(known->name) - 1));
}

pp_id pp_task_outsider(struct pp_tracker *tracker, const struct pp_activity_parts *activity)
{
	const struct pp_activity *head = &activity->head;
	const struct pp_task *ended = task_in(tracker, &tracker->by_tid, head->tid);

	if (ended && ended->thread && ended->since + PP_LINGER_NS > head->time)
		return ended->thread;
	if (activity->text.size)
		return pp_task_define(tracker->config.defs, head, activity->text);

	struct pp_outsider *known = outsider_at(tracker, head->tid);

	if (known->tid != head->tid || known->until < head->time) {
		char *name = pp_read_proc(head->tid, "comm");

		if (name)
			name[strcspn(name, "\n")] = '\0';
		pp_tracker_name_ended(tracker, head->tid, pp_bytes_of(name ? name : ""));
		known->until = head->time + NAME_LIFE_NS;
		free(name);
	}
	return pp_task_define(tracker->config.defs, head, pp_bytes_of(known->name));
}

uint64_t pp_tasks_earliest(const struct pp_tracker *tracker)
{
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; i < tracker->tasks.count; i++) {
		const struct pp_task *task = tracker->tasks.items[i];
		const bool may_wait = tracker->config.off_cpu && task->state != PP_TASK_RUNNING;

		if (task->state >= PP_TASK_BEFORE_EXEC)
			continue;
		if (may_wait || (tracker->config.syscalls && !task->has_called))
			earliest = PP_MIN(earliest, may_wait ? task->since : task->born);
		if (tracker->config.syscalls && task->call.start)
			earliest = PP_MIN(earliest, task->call.start);
	}
	return earliest;
}

static void carry_id(struct pp_importer *carry, enum pp_kind kind, pp_id *id)
{
	*id = pp_import(carry, kind, *id);
}

void pp_tasks_carry(struct pp_tracker *tracker, struct pp_importer *carry)
{
	for (size_t i = 0; i < tracker->tasks.count; i++) {
		struct pp_task *task = tracker->tasks.items[i];

		carry_id(carry, PP_THREAD, &task->thread);
		carry_id(carry, PP_STACK, &task->user.stack);
		carry_id(carry, PP_STACK, &task->kernel.stack);
		carry_id(carry, PP_THREAD, &task->wake.thread);
		carry_id(carry, PP_STACK, &task->wake.user);
		carry_id(carry, PP_STACK, &task->wake.kernel.stack);
		carry_id(carry, PP_THREAD, &task->call.thread);
		carry_id(carry, PP_STACK, &task->call.stack);
		carry_id(carry, PP_STRING, &task->call.file);
	}
}

void pp_tasks_free(struct pp_tracker *tracker)
{
	for (size_t i = 0; i < tracker->tasks.count; i++)
		free(tracker->tasks.items[i]);
	PP_VEC_FREE(&tracker->tasks);
	pp_map_free(&tracker->by_tid);
	pp_map_free(&tracker->by_host_tid);
	pp_map_free(&tracker->living);
	pp_map_free(&tracker->sampled);
	free(tracker->outsiders);
}
