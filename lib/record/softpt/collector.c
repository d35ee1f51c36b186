#include "record/softpt/collector.h"

#include "record/softpt/scope.h"
#include "record/softpt/tasks.h"

#include <errno.h>
#include <stdio.h>

enum {
	NAP_MS = 4,
	NAPS_BEFORE_FLUSH = 8,
};

struct reader {
	struct pp_soft_thread *thread; /* NULL if the ring is not in use */
	uint64_t tail;
	uint64_t limit; /* how far this pass may read */
	bool dead;
};

struct pp_soft_collector {
	struct pp_soft_channel *channel;
	struct pp_soft_tasks tasks;
	struct pp_soft_finder finder;
	struct pp_buf payload;
	unsigned int naps;
	bool busy, damaged;
	uint32_t ring_count; /* no later one has been used */
	struct reader readers[PP_SOFT_RINGS + 1];
};

struct pp_soft_collector *pp_soft_collector_create(struct pp_soft_channel *channel,
						   const struct pp_soft_config *config,
						   const char *inside)
{
	struct pp_soft_collector *collector = pp_alloc(1, sizeof(*collector));

	collector->channel = channel;
	collector->finder.names.pattern = inside;
	pp_soft_tasks_init(&collector->tasks, config);
	return collector;
}

void pp_soft_collector_destroy(struct pp_soft_collector *collector)
{
	pp_soft_tasks_deinit(&collector->tasks);
	pp_soft_finder_free(&collector->finder);
	pp_buf_free(&collector->payload);
	free(collector);
}

uint64_t pp_soft_collector_instructions(const struct pp_soft_collector *collector)
{
	const struct pp_soft_totals *totals = &collector->tasks.output.totals;

	return totals->clock - PP_SOFT_FIRST_TICK - totals->uncounted;
}

static void read_ring(struct pp_soft_collector *collector, uint32_t ring, uint64_t limit)
{
	struct reader *reader = &collector->readers[ring];

	if (!reader->thread || limit <= reader->tail)
		return;
	collector->busy = true;
	collector->damaged |= limit - reader->tail > PP_SOFT_RING_WORDS;
	while (reader->tail < limit && !collector->damaged) {
		const size_t at = reader->tail % PP_SOFT_RING_WORDS,
			     count = PP_MIN(limit - reader->tail, PP_SOFT_RING_WORDS - at);

		collector->damaged =
			!pp_soft_thread_run(&collector->tasks, reader->thread,
					    collector->channel->words[ring] + at, count);
		reader->tail += count;
	}
	collector->channel->rings[ring].tail = reader->tail;
}

/* All the messages of a dead thread must have been taken. */
static void retire(struct pp_soft_collector *collector, uint32_t index)
{
	struct pp_soft_ring *ring = &collector->channel->rings[index];
	struct reader *reader = &collector->readers[index];
	const struct pp_soft_task *task = &reader->thread->task;
	const bool lives_on = reader->thread->process->next_program && task->pid == task->tid;

	if (reader->dead)
		read_ring(collector, index, ring->head);
	pp_soft_thread_destroy(&collector->tasks, reader->thread, reader->dead && !lives_on);
	if (reader->dead) {
		ring->head = ring->tail = 0;
		ring->owner = 0;
	}
	*reader = (struct reader){ 0 };
}

/* A new program has started with this pid, so the threads of the old one are gone. */
static void end_old_program(struct pp_soft_collector *collector, int32_t pid)
{
	struct pp_soft_tasks *tasks = &collector->tasks;

	for (uint32_t ring = 0; ring < collector->ring_count; ring++) {
		struct reader *reader = &collector->readers[ring];

		if (!reader->thread || reader->thread->task.pid != pid)
			continue;
		/* The mutex of a thread that took its leader's id in the exec is never released. */
		reader->dead = reader->thread->process->next_program ||
			       pp_soft_ring_has_died(&collector->channel->rings[ring]);
		if (reader->dead)
			retire(collector, ring);
	}
	for (size_t i = tasks->processes.count; i-- > 0;) {
		struct pp_soft_process *process = tasks->processes.items[i];

		if (process->pid == pid && !process->thread_count) {
			free(process->next_program);
			process->next_program = NULL;
			pp_soft_process_destroy(tasks, process);
		}
	}
}

