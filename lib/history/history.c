#include "history/history.h"

#include "base/map.h"
#include "history/space.h"
#include "history/timeline.h"

/* A thread runs on in the kernel, and can be sampled, for a while after its exit is announced. */
#define LINGER_NS UINT64_C(2000000000)

enum subject_type {
	THREAD,
	PROCESS,
	CPU
};

/* Something that has a history: a thread by its tid, a process by its pid, or a CPU. */
struct subject {
	enum subject_type type;
	uint32_t number;
	/* Its thread definition; for a process, its layout; for a CPU, the running thread. */
	struct pp_timeline timeline;
	uint64_t exited;  /* a thread: when, or 0 */
	uint64_t began;   /* a process: when, or 0 */
	bool has_threads; /* a process: scratch for pp_history_forget() */
	struct pp_space space;
};

struct pp_history {
	struct pp_defs *defs;
	bool keep_past;
	uint64_t last_layout;
	PP_VEC(struct subject *) subjects;
	struct pp_map places; /* type, number -> index + 1 */
	struct subject *recent[CPU + 1];
};

struct pp_history *pp_history_create(struct pp_defs *defs, bool keep_past)
{
	struct pp_history *history = pp_alloc(1, sizeof(*history));

	history->defs = defs;
	history->keep_past = keep_past;
	return history;
}

static void destroy_subject(struct subject *subject)
{
	PP_VEC_FREE(&subject->timeline.moments);
	pp_space_free(&subject->space);
	free(subject);
}

void pp_history_destroy(struct pp_history *history)
{
	if (!history)
		return;
	for (size_t i = 0; i < history->subjects.count; i++)
		destroy_subject(history->subjects.items[i]);
	PP_VEC_FREE(&history->subjects);
	pp_map_free(&history->places);
	free(history);
}

static struct subject *subject_of(struct pp_history *history, enum subject_type type,
				  uint32_t number)
{
	if (history->recent[type] && history->recent[type]->number == number)
		return history->recent[type];

	uint64_t *place = pp_map_at(&history->places, type, number);

	if (!*place) {
		struct subject *subject = pp_alloc(1, sizeof(*subject));

		*subject = (struct subject){ .type = type, .number = number };
		PP_VEC_PUSH(&history->subjects, subject);
		*place = history->subjects.count;
	}
	return history->recent[type] = history->subjects.items[*place - 1];
}

static struct subject *process_of(struct pp_history *history, int32_t pid)
{
	return subject_of(history, PROCESS, (uint32_t)pid);
}

static void replace(struct pp_history *history, int32_t pid, struct pp_region region)
{
	struct subject *process = process_of(history, pid);

	pp_space_replace(&process->space, region, history->keep_past);
	pp_timeline_set(&process->timeline, region.since, ++history->last_layout,
			history->keep_past);
}

static void begin_process(struct pp_history *history, int32_t pid, uint64_t time)
{
	process_of(history, pid)->began = time;
	replace(history, pid, (struct pp_region){ .end = UINT64_MAX, .since = time });
}

static void inherit(struct pp_history *history, int32_t pid, int32_t parent_pid, uint64_t time)
{
	const struct pp_space *parent = &process_of(history, parent_pid)->space;
	struct pp_space *child = &process_of(history, pid)->space;

	begin_process(history, pid, time);
	for (size_t i = 0; i < parent->live.count; i++) {
		struct pp_region region = parent->live.items[i];

		region.since = time;
		PP_VEC_PUSH(&child->live, region);
	}
}

static void name_thread(struct pp_history *history, const struct pp_change *change, int32_t tid)
{
	struct subject *thread = subject_of(history, THREAD, (uint32_t)tid);

	pp_timeline_set(&thread->timeline, change->time, change->thread, history->keep_past);
	thread->exited = 0;
}

static void run_on_cpu(struct pp_history *history, const struct pp_change *change, pp_id thread)
{
	if (change->cpu != PP_NO_CPU && thread)
		pp_timeline_set(&subject_of(history, CPU, change->cpu)->timeline, change->time,
				thread, history->keep_past);
}

void pp_history_apply(struct pp_history *history, const struct pp_change *change)
{
	const struct pp_thread thread = pp_thread(history->defs, change->thread);
	const struct pp_thread other = pp_thread(history->defs, change->other);
	const struct pp_mapping mapping = pp_mapping(history->defs, change->mapping);

	switch (change->type) {
	case PP_CHANGE_MAP:
	case PP_CHANGE_UNMAP:
		replace(history, mapping.pid,
			(struct pp_region){
				mapping.start, mapping.end, change->time,
				.mapping = change->type == PP_CHANGE_MAP ? change->mapping : 0 });
		break;
	case PP_CHANGE_EXEC:
		begin_process(history, thread.pid, change->time);
		name_thread(history, change, thread.tid);
		break;
	case PP_CHANGE_FORK:
		if (thread.pid != other.pid)
			inherit(history, thread.pid, other.pid, change->time);
		name_thread(history, change, thread.tid);
		break;
	case PP_CHANGE_COMM:
	case PP_CHANGE_FOUND:
		name_thread(history, change, thread.tid);
		break;
	case PP_CHANGE_EXIT:
		subject_of(history, THREAD, (uint32_t)thread.tid)->exited = PP_MAX(change->time, 1);
		break;
	case PP_CHANGE_SWITCH_IN:
	case PP_CHANGE_TRACE_START:
		run_on_cpu(history, change, change->thread);
		break;
	case PP_CHANGE_SWITCH_OUT:
	case PP_CHANGE_PREEMPT:
		run_on_cpu(history, change, change->other);
		break;
	default:
		break;
	}
}

