/* One sampling event, opened on every CPU for a process and all that it starts. */
#pragma once

#include "base/error.h"
#include "capture/ring.h"
#include "replay/events.h"
#include "stream/notes.h"

#include <sys/types.h>

struct pp_sampler_options {
	const char *event;          /* NULL for cycles, or cpu-clock where there is no PMU */
	uint64_t frequency, period; /* at most one is set */
	bool call_graph;
};

struct pp_sampler_cpu {
	int fd;
	struct pp_ring ring;
};

struct pp_sampler {
	struct perf_event_attr attr;
	PP_VEC(struct pp_sampler_cpu) cpus;
};

/* Counting starts when the process execs. Adds the event to `events`, and any compromise to
 * `notes`. */
PP_CHECKED int pp_sampler_open(struct pp_sampler *sampler, const struct pp_sampler_options *options,
			       pid_t pid, struct pp_perf_events *events, struct pp_notes *notes,
			       struct pp_error *error);
void pp_sampler_stop(struct pp_sampler *sampler);
void pp_sampler_close(struct pp_sampler *sampler);

/* Whether pp_sampler_open() knows an event's name. */
bool pp_sampler_knows(const char *event);

/* All the records that the kernel has had no room for; 0 on kernels before 6.0, which do not say.
 */
uint64_t pp_sampler_lost(const struct pp_sampler *sampler);