static void start_thread(struct pp_soft_collector *collector, const struct pp_soft_message *message,
			 const char *name)
{
	const bool is_program = message->type == PP_SOFT_PROGRAM;
	struct pp_soft_task task = { message->thread.pid, message->thread.tid };
	struct reader *reader = &collector->readers[message->ring];

	snprintf(task.comm, sizeof(task.comm), "%s", name);
	if (is_program)
		end_old_program(collector, task.pid);

	struct pp_soft_process *process =
		is_program ? pp_soft_process_create(&collector->tasks, message->process, NULL)
			   : pp_soft_process_find(&collector->tasks, message->process);

	collector->damaged |= !process || reader->thread;
	if (collector->damaged || message->ring == PP_SOFT_NO_RING)
		return;
	reader->thread = pp_soft_thread_create(&collector->tasks, process, &task,
					       is_program ? PP_CHANGE_EXEC : PP_CHANGE_FORK);
	collector->ring_count = PP_MAX(collector->ring_count, message->ring + 1);
}

static void answer(struct pp_soft_collector *collector, const struct pp_soft_message *question,
		   const char *path)
{
	collector->damaged |= question->ring == PP_SOFT_NO_RING || !collector->finder.names.pattern;
	if (collector->damaged)
		return;

	struct pp_soft_ring *ring = &collector->channel->rings[question->ring];

	ring->answer = pp_soft_finder_search(
		&collector->finder, collector->channel,
		pp_soft_files_find(&collector->tasks.files, path, question->origin.inode));
	ring->answered = 1;
}

static void apply(struct pp_soft_collector *collector, const struct pp_soft_message *message,
		  struct pp_soft_process *process, const char *text)
{
	struct pp_soft_tasks *tasks = &collector->tasks;
	struct pp_soft_thread *thread = collector->readers[message->ring].thread;

	if (thread)
		process->creator = thread->task;
	switch (message->type) {
	case PP_SOFT_NAME:
		if (thread) {
			pp_soft_process_send_costs(tasks, process);
			snprintf(thread->task.comm, sizeof(thread->task.comm), "%s", text);
			pp_soft_output_change(&tasks->output, PP_CHANGE_COMM, &thread->task, NULL);
		}
		break;
	case PP_SOFT_FORK:
		pp_soft_process_create(tasks, message->fork.child, process);
		break;
	case PP_SOFT_EXEC:
	case PP_SOFT_EXEC_FAILED:
		free(process->next_program);
		process->next_program = message->type == PP_SOFT_EXEC ? pp_strdup(text) : NULL;
		break;
	case PP_SOFT_UNTRACED:
		pp_notes_addf(&tasks->notes, PP_LEVEL_LOSS, "untraced", 1, "%s", text);
		break;
	case PP_SOFT_ORIGIN:
		pp_soft_code_set_origin(
			&process->code, message->origin,
			pp_soft_files_find(&tasks->files, text, message->origin.inode));
		break;
	case PP_SOFT_VDSO:
		pp_soft_code_set_origin(
			&process->code, message->origin,
			pp_soft_files_vdso(&tasks->files, pp_buf_view(&collector->payload)));
		break;
	case PP_SOFT_QUESTION:
		answer(collector, message, text);
		break;
	case PP_SOFT_BLOCK:
		if (!message->block.number || message->block.number < process->code.blocks.count)
			pp_soft_process_send_costs(tasks, process);
		collector->damaged |= !pp_soft_code_add_block(&process->code, message,
							      pp_buf_view(&collector->payload));
		break;
	case PP_SOFT_HANDLER:
		pp_soft_code_add_handler(&process->code, message->handler);
		break;
	default:
		collector->damaged |= message->type != PP_SOFT_PROGRESS;
	}
}

static void take_message(struct pp_soft_collector *collector)
{
	struct pp_soft_message message;

	collector->busy = true;
	if (!pp_soft_channel_take(collector->channel, &message, &collector->payload)) {
		collector->damaged = true;
		return;
	}

	const char *text = pp_buf_c_string(&collector->payload);

	if (message.type == PP_SOFT_PROGRAM || message.type == PP_SOFT_THREAD) {
		start_thread(collector, &message, text);
		return;
	}

	struct pp_soft_process *process = pp_soft_process_find(&collector->tasks, message.process);
	const struct pp_soft_thread *thread = collector->readers[message.ring].thread;

	if (thread && thread->process == process)
		read_ring(collector, message.ring, message.position);
	if (process)
		apply(collector, &message, process, text);
}

/* A process without threads may be about to start one, so it is kept until its pid is gone. */
static void find_dead_processes(struct pp_soft_collector *collector)
{
	for (size_t i = 0; i < collector->tasks.processes.count; i++) {
		struct pp_soft_process *process = collector->tasks.processes.items[i];

		process->dead = process->pid && !process->thread_count &&
				kill(process->pid, 0) < 0 && errno == ESRCH;
	}
}