void pp_history_apply_batch(struct pp_history *history, const struct pp_batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++) {
		const struct pp_change change = pp_change_at(batch, history->defs, row);

		pp_history_apply(history, &change);
	}
}

static bool is_gone(const struct subject *subject, uint64_t time)
{
	if (subject->type == THREAD)
		return subject->exited && time > LINGER_NS && subject->exited < time - LINGER_NS;
	return subject->type == PROCESS && !subject->has_threads &&
	       subject->number != (uint32_t)PP_KERNEL_PID;
}

static void mark_processes_with_threads(struct pp_history *history, uint64_t time)
{
	for (size_t i = 0; i < history->subjects.count; i++)
		history->subjects.items[i]->has_threads = false;
	for (size_t i = 0; i < history->subjects.count; i++) {
		const struct subject *thread = history->subjects.items[i];

		if (thread->type != THREAD || is_gone(thread, time))
			continue;
		for (size_t k = 0; k < thread->timeline.moments.count; k++) {
			const pp_id id = (pp_id)thread->timeline.moments.items[k].value;

			process_of(history, pp_thread(history->defs, id).pid)->has_threads = true;
		}
	}
}

void pp_history_forget(struct pp_history *history, uint64_t time)
{
	size_t kept = 0;

	mark_processes_with_threads(history, time);
	pp_map_free(&history->places);
	memset(history->recent, 0, sizeof(history->recent));
	for (size_t i = 0; i < history->subjects.count; i++) {
		struct subject *subject = history->subjects.items[i];

		if (is_gone(subject, time)) {
			destroy_subject(subject);
			continue;
		}
		pp_timeline_forget(&subject->timeline, time);
		pp_space_forget(&subject->space, time);
		history->subjects.items[kept++] = subject;
		*pp_map_at(&history->places, subject->type, subject->number) = kept;
	}
	history->subjects.count = kept;
}

void pp_history_carry(struct pp_history *history, struct pp_importer *carry)
{
	for (size_t i = 0; i < history->subjects.count; i++) {
		struct subject *subject = history->subjects.items[i];
		struct pp_moment *moments = subject->timeline.moments.items;

		pp_space_carry(&subject->space, carry);
		for (size_t k = 0; subject->type != PROCESS && k < subject->timeline.moments.count;
		     k++)
			moments[k].value = pp_import(carry, PP_THREAD, (pp_id)moments[k].value);
	}
}

pp_id pp_history_thread(struct pp_history *history, int32_t pid, int32_t tid, uint64_t time)
{
	struct pp_timeline *names = &subject_of(history, THREAD, (uint32_t)tid)->timeline;
	pp_id id = (pp_id)pp_timeline_at(names, time);
	struct pp_thread thread = pp_thread(history->defs, id);

	if (id && (thread.pid == pid || pid == -1))
		return id;
	if (!id || thread.pid != -1)
		thread.comm = tid == 0 ? pp_add_string(history->defs, "swapper") : 0;
	id = pp_add_thread(history->defs, (struct pp_thread){ pid, tid, thread.comm });
	if (!names->moments.count)
		pp_timeline_set(names, 0, id, history->keep_past);
	return id;
}

uint64_t pp_history_began(struct pp_history *history, int32_t pid)
{
	return process_of(history, pid)->began;
}

pp_id pp_history_running(struct pp_history *history, uint32_t cpu, uint64_t time)
{
	const pp_id id = (pp_id)pp_timeline_at(&subject_of(history, CPU, cpu)->timeline, time);
	const struct pp_thread thread = pp_thread(history->defs, id);

	return id ? pp_history_thread(history, thread.pid, thread.tid, time) : 0;
}

pp_id pp_history_mapping(struct pp_history *history, int32_t pid, uint64_t address, uint64_t time)
{
	return pp_space_find(&process_of(history, pid)->space, address, time);
}

pp_id pp_history_mapping_around(struct pp_history *history, int32_t pid, uint64_t address,
				uint64_t time, struct pp_range *same)
{
	return pp_space_find_around(&process_of(history, pid)->space, address, time, same);
}

struct pp_range pp_history_calm(struct pp_history *history, pp_id thread, uint32_t cpu,
				uint64_t time)
{
	const struct pp_thread who = pp_thread(history->defs, thread);
	struct pp_range calm = PP_WHOLE_RANGE;

	if (thread) {
		pp_timeline_narrow(&subject_of(history, THREAD, (uint32_t)who.tid)->timeline, time,
				   &calm);
		pp_timeline_narrow(&process_of(history, who.pid)->timeline, time, &calm);
	}
	if (cpu != PP_NO_CPU)
		pp_timeline_narrow(&subject_of(history, CPU, cpu)->timeline, time, &calm);
	pp_timeline_narrow(&process_of(history, PP_KERNEL_PID)->timeline, time, &calm);
	return calm;
}

uint64_t pp_history_layout(struct pp_history *history, int32_t pid, uint64_t time)
{
	return pp_timeline_at(&process_of(history, pid)->timeline, time);
}

pp_id pp_history_locate(struct pp_history *history, int32_t pid, uint64_t time,
			struct pp_location location)
{
	const bool data = location.role == PP_ROLE_DATA;
	const uint64_t address = location.address - (location.role == PP_ROLE_RETURN);

	location.mapping = 0;
	if ((data || location.cpumode == PP_CPUMODE_USER) && pid != PP_KERNEL_PID)
		location.mapping = pp_history_mapping(history, pid, address, time);
	if (data ? !location.mapping : location.cpumode == PP_CPUMODE_KERNEL)
		location.mapping = pp_history_mapping(history, PP_KERNEL_PID, address, time);
	return pp_add_location(history->defs, location);
}
