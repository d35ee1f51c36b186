/* The life of the command that a run is for. */
#pragma once

#include "run.h"

#include "record/capture/workload.h"

/* Forks, and holds the child before it runs `argv`. */
PP_CHECKED int command_prepare(struct counting *counting, struct pp_workload *workload,
			       char *const *argv);
PP_CHECKED int command_start(struct counting *counting, struct pp_workload *workload,
			     const char *name);

/* Sleeps until a child ends, a signal comes, or this time. The signal is passed on. */
void command_wait(struct counting *counting, const struct pp_workload *workload, uint64_t until);

/* Waits for its end. */
void command_await(struct counting *counting, struct pp_workload *workload);