/*
 * Whatever a thread did before its death was seen, or before its head was read, it announced in a
 * message before that. So look first, then take the messages, and only then act on what was seen.
 */
static int collect(struct pp_soft_collector *collector, struct pp_error *error)
{
	struct pp_soft_channel *channel = collector->channel;
	struct pp_soft_tasks *tasks = &collector->tasks;

	find_dead_processes(collector);
	for (uint32_t ring = 0; ring < collector->ring_count; ring++) {
		struct reader *reader = &collector->readers[ring];

		if (!reader->thread)
			continue;
		reader->dead = pp_soft_ring_has_died(&channel->rings[ring]);
		reader->limit = channel->rings[ring].head;
		reader->limit -= reader->limit > 0;
	}
	for (const uint64_t end = channel->queue_head;
	     channel->queue_tail < end && !collector->damaged;)
		take_message(collector);
	for (uint32_t ring = 0; ring < collector->ring_count; ring++) {
		read_ring(collector, ring, collector->readers[ring].limit);
		if (collector->readers[ring].dead)
			retire(collector, ring);
	}
	for (size_t i = tasks->processes.count; i-- > 0;)
		if (tasks->processes.items[i]->dead && !tasks->processes.items[i]->thread_count)
			pp_soft_process_destroy(tasks, tasks->processes.items[i]);
	if (collector->damaged)
		return pp_fail(
			error,
			"the trace ends early: the memory shared with the emulator was overwritten");
	return 0;
}

int pp_soft_collector_pass(struct pp_soft_collector *collector, struct pp_error *error)
{
	struct pp_soft_channel *channel = collector->channel;
	const uint32_t seen = channel->work;

	collector->busy = false;
	if (collect(collector, error) < 0)
		return -1;
	if (collector->busy)
		pp_soft_wake(&channel->room);
	collector->naps = collector->busy ? 0 : collector->naps + 1;
	if (collector->naps == NAPS_BEFORE_FLUSH)
		pp_soft_tasks_flush(&collector->tasks);
	pp_soft_sleep(&channel->work, seen, NAP_MS);
	return 0;
}

void pp_soft_collector_snapshot(struct pp_soft_collector *collector)
{
	pp_soft_tasks_flush(&collector->tasks);
	pp_soft_output_snapshot(&collector->tasks.output);
}

int pp_soft_collector_check_scope(const struct pp_soft_collector *collector, struct pp_notes *notes,
				  struct pp_error *error)
{
	if (collector->channel->scope.unsupported)
		return pp_fail(
			error,
			"--inside needs a QEMU that exports qemu_get_cpu, and %s does not; build one with make qemu",
			collector->channel->emulator.path);
	return collector->finder.names.pattern
		       ? pp_soft_finder_check(&collector->finder, notes, error)
		       : 0;
}

static void add_count(struct pp_notes *notes, enum pp_level level, const char *kind, uint64_t count,
		      const char *message)
{
	if (count)
		pp_notes_add(notes, &(struct pp_note){ kind, message, level, count });
}

int pp_soft_collector_finish(struct pp_soft_collector *collector, struct pp_error *error)
{
	struct pp_soft_tasks *tasks = &collector->tasks;
	const struct pp_soft_config *config = &tasks->output.config;
	const int result = collect(collector, error);
	uint64_t running = 0;

	for (uint32_t ring = 0; ring < collector->ring_count; ring++)
		if (collector->readers[ring].thread) {
			retire(collector, ring);
			running++;
		}
	while (tasks->processes.count) {
		running += !tasks->processes.items[0]->pid;
		pp_soft_process_destroy(tasks, tasks->processes.items[0]);
	}
	add_count(
		&tasks->notes, PP_LEVEL_LOSS, "untraced", running,
		"threads were still running when the recording ended, and the rest of their work is not in the trace");
	add_count(&tasks->notes, PP_LEVEL_LOSS, "untraced", collector->channel->untraced_threads,
		  "threads are not in the trace: soft_pt follows at most 4096 at a time");
	add_count(&tasks->notes, PP_LEVEL_LOSS, "untraced", tasks->output.totals.uncounted,
		  "turns of a jump to itself are not in the trace: Intel PT cannot express them");
	add_count(
		&tasks->notes, PP_LEVEL_WARNING, "guessed-branches", tasks->output.totals.guessed,
		"conditional branches are shown as not taken because a signal hid their outcome; instruction counts are exact");
	pp_soft_tasks_flush(tasks);
	for (size_t i = 0; i < tasks->notes.list.count; i++)
		config->put(config->context,
			    &(struct pp_item){ .type = PP_ITEM_NOTE,
					       .note = tasks->notes.list.items[i] });
	return result;
}
