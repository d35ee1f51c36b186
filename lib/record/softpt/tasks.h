/* The traced processes and threads: their history, and their trace. */
#pragma once

#include "record/softpt/costs.h"

struct pp_soft_process {
	uint32_t number;
	int32_t pid; /* 0 until a forked child has started */
	size_t thread_count;
	bool dead;
	struct pp_soft_task creator; /* the best guess at the parent of its next thread */
	char *next_program;          /* while it is in execve() */
	struct pp_soft_code code;
};

struct pp_soft_thread {
	struct pp_soft_task task;
	struct pp_soft_process *process;
	struct pp_soft_encoder encoder;
	struct pp_soft_costs costs;
	uint32_t buffer;
};

struct pp_soft_tasks {
	struct pp_soft_output output;
	struct pp_soft_files files;
	struct pp_notes notes;
	PP_VEC(struct pp_soft_process *) processes;
	PP_VEC(struct pp_soft_thread *) threads;
	size_t tallied; /* about the size of all their tallies */
	size_t sent;    /* bytes of trace, since idle threads were last looked for */
	struct pp_soft_thread *running; /* the only thread that has unsent packets */
	uint32_t buffers;
};

void pp_soft_tasks_init(struct pp_soft_tasks *tasks, const struct pp_soft_config *config);
void pp_soft_tasks_deinit(struct pp_soft_tasks *tasks);

/* Sends all that has been encoded. */
void pp_soft_tasks_flush(struct pp_soft_tasks *tasks);

/* A copy of `parent`'s process, or without one an empty process. */
struct pp_soft_process *pp_soft_process_create(struct pp_soft_tasks *tasks, uint32_t number,
					       const struct pp_soft_process *parent);
struct pp_soft_process *pp_soft_process_find(const struct pp_soft_tasks *tasks, uint32_t number);

/* It must have no threads. Leaves a note if its next program never started. */
void pp_soft_process_destroy(struct pp_soft_tasks *tasks, struct pp_soft_process *process);

/* `cause` is PP_CHANGE_EXEC or PP_CHANGE_FORK. */
struct pp_soft_thread *pp_soft_thread_create(struct pp_soft_tasks *tasks,
					     struct pp_soft_process *process,
					     const struct pp_soft_task *task,
					     enum pp_change_type cause);
void pp_soft_thread_destroy(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
			    bool exited);

/* Call it before the process's blocks are numbered afresh, or one of its threads is renamed. */
void pp_soft_process_send_costs(struct pp_soft_tasks *tasks, const struct pp_soft_process *process);

/* Encodes words of the thread's ring. False at one that names no block. */
PP_CHECKED bool pp_soft_thread_run(struct pp_soft_tasks *tasks, struct pp_soft_thread *thread,
				   const uint32_t *words, size_t count);
