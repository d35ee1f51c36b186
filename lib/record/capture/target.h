/* What is recorded. */
#pragma once

#include "base/error.h"
#include "record/events/numbers.h"
#include "record/events/request.h"
#include "stream/notes.h"

struct pp_target {
	int workload;                 /* a process that is about to exec, or 0 */
	struct pp_numbers pids, tids; /* with none of these three, every task */
	struct pp_numbers cpus;       /* empty for all */
	const char *cgroup;
	bool no_inherit;
	bool per_thread; /* a buffer for each thread in place of each CPU; nothing is inherited */
};

static inline bool pp_target_has_tasks(const struct pp_target *target)
{
	return target->workload || target->pids.list.count || target->tids.list.count;
}

static inline bool pp_target_inherits(const struct pp_target *target)
{
	return !target->no_inherit && !target->per_thread && !target->tids.list.count;
}

/* Adds the present descendants of its processes. */
void pp_target_add_descendants(struct pp_target *target);

/* Says so if its processes have descendants that are left out. */
void pp_target_note_descendants(const struct pp_target *target, struct pp_notes *notes);

/* Adds the threads that it has now; for a workload, with those of its descendants. */
void pp_target_threads(const struct pp_target *target, struct pp_numbers *tids);

/* Fails if one of its CPUs or tasks does not exist. */
PP_CHECKED int pp_target_check(const struct pp_target *target, const struct pp_numbers *online,
			       struct pp_error *error);

/* Whether it names processes or threads, and all of those have ended. */
bool pp_target_has_ended(const struct pp_target *target);

/* Whether a CPU is among the target's, and has the request's PMU. */
bool pp_target_runs_on(const struct pp_target *target, const struct pp_request *request, int cpu);
