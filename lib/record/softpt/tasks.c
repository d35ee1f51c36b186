#include "record/softpt/tasks.h"

enum {
	CHUNK_BYTES = 256 << 10,
	TALLY_ENTRIES = 1 << 20,
};

void pp_soft_tasks_init(struct pp_soft_tasks *tasks, const struct pp_soft_config *config)
{
	*tasks = (struct pp_soft_tasks){ 0 };
	pp_soft_output_init(&tasks->output, config);
}

void pp_soft_tasks_deinit(struct pp_soft_tasks *tasks)
{
	while (tasks->processes.count)
		pp_soft_process_destroy(tasks, tasks->processes.items[0]);
	PP_VEC_FREE(&tasks->processes);
	PP_VEC_FREE(&tasks->threads);
	pp_notes_free(&tasks->notes);
	pp_soft_files_free(&tasks->files);
	pp_soft_output_deinit(&tasks->output);
}

static void send_idle(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread)
{
	pp_soft_output_idle(&tasks->output, &thread->task, thread->buffer, &thread->encoder);
}

/* A decoder merges threads by time, so now and then it is told which of them are asleep. */
static void send_packets(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread)
{
	if (!thread)
		return;
	tasks->sent += thread->encoder.out.bytes.size;
	pp_soft_output_trace(&tasks->output, &thread->task, thread->buffer, &thread->encoder);
	if (tasks->sent < CHUNK_BYTES)
		return;
	tasks->sent = 0;
	for (size_t i = 0; i < tasks->threads.count; i++)
		if (tasks->threads.items[i] != tasks->running && tasks->threads.items[i] != thread)
			send_idle(tasks, tasks->threads.items[i]);
}

static void send_costs(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread)
{
	pp_soft_tally_send(&thread->costs.tally, &thread->process->code, &tasks->output,
			   &thread->task);
}

/* NULL stands for all. */
void pp_soft_process_send_costs(struct pp_soft_tasks *tasks, const struct pp_soft_process *process)
{
	for (size_t i = 0; i < tasks->threads.count; i++)
		if (!process || tasks->threads.items[i]->process == process)
			send_costs(tasks, tasks->threads.items[i]);
}

void pp_soft_tasks_flush(struct pp_soft_tasks *tasks)
{
	send_packets(tasks, tasks->running);
	pp_soft_output_flush(&tasks->output);
}

struct pp_soft_process *pp_soft_process_create(struct pp_soft_tasks *tasks, uint32_t number,
					       const struct pp_soft_process *parent)
{
	struct pp_soft_process *process = pp_alloc(1, sizeof(*process));

	process->number = number;
	if (parent) {
		process->creator = parent->creator;
		pp_soft_code_copy(&process->code, &parent->code);
	} else {
		pp_soft_code_init(&process->code, &tasks->files);
	}
	PP_VEC_PUSH(&tasks->processes, process);
	return process;
}

struct pp_soft_process *pp_soft_process_find(const struct pp_soft_tasks *tasks, uint32_t number)
{
	for (size_t i = tasks->processes.count; i-- > 0;)
		if (tasks->processes.items[i]->number == number)
			return tasks->processes.items[i];
	return NULL;
}

void pp_soft_process_destroy(struct pp_soft_tasks *tasks, struct pp_soft_process *process)
{
	for (size_t i = 0; i < tasks->processes.count; i++)
		if (tasks->processes.items[i] == process)
			tasks->processes.items[i] =
				tasks->processes.items[--tasks->processes.count];
	if (process->next_program)
		pp_notes_addf(
			&tasks->notes, PP_LEVEL_LOSS, "untraced", 1,
			"runs of %s are not in the trace: it did not get to its first instruction under the emulator",
			process->next_program);
	free(process->next_program);
	pp_soft_code_deinit(&process->code);
	free(process);
}

struct pp_soft_thread *pp_soft_thread_create(struct pp_soft_tasks *tasks,
					     struct pp_soft_process *process,
					     const struct pp_soft_task *task,
					     enum pp_change_type cause)
{
	struct pp_soft_thread *thread = pp_alloc(1, sizeof(*thread));
	const bool is_fork = cause == PP_CHANGE_FORK;

	*thread = (struct pp_soft_thread){ *task, process, .buffer = tasks->buffers++ };
	pp_soft_encoder_init(&thread->encoder, tasks->output.config.event, &tasks->output.totals);
	pp_soft_output_change(&tasks->output, cause, task, is_fork ? &process->creator : NULL);
	pp_soft_output_change(&tasks->output, PP_CHANGE_TRACE_START, task, NULL);
	process->pid = task->pid;
	process->creator = *task;
	process->thread_count++;
	PP_VEC_PUSH(&tasks->threads, thread);
	return thread;
}

void pp_soft_thread_destroy(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread, bool exited)
{
	pp_soft_encode_stop(&thread->encoder);
	send_packets(tasks, thread);
	send_idle(tasks, thread);
	send_costs(tasks, thread);
	if (exited)
		pp_soft_output_change(&tasks->output, PP_CHANGE_EXIT, &thread->task, NULL);
	if (tasks->running == thread)
		tasks->running = NULL;
	for (size_t i = 0; i < tasks->threads.count; i++)
		if (tasks->threads.items[i] == thread)
			tasks->threads.items[i] = tasks->threads.items[--tasks->threads.count];
	thread->process->thread_count--;
	pp_soft_costs_free(&thread->costs);
	pp_soft_encoder_deinit(&thread->encoder);
	free(thread);
}

