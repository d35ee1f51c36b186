/*
 * How long tasks have run on each CPU. A task's event is enabled wherever the task runs, so if it
 * exists on only some CPUs, its own times cannot tell waiting for a counter from being elsewhere.
 * An event that needs no counter can.
 *
 * Open and enable this after the events, and disable or read it before them: it then errs on the
 * low side.
 */
#pragma once

#include "base/map.h"
#include "record/events/numbers.h"

#include <linux/perf_event.h>

struct pp_cpu_timer {
	int fd, tid, cpu;
	bool at_exec; /* the kernel enables it */
	uint64_t taken;
};

/* All zero is empty. */
struct pp_residency {
	PP_VEC(struct pp_cpu_timer) timers;
	struct pp_map times; /* by tid, or -1 for all, and CPU */
};

/* `model` is an event of theirs, for `inherit` and `enable_on_exec`. If the kernel refuses any, it
 * stays empty. */
void pp_residency_open(struct pp_residency *residency, const struct pp_numbers *tids,
		       const struct pp_numbers *cpus, const struct perf_event_attr *model);

/* Adds a software event that exists already, that the exec will enable, and whose reads have both
 * times. */
void pp_residency_share(struct pp_residency *residency, int fd, int tid, int cpu);

void pp_residency_close(struct pp_residency *residency);
void pp_residency_enable(const struct pp_residency *residency, bool enable);

/* Reads the times since the last call. */
void pp_residency_take(struct pp_residency *residency);

/*
 * By those, for how long an event on `cpus`, or with none on all, should have run for a task, or
 * with -1 for all. That is `running` unless it is clearly more.
 */
uint64_t pp_residency_expect(const struct pp_residency *residency, int tid,
			     const struct pp_numbers *cpus, uint64_t running);
