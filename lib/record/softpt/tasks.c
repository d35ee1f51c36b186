#include "record/softpt/tasks.h"

enum {
	CHUNK_BYTES = 256 << 10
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
	pp_notes_free(&tasks->notes);
	pp_soft_files_free(&tasks->files);
	pp_soft_output_deinit(&tasks->output);
}

static void send_packets(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread)
{
	if (thread)
		pp_soft_output_trace(&tasks->output, &thread->task, thread->buffer,
				     &thread->encoder);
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
	return thread;
}

void pp_soft_thread_destroy(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread, bool exited)
{
	pp_soft_encode_stop(&thread->encoder);
	send_packets(tasks, thread);
	if (exited)
		pp_soft_output_change(&tasks->output, PP_CHANGE_EXIT, &thread->task, NULL);
	if (tasks->running == thread)
		tasks->running = NULL;
	thread->process->thread_count--;
	pp_soft_encoder_deinit(&thread->encoder);
	free(thread);
}

static bool run_word(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread, uint32_t word,
		     bool switched)
{
	struct pp_soft_code *code = &thread->process->code;
	const size_t number = word >> PP_SOFT_BLOCK_SHIFT, unbegun = word & PP_SOFT_UNBEGUN;

	if (number >= code->blocks.count || unbegun >= code->blocks.items[number].count)
		return false;

	struct pp_soft_block *block = &code->blocks.items[number];
	const bool shown = pp_soft_code_check(code, block);

	pp_soft_encode_leave(&thread->encoder, block->address,
			     pp_soft_code_is_handler(code, block->address));
	if (switched || !shown)
		pp_soft_encode_pause(&thread->encoder, block->address);
	if (!shown)
		pp_soft_code_show(code, block, &tasks->output, &thread->task);
	if (unbegun || word & PP_SOFT_FAULTED) {
		const struct pp_soft_block completed =
			pp_soft_code_prefix(code, block, block->count - unbegun - 1);

		pp_soft_encode_enter(&thread->encoder, &completed);
	} else {
		pp_soft_encode_enter(&thread->encoder, block);
	}
	return true;
}

bool pp_soft_thread_run(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
			const uint32_t *words, size_t count)
{
	const struct pp_soft_code *code = &thread->process->code;

	for (size_t at = 0; at < count;) {
		const bool switched = tasks->running != thread;

		if (switched) {
			send_packets(tasks, tasks->running);
			tasks->running = thread;
			pp_soft_encode_switch(&thread->encoder);
		} else {
			at += pp_soft_encode_words(&thread->encoder, words + at, count - at,
						   code->blocks.items, code->blocks.count,
						   code->epoch);
		}
		if (at < count && !run_word(tasks, thread, words[at++], switched))
			return false;
	}
	if (thread->encoder.out.bytes.size >= CHUNK_BYTES)
		send_packets(tasks, thread);
	return true;
}
