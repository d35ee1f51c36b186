#include "stream/history/history.h"

#include "base/map.h"
#include "stream/history/space.h"
#include "stream/history/timeline.h"

enum {
	GROWTH_MIN = 1 << 14, /* in regions and moments: about 1 MB */
	BURIALS_MIN = 100,
};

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
	uint64_t exited; /* a thread: when, or 0 */
	uint64_t began;  /* a process: when, or 0 */
	bool announced;  /* a thread: else it was made up */
	bool gone;       /* scratch, while forgetting */
	struct pp_space space;
};

struct pp_history {
	struct pp_defs *defs;
	bool keep_past;
	uint64_t last_layout;
	uint64_t latest;    /* the time of any change */
	size_t kept, added; /* by the last forgetting, and since; in regions and moments */
	size_t burials;     /* processes forgotten since the last reset */
	uint32_t resets;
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
		history->added++;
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

	begin_process(history, pid, time);
	pp_space_inherit(&process_of(history, pid)->space, parent, time);
}

static void name_thread(struct pp_history *history, const struct pp_change *change, int32_t tid)
{
	struct subject *thread = subject_of(history, THREAD, (uint32_t)tid);

	pp_timeline_set(&thread->timeline, change->time, change->thread, history->keep_past);
	thread->exited = 0;
	thread->announced = true;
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

	history->latest = PP_MAX(history->latest, change->time);
	history->added++;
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

/* When a thread ended, or 0. An exec ends the process's other threads, and may not say so. */
static uint64_t end_of(struct pp_history *history, const struct subject *thread)
{
	if (thread->exited || !thread->announced)
		return thread->exited;

	const struct pp_moment last =
		thread->timeline.moments.items[thread->timeline.moments.count - 1];
	const struct pp_thread who = pp_thread(history->defs, (pp_id)last.value);
	const uint64_t began = process_of(history, who.pid)->began;

	return who.tid != who.pid && began > last.since ? began : 0;
}

/* A bystander of a system-wide event: its exit will not be told, and it can be made up again. */
static bool is_stranger(struct pp_history *history, const struct subject *thread)
{
	const pp_id id = (pp_id)pp_timeline_at(&thread->timeline, PP_NOW);

	return !thread->announced && !history->keep_past &&
	       pp_space_is_empty(&process_of(history, pp_thread(history->defs, id).pid)->space);
}

/* A process goes with the last of its threads. */
static void mark_the_gone(struct pp_history *history, uint64_t time)
{
	for (size_t i = 0; i < history->subjects.count; i++) {
		struct subject *subject = history->subjects.items[i];

		subject->gone =
			subject->type == PROCESS && subject->number != (uint32_t)PP_KERNEL_PID;
	}
	for (size_t i = 0; i < history->subjects.count; i++) {
		struct subject *thread = history->subjects.items[i];

		if (thread->type != THREAD)
			continue;

		const uint64_t end = end_of(history, thread);

		thread->gone = end ? time > PP_LINGER_NS && end < time - PP_LINGER_NS
				   : is_stranger(history, thread);
		for (size_t k = 0; !thread->gone && k < thread->timeline.moments.count; k++) {
			const pp_id id = (pp_id)thread->timeline.moments.items[k].value;

			process_of(history, pp_thread(history->defs, id).pid)->gone = false;
		}
	}
}

static void forget(struct pp_history *history, uint64_t past, uint64_t dead)
{
	size_t count = 0;

	mark_the_gone(history, dead);
	pp_map_free(&history->places);
	memset(history->recent, 0, sizeof(history->recent));
	history->kept = history->added = 0;
	for (size_t i = 0; i < history->subjects.count; i++) {
		struct subject *subject = history->subjects.items[i];

		if (subject->gone) {
			history->burials += subject->type == PROCESS;
			destroy_subject(subject);
			continue;
		}
		pp_timeline_forget(&subject->timeline, past);
		pp_space_forget(&subject->space, past);
		history->kept += subject->timeline.moments.count + subject->space.past.count;
		history->subjects.items[count++] = subject;
		*pp_map_at(&history->places, subject->type, subject->number) = count;
	}
	history->subjects.count = count;
}

void pp_history_forget(struct pp_history *history, uint64_t time)
{
	forget(history, time, time);
}

void pp_history_forget_for_spans(struct pp_history *history, uint64_t time)
{
	forget(history, time, history->latest);
}

bool pp_history_has_grown(const struct pp_history *history)
{
	return history->added >= PP_MAX(history->kept, (size_t)GROWTH_MIN);
}

static bool is_forgotten(const struct pp_history *history, int32_t pid)
{
	return pid > 0 && !pp_map_get(&history->places, PROCESS, (uint32_t)pid);
}

bool pp_history_defs_are_stale(const struct pp_history *history)
{
	const struct pp_defs *defs = history->defs;
	const pp_id threads = pp_defs_end(defs, PP_THREAD),
		    mappings = pp_defs_end(defs, PP_MAPPING),
		    locations = pp_defs_end(defs, PP_LOCATION);
	size_t stale = 0;

	if (history->burials < BURIALS_MIN)
		return false;
	for (pp_id id = 1; id < threads; id++)
		stale += is_forgotten(history, pp_thread(defs, id).pid);
	for (pp_id id = 1; id < mappings; id++)
		stale += is_forgotten(history, pp_mapping(defs, id).pid);
	for (pp_id id = 1; id < locations; id++)
		stale += is_forgotten(history, pp_mapping(defs, pp_location(defs, id).mapping).pid);
	return 2 * stale > (size_t)threads + mappings + locations;
}

void pp_history_carry(struct pp_history *history, struct pp_importer *carry)
{
	history->burials = 0;
	history->resets++;
	for (size_t i = 0; i < history->subjects.count; i++) {
		struct subject *subject = history->subjects.items[i];
		struct pp_moment *moments = subject->timeline.moments.items;

		pp_space_carry(&subject->space, carry, history->resets);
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

struct pp_range pp_history_stable_range(struct pp_history *history, pp_id thread, uint32_t cpu,
					uint64_t time)
{
	const struct pp_thread who = pp_thread(history->defs, thread);
	struct pp_range stable = PP_WHOLE_RANGE;

	if (thread) {
		pp_timeline_narrow(&subject_of(history, THREAD, (uint32_t)who.tid)->timeline, time,
				   &stable);
		pp_timeline_narrow(&process_of(history, who.pid)->timeline, time, &stable);
	}
	if (cpu != PP_NO_CPU)
		pp_timeline_narrow(&subject_of(history, CPU, cpu)->timeline, time, &stable);
	pp_timeline_narrow(&process_of(history, PP_KERNEL_PID)->timeline, time, &stable);
	return stable;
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
