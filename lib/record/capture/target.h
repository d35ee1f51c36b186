/* What is recorded. */
#pragma once

#include "record/events/numbers.h"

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