static void show(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
		 const struct pp_soft_block *block)
{
	if (pp_soft_code_displaces(&thread->process->code, block))
		pp_soft_process_send_costs(tasks, thread->process);
	pp_soft_code_show(&thread->process->code, block, &tasks->output, &thread->task);
}

static void leave_scope(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
			struct pp_soft_block *block)
{
	struct pp_soft_code *code = &thread->process->code;

	pp_soft_encode_exit(&thread->encoder, block->address,
			    pp_soft_code_is_handler(code, block->address));
	pp_soft_costs_leave(&thread->costs, block->address);
	pp_soft_tally_unwind_all(&thread->costs.tally);
	if (!pp_soft_code_check(code, block))
		show(tasks, thread, block);
}

static void run_block(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread, uint32_t word,
		      bool switched)
{
	struct pp_soft_code *code = &thread->process->code;
	const uint32_t number = word >> PP_SOFT_BLOCK_SHIFT;
	struct pp_soft_block *block = &code->blocks.items[number];
	const bool shown = pp_soft_code_check(code, block);

	pp_soft_encode_leave(&thread->encoder, block->address,
			     pp_soft_code_is_handler(code, block->address));
	if (switched || !shown)
		pp_soft_encode_pause(&thread->encoder, block->address);
	if (!shown)
		show(tasks, thread, block);

	const struct pp_soft_block ran =
		word & PP_SOFT_TAG
			? pp_soft_code_prefix(code, block,
					      block->count - (word & PP_SOFT_UNBEGUN) - 1)
			: *block;

	pp_soft_encode_enter(&thread->encoder, &ran);
	if (tasks->output.config.event->model)
		pp_soft_costs_enter(&thread->costs, code, number, &ran);
}

static void count_iterations(const struct pp_soft_event *event, struct pp_soft_thread *thread,
			     uint32_t count)
{
	const uint64_t address = pp_soft_encoder_repeating(&thread->encoder);
	struct pp_soft_tally *tally = &thread->costs.tally;

	if (!event->snapshot_size)
		pp_soft_tally_add(tally, PP_SOFT_REP_ITERATIONS, address, count);
	if (event->model)
		pp_soft_tally_add(tally, PP_SOFT_CYCLES, address,
				  (count + PP_SOFT_REPEATS_PER_CYCLE - 1) /
					  PP_SOFT_REPEATS_PER_CYCLE);
}

/* The general way. False if the word names no block. */
static bool run_word(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread, uint32_t word)
{
	struct pp_soft_code *code = &thread->process->code;
	const uint32_t number = word >> PP_SOFT_BLOCK_SHIFT, tag = word & PP_SOFT_TAG;
	const bool switched = tasks->running != thread;

	if (tag == PP_SOFT_ITERATIONS) {
		count_iterations(tasks->output.config.event, thread, number);
		return true;
	}
	if (number >= code->blocks.count || tag > PP_SOFT_LEFT ||
	    (word & PP_SOFT_UNBEGUN) >= code->blocks.items[number].count)
		return false;
	if (switched) {
		send_packets(tasks, tasks->running);
		tasks->running = thread;
	}
	if (tag == PP_SOFT_LEFT)
		leave_scope(tasks, thread, &code->blocks.items[number]);
	else
		run_block(tasks, thread, word, switched);
	return true;
}

/* These take words for as long as each is ordinary, and return how many. */

static size_t run_fast(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
		       const uint32_t *words, size_t count)
{
	const struct pp_soft_code *code = &thread->process->code;

	return tasks->running != thread
		       ? 0
		       : pp_soft_encode_words(&thread->encoder, words, count, code->blocks.items,
					      code->blocks.count, code->epoch);
}

static size_t run_model(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
			const uint32_t *words, size_t count)
{
	const struct pp_soft_code *code = &thread->process->code;
	size_t at = 0;

	for (; at < count; at++) {
		const uint32_t word = words[at], number = word >> PP_SOFT_BLOCK_SHIFT;

		if (pp_soft_costs_takes(&thread->costs, word))
			pp_soft_costs_access(&thread->costs, word);
		else if (run_fast(tasks, thread, &word, 1))
			pp_soft_costs_enter(&thread->costs, code, number,
					    &code->blocks.items[number]);
		else
			break;
	}
	return at;
}

bool pp_soft_thread_run(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
			const uint32_t *words, size_t count)
{
	const size_t before = pp_soft_tally_size(&thread->costs.tally);

	for (size_t at = 0; at < count;) {
		at += (tasks->output.config.event->model ? run_model : run_fast)(
			tasks, thread, words + at, count - at);
		if (at < count && !run_word(tasks, thread, words[at++]))
			return false;
	}
	if (thread->encoder.out.bytes.size >= CHUNK_BYTES)
		send_packets(tasks, thread);

	const size_t after = pp_soft_tally_size(&thread->costs.tally);

	tasks->tallied += after - PP_MIN(before, after);
	if (tasks->tallied > TALLY_ENTRIES) {
		pp_soft_process_send_costs(tasks, NULL);
		tasks->tallied = 0;
	}
	return true;
}
