/* Decides which samples belong to the recording, as they come out of the replay in time order. */
#pragma once

#include "record/capture/target.h"
#include "record/events/request.h"
#include "stream/history/history.h"

/* All zero is empty. */
struct pp_task_filter {
	const struct pp_requests *requests; /* by the index of their events */
	const struct pp_defs *defs;
	bool by_tree; /* some event sees every task, and the target is only some */
	bool inherits;
	bool duplicates; /* a thread may have both an inherited event and its own */
	struct pp_map tasks, sources;
	size_t kept; /* entries of `tasks`, when the dead were last dropped */
	uint64_t now;
};

void pp_task_filter_free(struct pp_task_filter *task_filter);

/* A thread of the target. */
void pp_task_filter_admit(struct pp_task_filter *task_filter, int tid);

/* A process whose thread is of the target once it has called exec. */
void pp_task_filter_admit_at_exec(struct pp_task_filter *task_filter, int pid);

/* A replay's `observe` and `accept`. */
void pp_task_filter_observe(void *task_filter, const struct pp_change *change);
bool pp_task_filter_accept(void *task_filter, const struct pp_perf_event *event,
			   struct pp_sample *sample);
